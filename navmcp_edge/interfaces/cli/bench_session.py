"""What `navmcp bench run` does once it knows its episodes."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

import typer

from navmcp_edge.assembly.models import Models
from navmcp_edge.assembly.simulators import with_own_shim
from navmcp_edge.bench.cache import cached
from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.folder import is_finished
from navmcp_edge.bench.runner import OUTAGES, Run
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.records import Json
from navmcp_edge.core.result import EXIT_CODES
from navmcp_edge.core.settings.judge import JudgeSettings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.cli.terminal import STOP_SIGNALS, errors
from navmcp_edge.runtime.runtime import Runtime
from navmcp_edge.sim.collision import in_words

Player = Callable[[Episode], Json]
RETRY_WAITS_S = (5.0, 30.0, 120.0)
"""Before each new attempt at an episode that an outage ended."""
_MAX_CONTACTS = 5
_MAX_REFUSALS = 3
"""If this many episodes cannot begin before any has, the fault is in the settings rather than in them."""


class Marking:
    """A judge's failure ends the marking, not the run: hours of episodes should not wait on it."""

    def __init__(self, settings: JudgeSettings) -> None:
        self.failure: str | None = None
        self._judge = None
        if settings.url:
            from navmcp_edge.bench.judge import Judge

            self._judge = Judge(settings)

    def marked(self, run: Run, episode: Episode, record: Json) -> Json:
        judge = None if self.failure else self._judge
        if not (judge and record["free_form"] and episode.answer and run.begun(episode) == record):
            return record
        if record.get("judge", {}).get("model") == judge.name:
            return record
        try:
            if "last_view" in record and record["result"]["status"] != "answered":
                record = record | {"blind_answer": judge.guess(record["question"])}
            shown = record.get("last_view") or record["result"]["citations"]
            marks = judge.mark(record, [run.folder.picture(picture) for picture in shown])
        except NavmcpError as error:
            self.failure = f"{error} The same command marks what is left."
            errors.print(printable(self.failure))
            return record
        if marks is None:
            errors.print(printable(f"The judge gave no usable marks for {episode.id}. The same command asks again."))
        return run.keep(episode, record | {"judge": marks}) if marks else record


def play_all(
    run: Run, episodes: Sequence[Episode], signals: Sequence[int] = STOP_SIGNALS, marking: Marking | None = None
) -> None:
    """Run the episodes that are not finished. If it ends early, the finished ones are still summed up."""
    with summing_up_early(run, episodes), _player(run, episodes, signals) as play:
        begun, refused = 0, 0
        for number, episode in enumerate(episodes, 1):
            heading = f"[{number}/{len(episodes)}] {episode.id}"
            try:
                record = run.finished(episode) or play(episode)
            except _CannotBegin as error:
                if (refused := refused + 1) == min(_MAX_REFUSALS, len(episodes)) and not begun:
                    raise BadInput(f"Episode {episode.id}: {error}") from None
                errors.print(printable(f"{heading} cannot begin: {error}"))
                continue
            begun += 1
            _tell(heading, marking.marked(run, episode, record) if marking else record)


@contextmanager
def summing_up_early(run: Run, episodes: Sequence[Episode]) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, EOFError, typer.Abort):
        sum_up(run, episodes)
        errors.print("Stopped. The same command goes on from here.")
        raise typer.Exit(EXIT_CODES["stopped"]) from None
    except NavmcpError:
        sum_up(run, episodes)
        raise


def sum_up(run: Run, episodes: Sequence[Episode]) -> Json | None:
    """The summary; None if no episode has a result."""
    records = {episode.id: record for episode in episodes if is_finished(record := run.begun(episode))}
    missing = [episode.id for episode in episodes if episode.id not in records]
    return run.folder.sum_up(list(records.values()), missing=missing) if records else None


def _tell(heading: str, record: Json) -> None:
    result, mark = record["result"], {True: "ok", False: "FAILED", None: "unscored"}[record["success"]]
    errors.print(printable(f"{heading} {mark} in {result['duration_s']:.0f} s: {result['answer']}"))
    contacts = result.get("sim", {}).get("contacts", [])
    for contact in contacts[:_MAX_CONTACTS]:
        errors.print(printable(f"  {in_words(contact)}"))
    if len(contacts) > _MAX_CONTACTS:
        errors.print(f"  {len(contacts) - _MAX_CONTACTS} more collisions are in the result's sim.contacts.")


class _CannotBegin(Exception):
    """The simulator refuses an episode's scene or start."""


@contextmanager
def _player(run: Run, episodes: Sequence[Episode], signals: Sequence[int]) -> Iterator[Player]:
    @cache
    def models() -> Models:
        loaded = startup.fetch_and_load_models(run.settings)
        run.note_models()
        folder = run.settings.bench.cache
        return cached(loaded, run.settings.models, folder) if folder else loaded

    def attend(runtime: Runtime) -> None:
        # Under `nohup`, hours of simulation must outlive their terminal. A real robot stops whatever it was run under.
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        heard = [number for number in signals if not (under_nohup and number == signal.SIGHUP)]
        startup.on_stop_signal(lambda: runtime.stop("interrupted"), heard)

    def report(line: str) -> None:
        if line.startswith("planner:"):  # Show it, or a wrong key would leave the rules planner to be scored unnoticed.
            errors.print(printable(line))

    def simulate(episode: Episode) -> Json:
        loaded = models()
        for wait_s in (*RETRY_WAITS_S, None):
            try:
                result = (record := run.play(episode, loaded, attend, report))["result"]
            except BadInput as error:
                raise _CannotBegin(error) from None
            if result["status"] == "stopped":
                raise typer.Abort
            if result["reason"] == "simulator_lost":
                raise NavmcpError(
                    f"Habitat was lost in episode {episode.id}. Start its shim, and run this command again."
                )
            if result["reason"] not in OUTAGES:
                return record
            if wait_s is not None:
                errors.print(printable(f"{episode.id} begins again in {wait_s:g} s. {result['answer']}"))
                time.sleep(wait_s)
        raise NavmcpError(
            f"Episode {episode.id} met an outage every time. Mend it, and run this command again. {result['answer']}"
        )

    if episodes[0].scene:
        with ExitStack() as stack:
            if not all(map(run.finished, episodes)):
                run.settings = stack.enter_context(with_own_shim(run.settings))
            yield simulate
    else:
        from navmcp_edge.interfaces.cli.trials import operated

        with operated(run, models) as trial:
            yield trial
