"""Lays a robot down that has nothing to do, or cannot go on standing."""

from __future__ import annotations

import asyncio
import logging

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.runtime.mission_manager import RESTING, MissionManager

_log = logging.getLogger(__name__)

SPENT_S = 5.0
"""With a flat battery or a hot motor it waits no longer than this."""
_POLL_S = 0.25


async def rest_when_idle(manager: MissionManager) -> None:
    """Lay the robot down after a time, until the manager is shut.

    A robot that a person has stopped stays standing, unless its battery is flat or it overheats.
    """
    parts, runtime, clock = manager.built.parts, manager.runtime, asyncio.get_running_loop().time
    after_s, since_t = parts.settings.hardware.go2.rest_after_s, clock()
    while not manager.closed:
        await asyncio.sleep(_POLL_S)
        spent = bool(runtime.events & {"battery_critical", "overheating"})
        if manager.busy or "not_standing" in runtime.events or not (spent or manager.may_rest):
            since_t = clock()
        elif after_s and parts.robot.lie_down and clock() - since_t >= (min(after_s, SPENT_S) if spent else after_s):
            if runtime.drive.armed:
                runtime.drive.disarm(RESTING)
            try:
                await parts.lanes.run("body", parts.robot.lie_down)
            except NavmcpError as error:
                _log.warning("%s", error)
            since_t = clock()
