"""The real control loop and map on a simulated robot and the virtual clock, with no models."""

import asyncio
import random
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.motion import Waypoints
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.scan import Scan
from navmcp_edge.mapping.occupancy import OccupancyMap
from navmcp_edge.navigation.motion.moves import Mover
from navmcp_edge.robot.correction import corrected
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.sim.clock import InlineLanes, VirtualLoop
from navmcp_edge.sim.robot import Simulation
from navmcp_edge.sim.stereo import NO_FAULTS
from navmcp_edge.sim.traits import field_traits
from tests.support.scenes import block, rooms

PROFILE = RobotProfile()
STEP_S = 0.1
ORIGIN = Pose()


class Link:
    """Stands between the drive and the robot, to record what is sent and to break things."""

    def __init__(self, robot):
        self._robot = robot
        self.sent = []
        self.dead = False
        self.alter_state = self.alter_depth = lambda report: report

    def state(self):
        return self.alter_state(self._robot.body.state())

    def depth(self):
        return self.alter_depth(self._robot.camera.depth())

    def move(self, velocity):
        if not self.dead:
            self.sent.append(velocity)
            self._robot.body.move(velocity)

    def stop(self):
        if not self.dead:
            self.sent.append("stop")
            self._robot.body.stop()


class Rig:
    """Use as a context manager. Time passes only inside `wait` and `play`."""

    def __init__(
        self,
        scene,
        start,
        *,
        seed=0,
        drift=1.0,
        profile=PROFILE,
        armed=True,
        faults=NO_FAULTS,
        traits=None,
        watchdog=True,
    ):
        self.loop = VirtualLoop()
        self.lanes = InlineLanes(self.loop)
        self.sim = Simulation(
            scene,
            profile,
            start,
            self.loop.time,
            seed=seed,
            drift=drift,
            faults=faults,
            traits=traits or field_traits(seed, drift),
            watchdog=watchdog,
        )
        self.robot = corrected(self.sim.robot)
        self.link = Link(self.robot)
        self.map = OccupancyMap(profile)
        self.mover = Mover(profile, self.map.snapshot)
        self.drive = Drive(replace(self.robot, body=self.link, camera=self.link), self.lanes, self.map.integrate)
        self.running = self.loop.create_task(self.drive.run())
        if armed:
            self.drive.arm()
        self.wait(0.3)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.running.cancel():
            with suppress(asyncio.CancelledError):
                self.loop.run_until_complete(self.running)
        self.lanes.close()
        self.sim.close()
        self.loop.close()

    @property
    def now(self):
        return self.loop.time()

    @property
    def velocity(self):
        return self.sim.true_velocity

    def situation(self):
        async def ask():
            return self.drive.situation()

        return self.loop.run_until_complete(ask())

    def wait(self, seconds):
        self.loop.run_until_complete(asyncio.sleep(seconds))

    def in_odometry(self, pose):
        """A pose in the scene, as the robot would now name it."""
        return self.robot.body.state().pose.compose(self.sim.true_pose.relative(pose))

    def play(self, move, until=lambda situation: False, limit_s=90.0):
        """Step a move to its end and give its outcome, or None once `until` is true. Leaves its last waypoints."""
        return self.loop.run_until_complete(self._play(move, until, self.now + limit_s))

    async def _play(self, move, until, deadline):
        situation = None
        while self.now < deadline:
            began = self.now
            waypoints, end = await self.lanes.run("executor", partial(_step, move, situation))
            if waypoints is None:
                self.drive.halt()
            else:
                self.drive.follow(waypoints)
            if end:
                return end.value
            await asyncio.sleep(began + STEP_S - self.now)
            situation = self.drive.situation()
            if until(situation):
                return None
        raise AssertionError(f"The move was still going at {self.sim.true_pose}.")


def _step(move, situation):
    try:
        return move.send(situation), None
    except StopIteration as end:
        return None, end


def table(x, y, length=1.2, width=0.7, leg_m=0.02):
    legs = [block(x + i * length / 2, y + j * width / 2, (leg_m, leg_m, 0.7)) for i in (-1, 1) for j in (-1, 1)]
    return [*legs, block(x, y, (length, width, 0.04), z=0.7)]


def cluttered(seed):
    """Three rooms joined by 0.8 m doorways, with tables on thin legs, low boxes, rails and cupboards."""
    chance = random.Random(seed)
    extras = []
    for left in (0, 4, 8):
        spots = [(left + chance.uniform(1.2, 2.8), chance.uniform(*band)) for band in ((0.4, 1.3), (2.7, 3.6))]
        extras += table(*spots.pop(chance.randrange(2)), chance.uniform(0.4, 1.2), chance.uniform(0.4, 0.7))
        extras.append(block(*spots[0], (chance.uniform(0.3, 1.2), chance.uniform(0.3, 0.8), 0.9)))
        if left:
            size, z = chance.choice([((0.25, 0.25, 0.1), 0), ((0.015, 0.015, 1.5), 0), ((0.04, 0.8, 0.04), 0.3)])
            extras.append(block(left + chance.uniform(1.3, 2.7), chance.uniform(1.6, 2.4), size, z=z))
    return rooms(3, door_m=0.8, door_y=chance.uniform(1.0, 3.0), extras=extras)


def depth_frame(scene, pose):
    """What the robot sees as it stands at `pose`, which is the origin of its odometry."""
    simulation = Simulation(scene, PROFILE, pose, lambda: 0.0)
    try:
        return simulation.robot.camera.depth()
    finally:
        simulation.close()


def head_for(situation, x, y=0.0):
    """An executor that knows no better than to walk straight at a point, for ever."""
    while True:
        situation = yield Waypoints(situation.t, (Pose(x, y),))


def lunge(situation, seed):
    """An executor that changes its mind every second or two, with no regard for what is there."""
    chance = random.Random(seed)
    while True:
        target = situation.pose.compose(Pose(chance.uniform(-1.5, 3), chance.uniform(-2, 2), chance.uniform(-3, 3)))
        until, shuffle = situation.t + chance.uniform(0.5, 3), chance.random() < 0.4
        while situation.t < until:
            situation = yield Waypoints(situation.t, (target,), shuffle)


def made_up_scan(pose=ORIGIN, *, t=0.0, floor=(), obstacles=(), drops=(), holes=(), sight_m=None):
    """With `sight_m`, every column's rays flew that far."""
    eye = pose.compose(Pose(PROFILE.camera.forward_m))
    bearings = pose.yaw + np.linspace(0.75, -0.75, 212 if sight_m else 0)
    sight = eye.xy + (sight_m or 0) * np.stack([np.cos(bearings), np.sin(bearings)], axis=-1)
    flat, solid = np.reshape(floor, (-1, 2)), np.reshape(obstacles, (-1, 3))
    origin = np.array([*eye.xy, PROFILE.camera.height_m])
    drops, holes = np.reshape(drops, (-1, 2)), np.reshape(holes, (-1, 2))
    return Scan(t, pose, origin, flat, solid, np.empty((0, 3)), drops, sight, holes=holes)


def patch(x0, x1, y0, y1):
    """Points all over a rectangle, closer together than a cell."""
    return np.mgrid[x0 + 0.01 : x1 : 0.04, y0 + 0.01 : y1 : 0.04].reshape(2, -1).T
