"""Tilting the standing body to look up or down, and knowing when it is level again."""

from __future__ import annotations

import math

import numpy as np

from navmcp_edge.core.clearance import MARGIN_M
from navmcp_edge.core.geometry import Floats, Mask, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.scan import Scan
from navmcp_edge.core.sensing import RobotState

# These figures are assumed: none has been measured on a robot.
RATE_RADPS = 0.8
LONGEST_S = 20.0
"""A lean loads two legs more than the others, and their motors warm up."""
LEVEL_RAD = 0.04
_STEADY_S, _STEADY_RAD = 0.15, 0.012
_RESTING_MPS, _RESTING_RADPS = 0.04, 0.08
_REACHED = 0.7
"""Of the angle asked for. A loaded body may fall short, and pictures carry the angle that was measured."""
_POSE_MODE_S = 0.8
"""The longest wait for the mode in which the body tilts, which is reported to take 0.5 s."""
_OBEYS_S = 1.0
"""A body that has stood this long at the full command and not leant, cannot."""
_NEAR_M, _GRAIN_M = 1.5, 0.03


class Lean:
    """Is told the time and the body's reports, and says what pitch to command. Positive is nose down."""

    def __init__(self, profile: RobotProfile) -> None:
        self._profile = profile
        self.wanted_rad = 0.0
        self.command_rad: float | None = None
        """None while the body is known to be level. Until it is again, no velocity may be sent."""
        self.settled = False
        """Whether the body stands steady at the wanted pitch."""
        self.level_since_t = -math.inf
        self.sign: int = profile.tilt_sign
        """Multiplies the command. It changes if the body leans the other way."""
        self.able = True
        """Until the body has ignored a whole command."""
        self.overhangs = Overhangs(profile)
        self._leant = False
        self._stood_rad = self._steady_rad = 0.0
        self._began_t = self._steady_t = -math.inf

    def ask(self, pitch_rad: float) -> None:
        most_rad = self._profile.max_tilt_rad * self.able
        self.wanted_rad = min(max(pitch_rad, -most_rad), most_rad) if math.isfinite(pitch_rad) else 0.0
        self.settled = False

    def abandon(self) -> None:
        """The body has been told to stop, which levels it."""
        self.ask(0.0)
        if self.command_rad:
            self.command_rad = 0.0

    def tick(self, now: float, elapsed_s: float, state: RobotState, *, walking: bool) -> None:
        moving = walking or state.velocity.speed > _RESTING_MPS or abs(state.velocity.wz) > _RESTING_RADPS
        if moving or self.command_rad not in (None, self.wanted_rad):
            self._steady_t = now + self._profile.command_delay_s
        if not abs(state.pitch_rad - self._steady_rad) <= _STEADY_RAD:
            self._steady_rad, self._steady_t = state.pitch_rad, max(self._steady_t, now)
        steady = now - self._steady_t >= _STEADY_S

        if self.command_rad is None:
            if steady and self.wanted_rad:
                self._begin(now, state)
            self.settled = steady and not self.wanted_rad
            return
        if now - self._began_t > LONGEST_S:
            self.wanted_rad = 0.0
        if state.posing or not self.command_rad or now - self._began_t > _POSE_MODE_S:
            step_rad = RATE_RADPS * elapsed_s
            self.command_rad = min(max(self.wanted_rad, self.command_rad - step_rad), self.command_rad + step_rad)
        leant_rad = state.pitch_rad - self._stood_rad
        self._learn(now, self.command_rad, leant_rad)
        self.settled = steady and self.wanted_rad != 0 and leant_rad / self.wanted_rad >= _REACHED
        level = min(abs(leant_rad), abs(state.pitch_rad)) < LEVEL_RAD and not state.posing
        if steady and level and not self.wanted_rad:
            self.command_rad, self.level_since_t = None, now

    def _learn(self, now: float, command_rad: float, leant_rad: float) -> None:
        """Learn from the first tilt whether this body obeys tilt commands, and with which sign."""
        if self._leant or abs(command_rad) < 2 * LEVEL_RAD:
            return
        if abs(leant_rad) > LEVEL_RAD:
            self._leant = True
            if leant_rad * command_rad < 0:
                self.sign, self.command_rad = -self.sign, -command_rad
        elif command_rad == self.wanted_rad and now - self._steady_t > _OBEYS_S:
            self.able, self.wanted_rad = False, 0.0

    def _begin(self, now: float, state: RobotState) -> None:
        if self.overhangs.bar(state.pose, self.wanted_rad):
            self.wanted_rad = 0.0
        else:
            self.command_rad, self._stood_rad, self._began_t = 0.0, state.pitch_rad, now


class Overhangs:
    """Things nearby that the robot can walk under, but might touch with one end raised."""

    def __init__(self, profile: RobotProfile) -> None:
        self._profile = profile
        self._points: Floats = np.empty((0, 3))

    def see(self, scan: Scan) -> None:
        """What is in view is replaced, so that someone who has walked on is forgotten."""
        low = scan.overhead[scan.overhead[:, 2] < self._top_m(self._profile.max_tilt_rad)]
        points = np.concatenate([self._points[~self._in_view(scan)], low])
        points = points[np.linalg.norm(points[:, :2] - scan.pose.xy, axis=1) < _NEAR_M]
        self._points = points[np.unique(np.round(points / _GRAIN_M) @ (1e8, 1e3, 1), return_index=True)[1]]

    def bar(self, pose: Pose, pitch_rad: float) -> bool:
        local = (self._points[:, :2] - pose.xy) @ pose.matrix()[:2, :2]
        over = (np.abs(local) < np.array([self._profile.length_m, self._profile.width_m]) / 2 + MARGIN_M / 2).all(1)
        return bool((over & (self._points[:, 2] < self._top_m(pitch_rad))).any())

    def _top_m(self, pitch_rad: float) -> float:
        return self._profile.height_m + self._profile.length_m / 2 * math.sin(abs(pitch_rad)) + MARGIN_M

    def _in_view(self, scan: Scan) -> Mask:
        camera = self._profile.camera
        to_optical = np.linalg.inv(scan.pose.matrix() @ self._profile.camera_to_body())
        optical = self._points @ to_optical[:3, :3].T + to_optical[:3, 3]
        # Only the middle of the view counts, since the gait rocks it.
        slopes = 0.8 * np.tan(np.radians(camera.depth_fov_deg) / 2)
        shown: Mask = (optical[:, 2] > 2 * camera.min_range_m) & (abs(optical[:, :2]) < optical[:, 2:] * slopes).all(1)
        return shown
