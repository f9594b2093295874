"""What `navmcp bench run` does once it knows its episodes."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import typer

from navmcp_edge.assembly.models import Models
from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.runner import Run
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
            marks = judge.mark(record, [run.folder.picture(cited) for cited in record["result"]["citations"]])
        except NavmcpError as error:
            self.failure = f"{error} The same command marks what is left."
            errors.print(printable(self.failure))
            return record
        if marks is None:
            errors.print(printable(f"The judge gave no usable marks for {episode.id}. The same command asks again."))
        return run.keep(episode, record | {"judge": marks}) if marks else record


@dataclass
class Progress:
    records: list[Json] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """The ids of the episodes that could not begin."""


def run_all(run: Run, episodes: Sequence[Episode], marking: Marking) -> Json:
    """The summary. Whatever ends the run early, the sheets are written of what has been done."""
    progress = Progress()
    try:
        with _player(run, episodes) as play:
            _go_through(run, episodes, play, marking, progress)
    except (KeyboardInterrupt, EOFError, typer.Abort):
        _sum_up_so_far(run, episodes)
        errors.print("Stopped. The same command goes on from here.")
        raise typer.Exit(EXIT_CODES["stopped"]) from None
    except NavmcpError:
        _sum_up_so_far(run, episodes)
        raise
    return run.folder.sum_up(progress.records, missing=progress.refused)


def _go_through(run: Run, episodes: Sequence[Episode], play: Player, marking: Marking, progress: Progress) -> None:
    for number, episode in enumerate(episodes, 1):
        heading = f"[{number}/{len(episodes)}] {episode.id}"
        try:
            record = run.finished(episode) or play(episode)
        except _CannotBegin as error:
            progress.refused.append(episode.id)
            if not progress.records and len(progress.refused) == min(_MAX_REFUSALS, len(episodes)):
                raise BadInput(f"Episode {episode.id}: {error}") from None
            errors.print(printable(f"{heading} cannot begin: {error}"))
            continue
        progress.records.append(record := marking.marked(run, episode, record))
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
def _player(run: Run, episodes: Sequence[Episode]) -> Iterator[Player]:
    @cache
    def models() -> Models:
        loaded = startup.fetch_and_load_models(run.settings)
        run.note_models()
        return loaded

    def attend(runtime: Runtime) -> None:
        # Under `nohup`, hours of simulation must outlive their terminal. A real robot stops whatever it was run under.
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        heard = [number for number in STOP_SIGNALS if not (under_nohup and number == signal.SIGHUP)]
        startup.on_stop_signal(lambda: runtime.stop("interrupted"), heard)

    def report(line: str) -> None:
        if line.startswith("planner:"):  # Or a wrong key would have the rules planner sit the test unnoticed.
            errors.print(printable(line))

    def simulate(episode: Episode) -> Json:
        loaded = models()
        try:
            record = run.play(episode, loaded, attend, report)
        except BadInput as error:
            raise _CannotBegin(error) from None
        if record["result"]["status"] == "stopped":
            raise typer.Abort
        if record["result"]["reason"] == "simulator_lost":  # No fault of the robot's, so it must be in no figure.
            raise NavmcpError(f"Habitat was lost in episode {episode.id}. Start its shim, and run this command again.")
        return record

    if episodes[0].scene:
        yield simulate
    else:
        from navmcp_edge.interfaces.cli.trials import operated

        with operated(run, models) as trial:
            yield trial


def _sum_up_so_far(run: Run, episodes: Sequence[Episode]) -> None:
    done = {episode.id: record for episode in episodes if (record := run.finished(episode))}
    if done:
        run.folder.sum_up(list(done.values()), missing=[episode.id for episode in episodes if episode.id not in done])
