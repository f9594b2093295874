"""`navmcp ask`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.patrol import NEEDS_SITE, PATROL
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import Json
from navmcp_edge.core.result import EXIT_CODES, Result
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.client import Client, question_body
from navmcp_edge.interfaces.cli.options import Choices, JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import errors, output, progress, show_result

if TYPE_CHECKING:
    from navmcp_edge.assembly import Assembly

Server = Annotated[str | None, typer.Option(metavar="URL", help="Ask the robot that is served there.")]


@with_settings("mission", "planner", "recording", "site", "sim", "storage")
def ask(
    settings: Settings,
    question: Annotated[str, typer.Argument(metavar="QUESTION", show_default=False)],
    choice: Choices = None,
    as_json: JsonFlag = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show how the question is understood.")] = False,
    server: Server = None,
) -> None:
    """Ask a question. The robot goes and looks, and answers with the pictures that prove it."""
    understood = understand(question, choice or ())
    if dry_run:
        _show_understanding(understood, as_json=as_json)
        return
    _carry_out(settings, understood, server, as_json=as_json)


@with_settings("mission.time_limit_s", "recording", "site", "sim", "storage")
def patrol(settings: Settings, as_json: JsonFlag = False, server: Server = None) -> None:
    """Go round every room of a site, and report what has changed since the last time. The first takes the inventory."""
    _carry_out(settings, understand(PATROL), server, as_json=as_json)


def _carry_out(settings: Settings, question: Question, server: str | None, *, as_json: bool) -> NoReturn:
    if server is not None:
        show_and_exit(Client(server, settings.service).ask(question_body(question, settings)), as_json=as_json)
    if question.is_patrol and settings.site.name is None:
        raise BadInput(NEEDS_SITE)
    if question.task and not question.is_patrol:
        from navmcp_edge.assembly.recollection import recollect

        show_and_exit(recollect(settings, question).as_json(), as_json=as_json)
    run_and_show(settings, question, as_json=as_json)


def run_and_show(settings: Settings, question: Question, *, as_json: bool, resume: str | None = None) -> NoReturn:
    """Run a mission in this process. `resume` names an unfinished one to go on with."""
    from navmcp_edge.assembly import assemble
    from navmcp_edge.interfaces.startup import fetch_and_load_models, say_if_builtin_home
    from navmcp_edge.runtime.locks import SavedLock
    from navmcp_edge.runtime.mission_manager import Locked

    # A simulated robot is new for each command, so it has no lock.
    if settings.real_robot and (lock := SavedLock(settings).read()):
        raise Locked(lock)
    with assemble(settings, fetch_and_load_models) as built:
        say_if_builtin_home(settings)
        result = built.as_json(built.loop.run_until_complete(_mission(built, question, resume)))
    if built.recorder:
        result["recording"] = str(built.recorder.path)
        errors.print(f"Recorded to {printable(result['recording'])}")
    show_and_exit(result, as_json=as_json)


def show_and_exit(result: Json, *, as_json: bool) -> NoReturn:
    if as_json:
        print(json.dumps(result))
    else:
        show_result(result)
    raise typer.Exit(EXIT_CODES[result["status"]])


def _show_understanding(question: Question, *, as_json: bool) -> None:
    understanding = question.as_json()
    if as_json:
        print(json.dumps(understanding))
        return
    for key, value in understanding.items():
        if value or value is False:
            said = ", ".join(value) if isinstance(value, tuple) else value
            output.print(f"{key}: {printable(said if isinstance(said, str) else json.dumps(said, ensure_ascii=False))}")


async def _mission(built: Assembly, question: Question, resume: str | None) -> Result:
    from navmcp_edge.agent.language.named_places import PlaceNames
    from navmcp_edge.agent.planners.walk import WalkPlanner
    from navmcp_edge.interfaces.startup import on_stop_signal
    from navmcp_edge.runtime.runtime import Runtime

    async with Runtime(built.parts) as runtime:
        interrupted = False

        def interrupt() -> None:
            nonlocal interrupted
            interrupted = True
            runtime.stop("interrupted")

        def vitals() -> str:
            elapsed_s = runtime.mission.evidence.now() if runtime.mission else 0
            return f"{elapsed_s:4.0f} s {runtime.drive.walked_m:5.1f} m"

        on_stop_signal(interrupt)
        try:
            await runtime.arm()
        except NavmcpError:
            if interrupted:  # The stop came while the robot was standing up.
                raise typer.Abort from None
            raise
        with progress(vitals) as report:
            question, destination = PlaceNames(runtime.named_places).read(question)
            planner = WalkPlanner(destination) if destination else built.planner(report)
            mission = await runtime.start(question, report, resume=resume)
            if interrupted:
                mission.stop("interrupted")
            return await mission.run(planner)
