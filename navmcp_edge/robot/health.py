"""Turns the body's reports into named events. It is told the time, and does no I/O."""

from __future__ import annotations

import math

from navmcp_edge.core.events import Event
from navmcp_edge.core.geometry import Pose, Twist, wrap
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.settings.hardware import Go2Settings
from navmcp_edge.robot.reports import Motion, Vitals

FALLEN_RAD = 0.8
"""Just past the 0.75 rad that the body can lean on purpose."""

# The figures below are assumed: none has been measured on a robot.
COOLED_C = 10.0
RECHARGED_PERCENT = 5.0
"""The reading sags under load and recovers at rest, which must not clear the event."""
STALLED_S = 3.0
"""Of commands that should take effect: fast enough, and not counting the shortest pulse at the start of each."""
PROGRESS_M, PROGRESS_RAD = 0.05, 0.1
LIFTED_SHARE, LIFTED_S = 0.4, 0.5
"""Standing with less than this share of the usual load on its feet, for this long, it is in someone's arms."""
HANDLED_RAD = 0.25
"""Lying down, it turns or leans this far only if someone moves it."""
_LONGEST_STEP_S = 0.25


class Health:
    def __init__(self, settings: Go2Settings, profile: RobotProfile) -> None:
        self._settings, self._profile = settings, profile
        self._pulse_s = 0.0
        self.motion: Motion | None = None
        self.vitals: Vitals | None = None
        self._motion_t = self._vitals_t = -math.inf
        self._held: set[Event] = set()
        self._stalled_s, self._stalled_at = 0.0, Pose()
        self._usual_load = self._light_s = 0.0
        self._lay: Motion | None = None
        self._off_its_feet = False

    def hear_motion(self, now: float, motion: Motion, command: Twist) -> bool:
        """`command` is the one in force. Returns whether the body has just been put somewhere its legs did not go."""
        if motion == self.motion:
            return False
        elapsed_s = min(now - self._motion_t, _LONGEST_STEP_S)
        self.motion, self._motion_t = motion, now
        if _tipped(motion):
            self._held.add("fall")
        self._watch_progress(motion.pose, command, elapsed_s)
        self._watch_load(motion, elapsed_s)
        # The epoch changes when a fall or a lift ends, so that the stop at its start is reported as that fall or lift.
        was_off, self._off_its_feet = self._off_its_feet, _tipped(motion) or self._light_s >= LIFTED_S
        return self._handled(motion) or (was_off and not self._off_its_feet)

    def hear_vitals(self, now: float, vitals: Vitals) -> None:
        self.vitals, self._vitals_t = vitals, now
        limits = self._settings
        self._hold("overheating", vitals.hottest_motor_c - limits.motor_limit_c, COOLED_C)
        self._hold("battery_low", limits.battery_low_percent - vitals.battery_percent, RECHARGED_PERCENT)
        self._hold("battery_critical", limits.battery_critical_percent - vitals.battery_percent, RECHARGED_PERCENT)

    def age_s(self, now: float) -> float:
        """Of the older of the two kinds of report."""
        return now - min(self._motion_t, self._vitals_t)

    def events(self, now: float, *, posed: bool) -> set[Event]:
        """`posed` says that we have asked for pose mode, into and out of which the body passes through others."""
        events = set(self._held)
        if self.age_s(now) > self._settings.state_lost_s:
            events.add("state_lost")
        standing = ("ready", "posing", "standing", "busy") if posed else ("ready",)
        if self.motion and (self.motion.posture not in standing or self._light_s >= LIFTED_S):
            events.add("not_standing")
        return events

    def forgive(self) -> None:
        """On arming: clear a stall, and a fall if the body is upright again."""
        self._held.discard("not_moving")
        self._stalled_s = 0.0
        if self.motion and not _tipped(self.motion):
            self._held.discard("fall")

    def _hold(self, event: Event, excess: float, margin: float) -> None:
        if excess >= 0:
            self._held.add(event)
        elif excess <= -margin:
            self._held.discard(event)

    def _watch_progress(self, pose: Pose, command: Twist, elapsed_s: float) -> None:
        step, profile = self._stalled_at.relative(pose), self._profile
        walks, turns = command.speed >= profile.least_speed_mps, abs(command.wz) >= profile.least_turn_radps
        self._pulse_s = self._pulse_s + elapsed_s if (walks and command.speed) or (turns and command.wz) else 0.0
        if math.hypot(step.x, step.y) > PROGRESS_M or abs(step.yaw) > PROGRESS_RAD:
            self._stalled_s, self._stalled_at = 0.0, pose
        elif self._pulse_s > profile.shortest_pulse_s:
            self._stalled_s += elapsed_s
        if self._stalled_s >= STALLED_S:
            self._held.add("not_moving")

    def _watch_load(self, motion: Motion, elapsed_s: float) -> None:
        """Relative to what it has seen, so feet that always report zero never seem lifted."""
        load = motion.foot_load or (self.vitals.foot_load if self.vitals else 0.0)
        if motion.posture not in ("ready", "posing", "standing"):
            self._usual_load = self._light_s = 0.0
        elif load < LIFTED_SHARE * self._usual_load:
            self._light_s += elapsed_s
        else:
            self._light_s = 0.0
            self._usual_load = max(0.0, self._usual_load + 0.05 * (load - self._usual_load))

    def _handled(self, motion: Motion) -> bool:
        if motion.posture != "lying" or _tipped(motion):
            self._lay = None
            return False
        lay = self._lay or motion
        changes = motion.pose.yaw - lay.pose.yaw, motion.roll_rad - lay.roll_rad, motion.pitch_rad - lay.pitch_rad
        handled = max(abs(wrap(change)) for change in changes) > HANDLED_RAD
        self._lay = motion if handled else lay
        return handled


def _tipped(motion: Motion) -> bool:
    return max(abs(motion.roll_rad), abs(motion.pitch_rad)) > FALLEN_RAD
