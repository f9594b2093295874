"""Habitat's agent behind the robot port. The truth stays on the `HabitatSimulation`, for scoring."""

from __future__ import annotations

import math
import random
import threading
import uuid
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import STILL, Floats, Pose, Twist, wrap
from navmcp_edge.core.ports import Robot
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.records import Json
from navmcp_edge.core.sensing import DepthFrame, Image, Intrinsics, RobotState, View
from navmcp_edge.core.settings import SimSettings
from navmcp_edge.sim.body import RELEASE_M, Odometer
from navmcp_edge.sim.collision import Collision
from navmcp_edge.sim.habitat.link import ShimLink, ShimLost
from navmcp_edge.sim.robot import TRACE_KEPT_S

NAME = "habitat"
TRACE_S = 0.09
"""Just under the camera's period, so that each of its frames leaves an entry."""
DITHER_M = 1e-4
"""Perfect depth of a flat wall would not change as the agent passed it, and be taken for a frozen camera's."""
MAX_FOV_DEG = 170.0
FOV_SLACK_DEG = 2.0
"""A D435i's data sheet and its picture's shape differ by 1.5."""


class HabitatSimulation:
    """Catches up with `clock` at each command and picture, from any thread. The rest reads only memory."""

    bumped = 0
    """Its scenes have no people."""
    area_m2: float | None
    """Of the navmesh that can be reached from the start and is on its floor."""
    bounds_m2: float | None
    """Of the box around the whole navmesh, seen from above."""

    def __init__(
        self, link: ShimLink, scene: Path, sim: SimSettings, profile: RobotProfile, clock: Callable[[], float]
    ) -> None:
        self._link, self._profile, self._clock = link, profile, clock
        camera = profile.camera
        self._lenses = {
            "depth": _lens("depth", camera.depth_size, camera.depth_fov_deg),
            "colour": _lens("colour", camera.colour_size, camera.colour_fov_deg),
            "still": _lens("still", camera.still_size, camera.colour_fov_deg),
        }
        x, y, yaw = sim.start or (0.0, 0.0, 0.0)
        self.true_pose, self.area_m2, self.bounds_m2 = link.ask(
            "load",
            lambda reply: (_pose(reply), round(float(reply["area_m2"]), 2), round(float(reply["bounds_m2"]), 2)),
            world=self._world(scene),
            start=(x, y, sim.floor_z, yaw),
        )
        self.contacts: list[Collision] = []
        """Separate contacts so far with the edge of the navmesh, or of the start's floor."""
        self._since_contact_m = math.inf
        self._odometer = Odometer(random.Random(sim.seed), sim.drift)
        self._chance = np.random.default_rng(sim.seed)
        self._command, self._expires_t = STILL, -math.inf
        self._state = RobotState(clock(), Pose(), STILL, f"{NAME}-{uuid.uuid4().hex[:12]}")
        self._last_depth: tuple[Pose, Floats] | None = None
        self._trace = deque([self._sample()], maxlen=round(TRACE_KEPT_S / TRACE_S))
        self._lock = threading.Lock()
        port = _Port(lambda: self._state, self._move, self._depth, self._view)
        self.robot = Robot(NAME, profile, port, port)

    @property
    def collisions(self) -> int:
        return len(self.contacts)

    @property
    def trace(self) -> list[tuple[float, float, float, float]]:
        """The clock's time and the true x, y and yaw, z up."""
        return list(self._trace.copy())

    def trace_since(self, t: float) -> list[tuple[float, float, float, float]]:
        """The trace from its last entry at or before `t`."""
        trace = self.trace
        return trace[max(bisect_right(trace, t, key=lambda sample: sample[0]) - 1, 0) :]

    def walk_to_m(self, goal: tuple[float, float, float]) -> float | None:
        """The shortest way on the navmesh from the agent, if there is one."""
        with self._lock:
            return self._link.ask("distance", lambda reply: reply["metres"] and float(reply["metres"]), goal=goal)

    def close(self) -> None:
        """Leave the shim free for another client. The truth can still be read."""
        self._link.close()

    def _world(self, scene: Path) -> Json:
        profile, camera = self._profile, self._profile.camera
        mount = {
            "position_m": (camera.forward_m, camera.left_m, camera.height_m),
            "tilt_down_deg": camera.tilt_down_deg,
        }
        cameras = {
            name: mount | {"size": (lens.width, lens.height), "hfov_deg": math.degrees(lens.horizontal_fov_rad)}
            for name, lens in self._lenses.items()
        }
        return {"scene": str(scene), "radius_m": profile.width_m / 2, "height_m": profile.height_m, "cameras": cameras}

    def _sample(self) -> tuple[float, float, float, float]:
        return self._state.t, *self.true_pose.xy, self.true_pose.yaw

    def _advance(self) -> None:
        now, command = self._clock(), self._command
        seconds = min(now, self._expires_t) - self._state.t
        velocity = command if now < self._expires_t else STILL
        if seconds > 0 and command != STILL:
            arc = command.scaled(seconds)
            pose, blocked = self._link.ask(
                "move", lambda reply: (_pose(reply), reply["blocked"]), forward_m=arc.vx, left_m=arc.vy, turn_rad=arc.wz
            )
            step, self.true_pose = self.true_pose.relative(pose), pose
            self._odometer.add(step)
            self._since_contact_m += math.hypot(step.x, step.y)
            if blocked:
                if self._since_contact_m > RELEASE_M:
                    self.contacts.append(Collision("navmesh edge", pose.xy, t=now))
                self._since_contact_m, velocity = 0.0, Twist(step.x, step.y, step.yaw).scaled(1 / seconds)
        self._state = RobotState(now, self._odometer.pose, velocity, self._state.epoch)
        if now - self._trace[-1][0] >= TRACE_S:
            self._trace.append(self._sample())

    def _move(self, velocity: Twist) -> None:
        if not math.isfinite(velocity.vx + velocity.vy + velocity.wz):
            raise ValueError(f"The body was sent {velocity}, which is not a velocity.")
        with self._lock:
            self._advance()
            self._command, self._expires_t = velocity, self._state.t + self._profile.command_hold_s

    def _depth(self) -> DepthFrame:
        with self._lock:
            return self._expose()

    def _view(self, still: bool) -> View:
        name = "still" if still else "colour"
        lens = self._lenses[name]

        def read(reply: Json) -> Image:
            return np.frombuffer(reply[name], np.uint8).reshape(lens.height, lens.width, 3).copy()

        with self._lock:
            depth = self._expose()
            return View(self._link.ask("look", read, cameras=[name]), lens, depth.to_body, depth)

    def _expose(self) -> DepthFrame:
        self._advance()
        lens = self._lenses["depth"]

        def read(reply: Json) -> Floats:
            true_m = np.frombuffer(reply["depth"], "<f4").reshape(lens.height, lens.width)
            dithered_m = true_m + np.float32(self._chance.uniform(-DITHER_M, DITHER_M))
            return np.where(true_m >= self._profile.camera.min_range_m, dithered_m, np.float32(0))

        if self._last_depth is None or self._last_depth[0] != self.true_pose:  # Much of a mission is spent standing.
            self._last_depth = self.true_pose, self._link.ask("look", read, cameras=["depth"])
        state = self._state
        return DepthFrame(state.t, state.pose, self._last_depth[1].copy(), lens, self._profile.camera_to_body())


def _lens(name: str, size: tuple[int, int], fov_deg: tuple[float, float]) -> Intrinsics:
    if fov_deg[0] > MAX_FOV_DEG:
        raise BadInput(f"A Habitat camera cannot be {fov_deg[0]:g} degrees wide. The most is {MAX_FOV_DEG:g}.")
    focal = size[0] / 2 / math.tan(math.radians(fov_deg[0]) / 2)
    high_deg = 2 * math.degrees(math.atan(size[1] / 2 / focal))
    if abs(high_deg - fov_deg[1]) > FOV_SLACK_DEG:  # The guard goes by the profile for what is in view.
        raise BadInput(
            f"Habitat's pixels are square, so robot.camera.{name}_size makes a view {high_deg:.0f} degrees high, "
            f"not {fov_deg[1]:g}. Change the size or the field of view."
        )
    return Intrinsics(*size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)


def _pose(reply: Json) -> Pose:
    x, y, yaw = reply["pose"]
    if not math.isfinite(x + y + yaw):
        raise ValueError("a pose that is not numbers")
    return Pose(x, y, wrap(yaw))


@dataclass(frozen=True)
class _Port:
    _state: Callable[[], RobotState]
    _move: Callable[[Twist], None]
    _depth: Callable[[], DepthFrame]
    _view: Callable[[bool], View]

    def state(self) -> RobotState:
        return self._state()

    def move(self, velocity: Twist) -> None:
        self._move(velocity)

    def stop(self) -> None:
        with suppress(ShimLost):  # A lost shim has nothing to stop.
            self._move(STILL)

    def depth(self) -> DepthFrame:
        return self._depth()

    def view(self, *, still: bool = False) -> View:
        return self._view(still)
