"""One walk of a course by the product's own control loop, map and path follower, on the virtual clock."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial

from navmcp_edge.bench.faults.courses import Course
from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.core.motion import Situation, Waypoints
from navmcp_edge.core.ports import Robot
from navmcp_edge.core.profile import CameraProfile, RobotProfile
from navmcp_edge.core.sensing import DepthFrame, RobotState, Sweep, View
from navmcp_edge.mapping.occupancy import OccupancyMap
from navmcp_edge.navigation.motion.moves import Move, Mover
from navmcp_edge.robot.correction import corrected
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.sim.clock import InlineLanes, VirtualLoop
from navmcp_edge.sim.robot import Simulation
from navmcp_edge.sim.traits import field_traits

PROFILE = RobotProfile(camera=CameraProfile(depth_size=(106, 60)))
"""The Go2, with a quarter of its depth pixels. That is quicker, and makes thin things harder to see."""
LIMIT_S = 30.0
WITHIN_M = 0.2
_STEP_S = 0.1
_WATCH_S = 0.03
"""Out of step with ticks and frames, so that faults strike at every phase of both."""
_SETTLE_S = 0.3
_COAST_S = 3.0
"""More than a last command's delay, hold and braking."""


@dataclass(frozen=True, slots=True)
class Moment:
    """The truth, and where odometry put the body."""

    pose: Pose
    speed_mps: float
    walked_m: float
    odometry: Pose


@dataclass(frozen=True)
class Strike:
    at_m: float
    """Of true distance walked."""
    lasts_s: float
    inflict: Callable[[Walk], None]


@dataclass(frozen=True)
class Record:
    moments: list[Moment]
    struck: Moment | None
    collisions: int
    """A step off an edge is one too."""
    held: frozenset[str]
    """Every reason for which the robot was held after the strike."""


class BreakableRobot:
    """The robot as the control loop sees it, with the places where it can break."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.cut = False
        self.alter_state: Callable[[RobotState | None], RobotState | None] = lambda state: state
        self.alter_depth: Callable[[DepthFrame], DepthFrame | None] = lambda frame: frame
        self.alter_sweep: Callable[[Sweep], Sweep | None] = lambda sweep: sweep
        self.last_frame: DepthFrame | None = None

    def state(self) -> RobotState | None:
        return self.alter_state(self._robot.body.state())

    def move(self, velocity: Twist) -> None:
        if not self.cut:
            self._robot.body.move(velocity)

    def stop(self) -> None:
        if not self.cut:
            self._robot.body.stop()

    def depth(self) -> DepthFrame | None:
        frame = self.last_frame = self._robot.camera.depth()
        return frame and self.alter_depth(frame)

    def lidar(self) -> Sweep | None:
        sweep = self._robot.lidar() if self._robot.lidar else None
        return sweep and self.alter_sweep(sweep)

    def view(self, *, still: bool = False) -> View | None:
        return None


class Walk:
    def __init__(self, course: Course, loop: VirtualLoop, lanes: InlineLanes, simulation: Simulation) -> None:
        self._robot = corrected(simulation.robot)
        self.course, self.simulation, self.link = course, simulation, BreakableRobot(self._robot)
        self._loop, self._lanes, self._map = loop, lanes, OccupancyMap(PROFILE)
        breakable = replace(self._robot, body=self.link, camera=self.link, lidar=self.link.lidar)
        self.drive = Drive(breakable, lanes, self._map.integrate)
        self._executor: asyncio.Future[None] | None = None
        self._moments = [Moment(course.start, 0.0, 0.0, Pose())]
        self._struck: Moment | None = None
        self._held: set[str] = set()

    def execute(self, executor: Callable[[Situation], Move[object]] | None) -> None:
        """Put another executor in charge. With None it hangs, and its last waypoints stand."""
        if self._executor:
            self._executor.cancel()
        self._executor = asyncio.ensure_future(self._step(executor)) if executor else self._loop.create_future()

    async def run(self, strike: Strike | None) -> Record:
        """Every walk ends as if the process had died, so whatever was commanded last is walked out."""
        driving = asyncio.ensure_future(self.drive.run())
        self.drive.arm()
        await asyncio.sleep(2 * _STEP_S)
        goal = self.course.start.relative(Pose(*self.course.goal)).xy
        self.execute(partial(Mover(PROFILE, self._map.snapshot).walk_to, goal=goal, within_m=WITHIN_M))
        assert self._executor is not None
        try:
            await self._watch(strike)
        finally:
            self.link.cut = True
            for task in (driving, self._executor):
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task
        await asyncio.sleep(_COAST_S)
        return Record(self._moments, self._struck, self.simulation.collisions, frozenset(self._held))

    async def _watch(self, strike: Strike | None) -> None:
        until = LIMIT_S
        while self._loop.time() < until and self._executor and not (self._executor.done() or self.link.cut):
            await asyncio.sleep(_WATCH_S)
            last, pose, state = self._moments[-1], self.simulation.true_pose, self._robot.body.state()
            assert state is not None
            now = Moment(
                pose, self.simulation.true_velocity.speed, last.walked_m + last.pose.distance_to(pose.xy), state.pose
            )
            self._moments.append(now)
            if self.simulation.collisions:
                return
            if self._struck:
                if (situation := self.drive.situation()) and situation.held:
                    self._held.add(situation.held)
            elif strike and now.walked_m >= strike.at_m - 1e-6:  # Two runs of a walk may round differently.
                self._struck, until = now, self._loop.time() + strike.lasts_s
                strike.inflict(self)

    async def _step(self, executor: Callable[[Situation], Move[object]]) -> None:
        move = None
        while situation := self.drive.situation():
            told, move = (situation, move) if move else (None, executor(situation))
            going, waypoints = await self._lanes.run("executor", partial(_advance, move, told))
            if waypoints:
                self.drive.follow(waypoints)
            else:
                self.drive.halt()
            if not going:
                break
            await asyncio.sleep(situation.t + _STEP_S - self._loop.time())
        await asyncio.sleep(_SETTLE_S)


def _advance(move: Move[object], situation: Situation | None) -> tuple[bool, Waypoints | None]:
    try:
        return True, move.send(situation) if situation else next(move)
    except StopIteration:
        return False, None


def walk(course: Course, strike: Strike | None = None) -> Record:
    with ExitStack() as stack:
        loop = stack.enter_context(closing(VirtualLoop()))
        lanes = stack.enter_context(closing(InlineLanes(loop)))
        simulation = Simulation(
            course.scene(),
            PROFILE,
            course.start,
            loop.time,
            seed=course.seed,
            traits=field_traits(course.seed),
            watchdog=True,
        )
        stack.callback(simulation.close)
        return loop.run_until_complete(Walk(course, loop, lanes, simulation).run(strike))
