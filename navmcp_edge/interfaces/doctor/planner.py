"""Tries the configured planner as a mission would, with one tool call and one picture."""

from __future__ import annotations

import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from navmcp_edge.core.settings import Settings
from navmcp_edge.interfaces.doctor.findings import Finding

REMEDY = "Check planner.url or planner.model, or raise planner.timeout_s."
_TIME_LIMIT_S = 3600.0
_RED = np.full((180, 320, 3), (200, 30, 30), np.uint8)
"""It stands in for a keyframe, so that nothing that the camera sees is sent."""


def limit_s(settings: Settings) -> float:
    return 4 * settings.planner.timeout_s


def try_planner(settings: Settings) -> Finding:
    from navmcp_edge.agent.evidence import Evidence
    from navmcp_edge.agent.gate.refusal import Refusal
    from navmcp_edge.agent.language.questions import understand
    from navmcp_edge.agent.tools.schemas import validate
    from navmcp_edge.assembly.planners import planner_maker
    from navmcp_edge.core.geometry import Pose
    from navmcp_edge.core.records import ToolCall, Turn
    from navmcp_edge.core.result import Brief
    from navmcp_edge.core.storage import Shot
    from navmcp_edge.ledger.store import SqliteLedger
    from navmcp_edge.sim.clock import InlineLanes, VirtualLoop

    said: list[str] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(SqliteLedger(Path(folder))) as ledger,
        closing(VirtualLoop()) as loop,
    ):
        lanes, brief = InlineLanes(loop), Brief(understand("What colour is the wall?"), _TIME_LIMIT_S, "none", "none")
        evidence = Evidence(ledger.open_mission(brief), brief, ledger, lanes, loop.time)
        planner = planner_maker(settings.changed(mission={"strict": False}), lanes)(said.append)
        keyframe = loop.run_until_complete(evidence.add_keyframe(Shot(0, Pose(), "", _RED, "test", ()))).id
        asked = ToolCall("review_image", {"keyframe": keyframe, "show": True})
        loop.run_until_complete(evidence.add_turn(Turn(1, planner.name, asked, {"picture": keyframe}, 0, 0)))
        call = loop.run_until_complete(planner.decide(evidence))
    notes = "".join(f" {line.partition('. The rules')[0].replace('planner: ', 'Note: ', 1)}." for line in said)
    if planner.name != settings.planner.kind:
        return Finding("failed", f"{notes.strip()} {REMEDY}")
    try:
        validate(call)
    except Refusal as refusal:
        return Finding("warning", f"It replied, but its call was not valid: {refusal}{notes}")
    if settings.planner.send_pictures and not evidence.shown:
        return Finding("warning", f"It called {call.tool}, but takes no pictures, so cannot check the robot.{notes}")
    picture = "was sent a picture" if evidence.shown else "may be sent no picture"
    return Finding("ok", f"The {planner.name} planner {picture}, and called {call.tool}.{notes}")
