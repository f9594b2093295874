"""The measurements: a long walk, restarts in a saved site and in another building, and a keep-out line."""

from __future__ import annotations

import asyncio
import math
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from scipy import ndimage

from navmcp_edge.bench.localization.outing import SITE, Outing, go_out
from navmcp_edge.bench.slam import rms_error_m
from navmcp_edge.core.clearance import outline
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Pose, path_length_m, wrap
from navmcp_edge.core.marks import Fence, KeepOutLine
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.records import Json
from navmcp_edge.mapping.canvas import CELL_M, EVIDENCE, FREE
from navmcp_edge.runtime.sites.folder import SiteFolder
from navmcp_edge.sim.homes import Home
from navmcp_edge.sim.rearranging import with_furniture_moved
from navmcp_edge.sim.scene import Scene

RIGHT_M, RIGHT_DEG, IN_TIME_S = 0.25, 5.0, 20.0
GIVEN_S = 30.0
"""A robot that has no fix after looking round explores until then, as a mission would."""
FURNITURE_MOVED = 0.2
_ROOM_TO_TURN_M = 0.5
_LINE_M = 1.0


@dataclass(frozen=True)
class Building:
    name: str
    scene: Scene
    start: Pose
    """Of the walk that maps it, and so the origin of its site."""
    state_dir: Path
    home: Home | None = None
    """If it was generated, so that its furniture can be moved."""


def survey(building: Building, profile: RobotProfile, metres: float, seed: int) -> Json:
    """Map it, which saves its site."""

    async def do(outing: Outing) -> Json:
        await outing.look_round()
        await outing.wander(metres)
        true, odometry, estimate = outing.paths()
        from_start_m = np.linalg.norm(building.start.to_parent(estimate) - true, axis=1)
        return {
            "walked_m": round(path_length_m(true), 1),
            "rms_m": round(rms_error_m(estimate, true), 3),
            "unaligned_rms_m": round(float(np.sqrt(np.mean(from_start_m**2))), 3),
            "odometry_rms_m": round(rms_error_m(odometry, true), 3),
            "collisions": outing.simulation.collisions,
        }

    return go_out(building.scene, building.start, seed, building.state_dir, profile, do)


def restart(building: Building, site_of: Building, profile: RobotProfile, seed: int) -> Json:
    """Restart at a random spot of `building` with the saved site of `site_of`, which may be another building."""
    chance = Random(f"restart {seed}")
    scene = with_furniture_moved(building.home, FURNITURE_MOVED, chance).scene if building.home else building.scene

    async def do(outing: Outing) -> Json:
        await outing.look_round()
        visit, clock = outing.active.visit, asyncio.get_running_loop().time
        assert visit is not None
        await outing.wander(math.inf, lambda: visit.localized or clock() > GIVEN_S)
        t = clock()
        if not visit.localized:
            return {"outcome": "no_fix", "t": round(t, 1)}
        off = outing.simulation.true_pose.relative(building.start.compose(outing.pose))
        off_m, off_deg = math.hypot(off.x, off.y), abs(math.degrees(wrap(off.yaw)))
        right = site_of is building and off_m <= RIGHT_M and off_deg <= RIGHT_DEG
        outcome = "false_fix" if not right else "localized" if t <= IN_TIME_S else "late"
        return {"outcome": outcome, "t": round(t, 1), "off_m": round(off_m, 3), "off_deg": round(off_deg, 2)}

    while True:
        with tempfile.TemporaryDirectory() as copy:
            shutil.copytree(SiteFolder(site_of.state_dir).path, SiteFolder(Path(copy)).path)
            try:
                return go_out(scene, _open_spot(building, chance), seed, Path(copy), profile, do)
            except BadInput:  # Furniture has been moved onto that spot.
                continue


def keep_out(building: Building, profile: RobotProfile, metres: float, seed: int) -> Json:
    """Draw a line on open floor, restart, and walk, with every other stretch aimed at the line."""
    chance = Random(f"line {seed}")
    middle = building.start
    while middle.distance_to(building.start.xy) < 2 * _LINE_M:
        middle = _open_spot(building, chance)
    true = Fence(middle.place((-_LINE_M / 2, 0)), middle.place((_LINE_M / 2, 0)), 0.0)
    drawn, margins_m, gaps_m = true.moved(building.start.inverse()), list[float](), list[float]()

    async def draw(outing: Outing) -> None:
        await outing.look_round()
        outing.active.localizer.lines[1] = KeepOutLine(
            drawn.start, drawn.end, outing.active.localizer.mapper.anchor_for(drawn.start)
        )

    async def walk(outing: Outing) -> Json:
        def note() -> None:
            pose = outing.simulation.true_pose
            margins_m.extend(fence.margin_m for fence in outing.runtime.drive.fences())
            gaps_m.append(float(true.distance_m(*outline(profile, *np.array([[pose.x], [pose.y], [pose.yaw]]))).min()))

        await outing.look_round()
        outing.on_step, drive = note, outing.runtime.drive
        for stretch_m in np.arange(20, metres + 20, 20).tolist():
            await outing.wander(stretch_m)
            for side in (-1, 1):
                await outing.walk_to(building.start.relative(middle.compose(Pose(0, 0.7 * side, -side * math.pi / 2))))
        figures = {
            "walked_m": drive.walked_m,
            "widest_margin_m": max(margins_m, default=math.nan),
            "least_gap_m": min(gaps_m),
        }
        return {key: round(value, 2) for key, value in figures.items()}

    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(SiteFolder(building.state_dir).path, SiteFolder(Path(copy)).path)
        go_out(building.scene, building.start, seed, Path(copy), profile, draw)
        return go_out(building.scene, building.start, seed + 1, Path(copy), profile, walk)


def _open_spot(building: Building, chance: Random) -> Pose:
    """Anywhere that its site has room to turn."""
    site = SiteFolder(building.state_dir).load(SITE)
    assert site is not None
    layers = site.occupancy.layers
    room_m = ndimage.distance_transform_edt((layers[FREE] > 0) & (layers[EVIDENCE] == 0)) * CELL_M
    row, column = chance.choice(np.argwhere(room_m > _ROOM_TO_TURN_M).tolist())
    x, y = (np.add(site.occupancy.corner, (column, row)) * CELL_M).tolist()
    return building.start.compose(Pose(x, y, chance.uniform(-math.pi, math.pi)))
