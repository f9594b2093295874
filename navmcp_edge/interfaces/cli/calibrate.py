"""`navmcp calibrate`."""

from __future__ import annotations

import asyncio
import json
import tempfile
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.ports import Lanes, Robot
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.calibration import calibration_file
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.options import JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import errors, output, progress

if TYPE_CHECKING:
    from navmcp_edge.calibration.procedure import Measured

_READY = (
    "The robot will stand up, tilt, turn and walk for about two minutes. It needs clear floor for 1 m all round, and "
    "on to a flat wall 3 m ahead. Is it so, and is the remote in your hand?"
)


@with_settings("sim", "storage")
def calibrate(settings: Settings, as_json: JsonFlag = False) -> None:
    """Measure this robot, facing a wall 3 m away, and write a profile that the settings then use."""
    from navmcp_edge.assembly import open_body
    from navmcp_edge.calibration.saving import save_profile

    if settings.habitat.socket:
        raise BadInput("Habitat's agent needs no calibration. Leave out --habitat.")
    file = calibration_file(settings)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=file.parent).close()
    except OSError as error:
        raise BadInput(f"Cannot write in {file.parent}: {error.strerror}. Give --state-dir, or use sudo.") from None
    if settings.real_robot:
        typer.confirm(_READY, abort=True, err=True)
    elif settings.sim.scene is None:
        errors.print("No robot is configured and no scene was given, so this is a simulated one in an empty room.")
    with open_body(settings, settings.robot, calibrating=True) as (loop, lanes, robot, _), closing(lanes):
        measured = loop.run_until_complete(_measure(robot, lanes))
    save_profile(measured, settings.robot, file)
    if as_json:
        print(json.dumps({"schema": 1, "profile": str(file), "measured": asdict(measured)}))
        return
    for name, value in asdict(measured).items():
        output.print(f"{name:26}{'not tried' if value is None else format(value, '.4g')}")
    output.print(printable(f"Wrote {file}. Restart the service, if it runs, to use it."))


async def _measure(robot: Robot, lanes: Lanes) -> Measured:
    from navmcp_edge.calibration.procedure import calibrate
    from navmcp_edge.interfaces.startup import on_stop_signal

    loop = asyncio.get_running_loop()
    began_t = loop.time()
    with progress(lambda: f"{loop.time() - began_t:4.0f} s") as report:
        measuring = asyncio.ensure_future(calibrate(robot, lanes, report))
        on_stop_signal(measuring.cancel)
        try:
            return await measuring
        except asyncio.CancelledError:
            robot.body.stop()  # It may still be standing up.
            raise typer.Abort from None
