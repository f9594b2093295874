"""A simulated Go2 behind the robot port. The truth stays on the `Simulation`, for scoring."""

from __future__ import annotations

import math
import threading
import uuid
from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import STILL, Pose, Twist, wrap
from navmcp_edge.core.ports import Robot
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import WATCHDOG_S, RobotState, Sweep
from navmcp_edge.sim.body import STEP_S, Walker
from navmcp_edge.sim.camera import Exposure, Moment, SimulatedCamera
from navmcp_edge.sim.collision import Collision
from navmcp_edge.sim.contact import Ground
from navmcp_edge.sim.figures import Stance
from navmcp_edge.sim.lidar import sweep
from navmcp_edge.sim.people import Crowd
from navmcp_edge.sim.render import Renderer
from navmcp_edge.sim.scene import MAX_REACH_M, Scene
from navmcp_edge.sim.stereo import NO_FAULTS, CameraFaults
from navmcp_edge.sim.surfels import Surfels
from navmcp_edge.sim.traits import IDEAL, Traits

TRACE_STEPS = 10
"""Steps between entries of the trace: 10 Hz."""
TRACE_KEPT_S = 9000.0
"""Longer than the longest mission, with its walk back."""


class Simulation:
    """Catches up with `clock` whenever it is touched, from any thread."""

    area_m2: float | None = None
    """Of the floor that can be walked on, and of the box around that. Only a navmesh gives them."""
    bounds_m2: float | None = None

    def __init__(
        self,
        scene: Scene,
        profile: RobotProfile,
        start: Pose,
        clock: Callable[[], float],
        *,
        seed: int = 0,
        drift: float = 1.0,
        faults: CameraFaults = NO_FAULTS,
        traits: Traits = IDEAL,
        watchdog: bool = False,
        believed: RobotProfile | None = None,
    ) -> None:
        """`believed` is the profile that the robot's side gets, if that is not the true one."""
        if seed < 0:
            raise BadInput(f"The seed is {seed}. Give a whole number, 0 or more.")
        if not 0 <= drift < math.inf:
            raise BadInput(f"The drift factor is {drift}. Give a number, 0 or more.")
        ground = Ground(scene, profile)
        _check_start(ground, start)
        self._profile = profile
        self._clock = clock
        self._began = clock()
        self._epoch = f"sim-{uuid.uuid4().hex[:12]}"
        self._lock = threading.Lock()
        self._walker = Walker(ground, profile, Pose(start.x, start.y, wrap(start.yaw)), seed, drift, traits)
        self.watch(watchdog)
        self._walker.crowd = Crowd(scene, profile, start) if scene.people else None
        self._trace = array("d")
        self._record()
        self._renderer = Renderer(scene)
        self._delay_steps = round(profile.camera.delay_s / STEP_S)
        self._moments = deque([self._moment()], maxlen=self._delay_steps + 2)
        believed = believed or profile
        camera = SimulatedCamera(self._expose, profile, believed, faults, seed)
        body, lidar = _Body(self._state, self._move, self._tilt), self._sweep if profile.lidar.enabled else None
        self.robot = Robot("sim", believed, body, camera, tilt=self._tilt, lidar=lidar)
        self._seed, self._surfels = seed, cache(lambda: Surfels(scene.triangles, start.xy))

    @property
    def collisions(self) -> int:
        """Separate contacts so far that the body's own motion caused, counting each step off an edge."""
        with self._lock:
            self._advance()
            return self._walker.collisions

    @property
    def contacts(self) -> list[Collision]:
        """Each of those collisions, at the clock's time."""
        with self._lock:
            self._advance()
            return [replace(each, t=self._began + each.t) for each in self._walker.contacts]

    @property
    def bumped(self) -> int:
        """How often someone has walked into the body while it was not moving towards them."""
        with self._lock:
            self._advance()
            return self._walker.bumped

    @property
    def people(self) -> list[Stance]:
        with self._lock:
            self._advance()
            return self._stances()

    @property
    def true_pose(self) -> Pose:
        with self._lock:
            self._advance()
            return self._walker.pose

    @property
    def true_velocity(self) -> Twist:
        with self._lock:
            self._advance()
            return self._walker.velocity

    @property
    def trace(self) -> list[tuple[float, float, float, float]]:
        """The clock's time and the true x, y and yaw in the scene's frame, for the last `TRACE_KEPT_S`."""
        return self.trace_since(-math.inf)

    def trace_since(self, t: float) -> list[tuple[float, float, float, float]]:
        """The trace from its last entry at or before `t`."""
        with self._lock:
            self._advance()
            later = bisect_right(range(0, len(self._trace), 4), t, key=self._trace.__getitem__)
            values = self._trace[4 * max(later - 1, 0) :]
        return list(zip(values[0::4], values[1::4], values[2::4], values[3::4], strict=True))

    def watch(self, watched: bool) -> None:
        """Start or end the watchdog, which stops the body when commands cease."""
        hold_s = self._profile.command_hold_s
        with self._lock:
            self._watched, self._walker.hold_s = watched, min(WATCHDOG_S, hold_s) if watched else hold_s

    def rearrange(self, scene: Scene) -> None:
        """From now on the place is `scene`. The body stays where it is."""
        ground, renderer = Ground(scene, self._profile), Renderer(scene)
        with self._lock:
            self._advance()
            self._walker.stand_on(ground)
            self._walker.crowd = Crowd(scene, self._profile, self._walker.pose) if scene.people else None
            self._moments = deque([self._moment()], maxlen=self._moments.maxlen)  # The earlier people are gone.
            self._renderer, renderer = renderer, self._renderer
            self._surfels = cache(lambda: Surfels(scene.triangles, self._walker.pose.xy))
        renderer.close()

    def close(self) -> None:
        """Free the renderer. The camera gives no more frames; the truth can still be read."""
        self._renderer.close()

    def _advance(self) -> float:
        now = self._clock()
        for _ in range(int((now - self._began) / STEP_S + 1e-6) - self._walker.steps):
            self._walker.step()
            self._moments.append(self._moment())
            if self._walker.steps % TRACE_STEPS == 0:
                self._record()
        return now

    def _record(self) -> None:
        pose = self._walker.pose
        self._trace.extend((self._began + self._walker.steps * STEP_S, pose.x, pose.y, pose.yaw))
        if self._trace[-4] - self._trace[0] > TRACE_KEPT_S:
            del self._trace[:4]

    def _state(self) -> RobotState:
        with self._lock:
            now, walker = self._advance(), self._walker
            sway, odometer = walker.sensed_sway, walker.odometer
            return RobotState(
                now,
                odometer.pose,
                odometer.reading(walker.velocity),
                self._epoch,
                sway.roll_rad,
                sway.pitch_rad,
                watched=self._watched,
                posing=walker.posing,
            )

    def _move(self, velocity: Twist) -> None:
        if not math.isfinite(velocity.vx + velocity.vy + velocity.wz):
            raise ValueError(f"The body was sent {velocity}, which is not a velocity.")
        with self._lock:
            self._walker.command(self._advance() - self._began, velocity)

    def _tilt(self, pitch_rad: float) -> None:
        if not abs(pitch_rad) <= self._profile.max_tilt_rad:
            raise ValueError(f"The body was sent a pitch of {pitch_rad} rad, which is beyond its profile's limit.")
        with self._lock:
            self._walker.tilt(self._advance() - self._began, pitch_rad)

    def _stances(self) -> list[Stance]:
        people = self._walker.crowd.people if self._walker.crowd else []
        return [
            Stance(number, each.pose, 0.0 if each.heading_rad is None else each.walked_m)
            for number, each in enumerate(people)
        ]

    def _moment(self) -> Moment:
        body = self._walker
        return Moment(body.steps, body.pose, body.sway, body.odometer.pose, body.sensed_sway, self._stances())

    def _expose(self) -> Exposure:
        """The newest frame to have arrived, which shows an earlier moment."""
        with self._lock:
            now, moments = self._advance(), self._moments
            taken = moments[max(len(moments) - 1 - self._delay_steps, 0)]
            return Exposure(now - (moments[-1].step - taken.step) * STEP_S, taken, moments[0], self._renderer)

    def _sweep(self) -> Sweep:
        """All its beams are of one moment."""
        surfels = self._surfels()
        with self._lock:
            now, moment = self._advance(), self._moments[-1]
        to_scene = moment.pose.matrix() @ self._profile.lidar_to_body(moment.sway.roll_rad, moment.sway.pitch_rad)
        to_scene[2, 3] += moment.sway.lift_m
        chance = np.random.default_rng((self._seed, moment.step, 1))
        points = sweep(surfels, self._profile, moment.pose, to_scene, moment.people, chance)
        to_body = self.robot.profile.lidar_to_body(moment.sensed_sway.roll_rad, moment.sensed_sway.pitch_rad)
        return Sweep(now, moment.odometry, points @ to_body[:3, :3].T + to_body[:3, 3])


def _check_start(ground: Ground, start: Pose) -> None:
    named = f"The start {start.x:g},{start.y:g},{start.yaw:g}"
    if not math.isfinite(start.x + start.y + start.yaw):
        raise BadInput(f"{named} is not a pose. Give x and y in metres and yaw in radians.")
    footing = ground.place(start) if max(abs(start.x), abs(start.y)) <= MAX_REACH_M else None
    if footing and (footing.gap_m <= 0 or ground.encloses(start.xy, footing.floor.height_m(start.xy))):
        raise BadInput(f"{named} puts the robot inside a wall or furniture. Choose a spot on open floor.")
    if footing is None or footing.collision:
        raise BadInput(
            f"{named} is off the scene's floor. Choose a spot on open floor, or check --up-axis and --scale."
        )


@dataclass(frozen=True)
class _Body:
    _state: Callable[[], RobotState]
    _move: Callable[[Twist], None]
    _tilt: Callable[[float], None]

    def state(self) -> RobotState:
        return self._state()

    def move(self, velocity: Twist) -> None:
        self._move(velocity)

    def stop(self) -> None:
        self._move(STILL)
        self._tilt(0.0)
