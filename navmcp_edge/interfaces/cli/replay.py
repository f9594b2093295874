"""`navmcp replay`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from navmcp_edge.agent.language.named_places import PlaceNames
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.ask import show_and_exit
from navmcp_edge.interfaces.cli.options import Choices, JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import errors, progress

if TYPE_CHECKING:
    from navmcp_edge.assembly.replay import ReplayAssembly
    from navmcp_edge.recording.reader import Contents
    from navmcp_edge.runtime.replay import Request

_THEN = ("mission", "status", "reason", "answer", "choice")


@with_settings("planner", "storage")
def replay(
    settings: Settings,
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", show_default=False)],
    question: Annotated[str | None, typer.Argument(metavar="[QUESTION]", show_default=False)] = None,
    option: Annotated[str | None, typer.Option("--question", metavar="TEXT", help="The same as QUESTION.")] = None,
    choice: Choices = None,
    mission: Annotated[str | None, typer.Option(metavar="ID", help="One of the missions recorded.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the map, perception and the gate over a recording: its last mission again, or another question."""
    from navmcp_edge.assembly.replay import assemble_replay
    from navmcp_edge.interfaces.startup import fetch_and_load_models
    from navmcp_edge.recording.reader import Recording

    if question is not None and option is not None:
        raise BadInput("Give the question once: after the recording, or with --question.")
    recorded = Recording(recording)
    contents = recorded.contents()
    request = _request(recording, contents, option if question is None else question, choice or [], mission)
    caveats = list(_caveats(contents, request))
    for caveat in caveats:
        errors.print(caveat)
    with assemble_replay(settings, recorded, fetch_and_load_models) as built:
        result = built.loop.run_until_complete(_run(built, request))
    then = request.mission.result if request.mission and not request.question else None
    result["replay"] |= {
        "recording": str(recording.absolute()),
        "robot": recorded.robot,
        "engine": recorded.engine,
        "complete": not caveats,
        "recorded": then and {key: then[key] for key in _THEN},
    }
    if then:
        errors.print(printable("Recorded: {answer} [{status}, {reason}]".format_map(then)))
        errors.print(
            "The detector's findings differ in {views_differing} of {views} views.".format_map(result["replay"])
        )
    show_and_exit(result, as_json=as_json)


def _request(path: Path, contents: Contents, question: str | None, choices: list[str], name: str | None) -> Request:
    from navmcp_edge.runtime.replay import Request

    if not contents.views:
        raise BadInput(f"{path} holds no pictures, so there is nothing to replay.")
    named = [mission for mission in contents.missions if name in (None, mission.began.mission)]
    if name is not None and not named:
        known = "; ".join(f"{m.began.mission} ({m.began.question[:60]})" for m in contents.missions[-10:])
        raise BadInput(f"{path} has no mission {name[:60]!r}. It has: {known or 'none'}.")
    understand = PlaceNames(named[-1].began.named if named else ()).question
    if question is not None:
        return Request(None if name is None else named[-1], understand(question, choices))
    if not named:
        raise BadInput(f'No mission begins in {path}. Give a question: navmcp replay RECORDING "Is there a sofa?"')
    return Request(named[-1], understand(named[-1].began.question, choices) if choices else None)


def _caveats(contents: Contents, request: Request) -> Iterator[str]:
    mission = request.mission
    if mission is None or mission.result is None:
        if contents.closed is None:
            yield "The recording was cut short. It is replayed as far as it is whole."
        elif contents.closed.full:
            yield "The recording ends early, at its size budget."
    if contents.lost:
        yield f"The robot's disk fell behind, so {contents.lost} entries are missing from the recording."
    if mission and not mission.whole:
        yield "The mission began with a map or evidence from before the recording, which the replay lacks."


async def _run(built: ReplayAssembly, request: Request) -> Json:
    from navmcp_edge.interfaces.startup import on_stop_signal

    with progress(lambda: f"{player.now_s:4.0f} s {player.replay_robot.walked_m - player.from_m:5.1f} m") as report:
        replay = built.replay(report)
        player = replay.player
        on_stop_signal(replay.stop)
        result = await replay.run(built.tape, request, built.planner(report))
    if result is None:
        raise typer.Abort
    return result.as_json() | {"replay": {"views": player.views, "views_differing": player.views_differing}}
