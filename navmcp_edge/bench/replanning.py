"""`python -m navmcp_edge.bench.replanning`: what surveying and replanning cost as the building grows."""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Callable

import numpy as np

from navmcp_edge.core.geometry import STILL, Pose
from navmcp_edge.core.intent import Intent
from navmcp_edge.core.map_shift import FIXED, MapShift
from navmcp_edge.core.motion import Situation, Waypoints
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.records import Json
from navmcp_edge.mapping import canvas
from navmcp_edge.mapping.canvas import CELL_M, Patch
from navmcp_edge.navigation.behaviours.context import Attempts, BehaviourContext
from navmcp_edge.navigation.motion.moves import REPLAN_S, Mover
from navmcp_edge.perception.semantic_map import SemanticMap

SIZES_M = ((20, 10), (60, 40), (120, 80))
START = Pose(2.0, 5.0)
_STEPS = 9


def storey(width_m: int, depth_m: int) -> SemanticMap:
    """Rooms of 5 x 4 m off corridors, which meet at the left. Each has a desk, and one in five is half unseen."""
    layers = np.zeros((canvas.LAYERS, round(depth_m / CELL_M) + 2, round(width_m / CELL_M) + 2), np.uint8)

    def paint(kinds: list[int], x: float, y: float, width: float, depth: float) -> None:
        left, bottom, right, top = (round(edge / CELL_M) for edge in (x, y, x + width, y + depth))
        layers[:, bottom:top, left:right] = 0
        layers[[*kinds, canvas.TOUCHED], bottom:top, left:right] = canvas.AT_THE_FLOOR

    floor, desk = [canvas.FREE, canvas.SEEN_OVER], [canvas.EVIDENCE, canvas.SEEN_OVER]
    paint([canvas.EVIDENCE, canvas.WALL], 0, 0, width_m + 0.1, depth_m + 0.1)
    paint(floor, 0.1, 0.1, 4.9, depth_m - 0.1)
    for y in range(0, depth_m, 10):
        paint(floor, 0.1, y + 4.1, width_m - 0.1, 1.9)
        for x in range(5, width_m, 5):
            for room_y, door_y in ((y, y + 4), (y + 6, y + 6)):
                paint(floor, x + 0.1, room_y + 0.1, 4.9, 3.9)
                paint(floor, x + 0.6, door_y, 0.9, 0.1)
                paint(desk, x + 2, room_y + 1.5, 1.6, 0.8)
                if (x // 5 + room_y) % 5 == 2:
                    paint([], x + 3.6, room_y + 0.1, 1.4, 3.9)
    semantic_map = SemanticMap(RobotProfile(), "storey", 1)
    still = MapShift((0.0,), (Pose(),), (Pose(),), "storey")
    semantic_map.redraw(still, Pose(), Patch.of(np.zeros(2, int), layers, FIXED, 0))()
    return semantic_map


def measure(width_m: int, depth_m: int) -> Json:
    """A replanning step is all that the executor does every 1.5 s while it searches on its way to the far corner."""
    profile, semantic_map, now = RobotProfile(), storey(width_m, depth_m), Situation(0.0, START, STILL)
    first_s = _cpu_s(lambda: semantic_map.snapshot(START))
    again_s = statistics.median(_cpu_s(lambda: semantic_map.snapshot(START)) for _ in range(3))
    mover = Mover(profile, semantic_map.occupancy.snapshot)
    context = BehaviourContext(semantic_map, mover, profile, Attempts(START), Intent("", 0), now)
    walk = context.walk(Pose(width_m - 3.9, depth_m - 2.0), lambda _: False)
    steps: list[object] = []
    route_s = _cpu_s(lambda: steps.append(next(walk)))

    def replan() -> None:
        last = steps[-1]
        assert isinstance(last, Waypoints)
        steps.append(walk.send(Situation(last.t + REPLAN_S + 0.01, last.poses[7], STILL)))

    return {
        "size_m": [width_m, depth_m],
        "rooms": len(context.snapshot.plan.rooms),
        "replanning_step_s": round(statistics.median(_cpu_s(replan) for _ in range(_STEPS)), 4),
        "new_route_s": round(route_s, 3),
        "survey_s": round(again_s, 3),
        "first_survey_s": round(first_s, 3),
    }


def _cpu_s(work: Callable[[], object]) -> float:
    began_s = time.process_time()
    work()
    return time.process_time() - began_s


if __name__ == "__main__":
    for size in SIZES_M:
        print(json.dumps(measure(*size)), flush=True)
