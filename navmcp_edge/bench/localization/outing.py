"""One run of the product's own control, mapper and site in a scene, steered with no detector or planner."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.intent import Done, Intent
from navmcp_edge.core.motion import Waypoints
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.settings import Settings
from navmcp_edge.ledger.store import SqliteLedger
from navmcp_edge.navigation.executor import SemanticExecutor
from navmcp_edge.navigation.motion.moves import Mover
from navmcp_edge.robot.correction import corrected
from navmcp_edge.runtime.active_map import ActiveMap
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.runtime import Runtime
from navmcp_edge.runtime.sites.folder import SiteKeeper
from navmcp_edge.sim.clock import InlineLanes, VirtualLoop
from navmcp_edge.sim.robot import Simulation
from navmcp_edge.sim.scene import Scene
from navmcp_edge.sim.traits import field_traits

T = TypeVar("T")
SITE = "site"
_STEP_S = 0.1
_SLOWEST_MPS = 0.1


class Outing:
    def __init__(self, runtime: Runtime, active: ActiveMap, simulation: Simulation, seed: int) -> None:
        self.runtime, self.active, self.simulation = runtime, active, simulation
        self._chance, self._profile = random.Random(seed), runtime.parts.robot.profile
        self._mover = Mover(self._profile, active.semantic_map.occupancy.snapshot)
        self._track: list[tuple[Pose, Pose, Callable[[], Pose]]] = []
        self.on_step: Callable[[], None] = lambda: None

    @property
    def pose(self) -> Pose:
        situation = self.runtime.drive.situation()
        assert situation is not None
        return situation.pose

    def paths(self) -> tuple[Floats, Floats, Floats]:
        """The true path, that of odometry, and the final estimate."""
        true, odometry, estimate = np.array([(a.xy, b.xy, placed().xy) for a, b, placed in self._track]).swapaxes(0, 1)
        return true, odometry, estimate

    async def look_round(self) -> None:
        """As a mission begins on a site: until the turn is done, or the site is recognised."""
        executor, visit = SemanticExecutor(self._profile, self.active.semantic_map, self.pose), self.active.visit
        executor.begin(Intent("look all round", 0, look_round=True))
        await self._steer(executor.step, lambda: bool(visit and visit.localized))
        if visit:
            await asyncio.sleep(0.5)
            await visit.seek()
            await visit.join()

    async def wander(self, metres: float, done: Callable[[], bool] = lambda: False) -> None:
        """To each unexplored edge, and then from one random spot to the next, until the odometer reads so much."""
        clock, drive, tried = asyncio.get_running_loop().time, self.runtime.drive, list[Pose]()
        until_t = clock() + metres / _SLOWEST_MPS
        while drive.walked_m < metres and clock() < until_t and not done():
            plan = self.active.semantic_map.snapshot(self.pose).plan
            edges = (edge.view for edge in plan.frontiers if all(edge.view.distance_to(old.xy) > 0.5 for old in tried))
            spots = plan.spots_within(2, 30) or [self.pose.xy]
            goal = next(edges, None) or Pose(*self._chance.choice(spots), self._chance.uniform(-3, 3))
            tried.append(goal)
            await self.walk_to(goal, done)

    async def walk_to(self, goal: Pose, done: Callable[[], bool] = lambda: False) -> None:
        situation = self.runtime.drive.situation()
        assert situation is not None
        move, begun = self._mover.walk_to(situation, goal.xy, face=goal.yaw), False

        def step(now: Any) -> Waypoints | Done | None:
            nonlocal begun
            try:
                waypoints, begun = move.send(now if begun else None), True  # type: ignore[arg-type]
            except StopIteration:
                return Done("arrived")
            return waypoints

        await self._steer(step, done)

    async def _steer(self, step: Callable[[Any], object], done: Callable[[], bool]) -> None:
        drive = self.runtime.drive
        while not done() and (situation := drive.situation()):
            self._track.append(
                (
                    self.simulation.true_pose,
                    drive.frame.relative(situation.pose),
                    self.active.localizer.pin(situation.pose),
                )
            )
            self.on_step()
            wanted = step(situation)
            if isinstance(wanted, Waypoints):
                drive.follow(wanted)
            else:
                drive.halt()
            await asyncio.sleep(_STEP_S)
            if isinstance(wanted, Done):
                break
        drive.halt()


def go_out(
    scene: Scene, start: Pose, seed: int, state_dir: Path, profile: RobotProfile, do: Callable[[Outing], Awaitable[T]]
) -> T:
    """On the field body, with the site that `state_dir` holds."""

    async def run(parts: Parts, simulation: Simulation) -> T:
        async with Runtime(parts) as runtime:
            await runtime.arm()
            active = await runtime.open_map()
            await asyncio.sleep(2 * _STEP_S)
            return await do(Outing(runtime, active, simulation, seed))

    with ExitStack() as stack:
        loop = stack.enter_context(closing(VirtualLoop()))
        lanes = stack.enter_context(closing(InlineLanes(loop)))
        ledger = stack.enter_context(closing(SqliteLedger(state_dir)))
        simulation = Simulation(scene, profile, start, loop.time, seed=seed, traits=field_traits(seed), watchdog=True)
        stack.callback(simulation.close)
        no_model, executor = cast(Any, None), partial(SemanticExecutor, profile)
        robot, site = corrected(simulation.robot), SiteKeeper(state_dir, SITE)
        parts = Parts(Settings(), robot, lanes, ledger, no_model, no_model, no_model, executor, site=site)
        return loop.run_until_complete(run(parts, simulation))
