"""Episodes on the real robot: an operator places it, gives the word, and says what came of it.

Whenever the operator is being asked something no runtime exists, so nothing is there to move the robot.
"""

from __future__ import annotations

import signal
import sys
import termios
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import typer

from navmcp_edge.assembly import Assembly, assemble
from navmcp_edge.assembly.models import Models
from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.runner import Run
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.records import Json
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.terminal import STOP_SIGNALS, errors, progress
from navmcp_edge.interfaces.startup import on_stop_signal
from navmcp_edge.runtime.runtime import Runtime

_MAX_COUNT = 999
_MAX_NOTE_CHARACTERS = 2000
_SET_ASIDE = ("question", "expected", "result", "operator")


@contextmanager
def operated(run: Run, models: Callable[[], Models]) -> Iterator[Callable[[Episode], Json]]:
    """Yields what runs one trial. The robot is opened for the first that needs it, and owned until the last."""
    with ExitStack() as stack:

        @cache
        def robot() -> Assembly:
            return stack.enter_context(assemble(run.settings, lambda _: models()))

        for number in STOP_SIGNALS:
            stack.callback(signal.signal, number, signal.getsignal(number))
        _end_on_stop_signal()
        yield lambda episode: _trial(run, episode, robot)


def _trial(run: Run, episode: Episode, robot: Callable[[], Assembly]) -> Json:
    """Each attempt is kept before its verdict is asked for, so that none is lost, or dropped unnoticed."""
    record = run.begun(episode) or _set_aside(run.folder.record(episode.id))
    while True:
        if "result" not in record:
            attempt, interrupted = _attempt(run, episode, robot())
            record = run.keep(episode, record | attempt | {"awaits_operator": True})
            if interrupted:
                raise typer.Abort
        _show(episode, record["result"])
        verdict = _word("Is it right or wrong? Or redo, if the trial was void:", ("right", "wrong", "redo"))
        if verdict != "redo":
            operator = {
                "right": verdict == "right",
                "interventions": _count("How many times did someone step in? [0]"),
                "collisions": _count("How many times did it touch something? [0]"),
                "note": _note("Note, if any:"),
            }
            return run.keep(episode, record | {"operator": operator, "awaits_operator": False})
        discarded = [*record.get("discarded", ()), {"why": _note("Why?"), "result": record["result"]}]
        record = {"id": episode.id, "fingerprint": episode.fingerprint, "discarded": discarded}
        run.folder.keep(record)


def _set_aside(earlier: Json) -> Json:
    """The discarded attempts of a trial whose row was edited. They are kept, since a real walk cannot be rerun."""
    discarded = earlier.get("discarded", [])
    if "result" in earlier:
        errors.print(
            printable(
                f"Trial {earlier['id']} has run, but its row has been edited since, so it runs again and that attempt "
                "counts as a repeat. To keep it as it is, quit and undo the edit."
            )
        )
        discarded += [{"why": "its row was edited"} | {key: earlier[key] for key in _SET_ASIDE if key in earlier}]
    return {"discarded": discarded} if discarded else {}


def _attempt(run: Run, episode: Episode, built: Assembly) -> tuple[Json, bool]:
    """Its record, and whether the operator has asked to end the session."""
    errors.print(printable(f"Trial {episode.id} on the real robot: {episode.question.text}"), style="bold")
    errors.print(printable(f"The robot is disarmed. Put it {_place(episode.start)}, and clear the floor around it."))
    walking: list[Runtime] = []
    signalled = False

    def interrupt() -> None:
        nonlocal signalled
        signalled = True
        walking[-1].stop("interrupted")

    def attend(runtime: Runtime) -> None:
        walking.append(runtime)
        on_stop_signal(interrupt)

    def vitals() -> str:
        return f"{walking[-1].drive.walked_m if walking else 0:5.1f} m"

    while True:
        if sys.stdin.isatty():  # Discard anything typed earlier, so that it cannot start the robot.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        if _word("Stand clear with the remote, then type go (or quit):", ("go", "quit")) == "quit":
            raise typer.Abort
        try:
            with progress(vitals) as report:
                return run.attempt(built, episode, attend, report), signalled
        except NavmcpError as error:
            if signalled:  # It was standing up.
                raise typer.Abort from None
            errors.print(printable(f"The trial did not begin. {error}"))
        finally:
            for number in STOP_SIGNALS:  # The loop hears signals only while it runs.
                built.loop.remove_signal_handler(number)
            _end_on_stop_signal()


def _end_on_stop_signal() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)


def _place(start: tuple[float, float, float] | str | None) -> str:
    if isinstance(start, tuple):
        return "at x {:g} m, y {:g} m, yaw {:g} rad".format(*start)
    return f"on its start ({start})" if start else "on its start"


def _show(episode: Episode, result: Json) -> None:
    lines = [
        f"Trial {episode.id}: {episode.question.text}",
        "{status} ({reason}) in {duration_s:.0f} s and {path_m:.1f} m. The robot is disarmed.".format_map(result),
        f"It says: {result['answer']}",
        result["choice"] and f"{'Choice' if result['status'] == 'answered' else 'Best guess'}: {result['choice']}",
        episode.answer and f"Expected: {episode.answer}",
        *(f"Picture: {cited['image']}" for cited in result["citations"]),
    ]
    errors.print("\n".join(printable(line) for line in lines if line))


def _line(prompt: str) -> str:
    """Prompts go to standard error, which leaves standard output to `--json`."""
    errors.print(prompt, end=" ")
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return printable(line.decode(errors="replace")).strip()


def _word(prompt: str, words: Collection[str]) -> str:
    while (word := _line(prompt).casefold()) not in words:
        errors.print(f"Type one of: {', '.join(words)}.")
    return word


def _count(prompt: str) -> int:
    while not ((text := _line(prompt) or "0").isdecimal() and len(text) <= len(str(_MAX_COUNT))):
        errors.print(f"Type a whole number up to {_MAX_COUNT}.")
    return int(text)


def _note(prompt: str) -> str:
    while len(text := _line(prompt)) > _MAX_NOTE_CHARACTERS:
        errors.print(f"Shorten it to {_MAX_NOTE_CHARACTERS:,} characters.")
    return text
