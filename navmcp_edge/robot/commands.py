"""Sends velocities, tilts and stops. Whoever posts one never waits for the SDK."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable

from navmcp_edge.core.geometry import STILL, Twist
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.robot.pose_mode import PoseMode
from navmcp_edge.robot.sport import NO_REPLY, NOT_SENT, SportLink

log = logging.getLogger(__name__)

STOP_TRIES = 3
CLOSE_S = 1.5
"""Long enough for every try."""


def bounded(velocity: Twist, profile: RobotProfile) -> Twist:
    """Plain floats within the profile's limits, since the SDK checks nothing. All three shrink alike: same path."""
    vx, vy, wz = float(velocity.vx), float(velocity.vy), float(velocity.wz)
    if not math.isfinite(vx + vy + wz):
        raise ValueError(f"The body was sent {velocity}, which is not a velocity.")
    limits = (
        (vx, profile.max_speed_mps if vx > 0 else profile.max_reverse_mps),
        (vy, profile.max_sideways_mps),
        (wz, profile.max_turn_radps),
    )
    return Twist(vx, vy, wz).scaled(min((most / abs(value) for value, most in limits if abs(value) > most), default=1))


class Commands:
    """A stop goes by two threads, as a zero Move and as StopMove, so one blocked call cannot hold it up.

    The zero Move also follows any Move that was already on its way, which StopMove alone might overtake.
    """

    def __init__(
        self,
        link: SportLink,
        profile: RobotProfile,
        clock: Callable[[], float],
        pose_mode: PoseMode,
        tell_watchdog: Callable[[bool], None],
    ) -> None:
        self._link, self._profile, self._clock = link, profile, clock
        self._pose_mode, self._tell_watchdog = pose_mode, tell_watchdog
        self._changed = threading.Condition()
        self._permitted = self._closing = self._let_go = False
        self._next: Twist | float | None = None
        """A velocity, or a pitch."""
        self._stop_due, self._tries = False, 0
        self._sent, self._sent_t = STILL, -math.inf
        self._in_flight = False
        self._threads = [
            threading.Thread(target=work, name=name, daemon=True)
            for name, work in (("go2-move", self._send_moves), ("go2-stop", self._send_stops))
        ]
        for thread in self._threads:
            thread.start()

    def in_force(self) -> Twist:
        """What the body is still holding of ours."""
        return self._sent if self._clock() - self._sent_t <= self._profile.command_hold_s else STILL

    def permit(self) -> None:
        with self._changed:
            self._permitted, self._let_go = not self._closing, False

    def move(self, velocity: Twist) -> None:
        """Replaces any that has not gone yet. Ignored unless permitted."""
        try:
            velocity = bounded(velocity, self._profile)
        except ValueError:
            self.stop()
            raise
        with self._changed:
            if self._permitted:
                self._next, self._tries = velocity, 0
                self._changed.notify_all()

    def tilt(self, pitch_rad: float) -> None:
        """Ignored unless permitted and at rest. A pitch of zero, a Move or a stop ends pose mode, level."""
        if not abs(pitch_rad) <= self._profile.max_tilt_rad:
            self.stop()
            raise ValueError(f"The body was sent a pitch of {pitch_rad} rad, which is beyond its profile's limit.")
        with self._changed:
            if self._permitted and not isinstance(self._next, Twist) and self.in_force() == STILL:
                self._next = float(pitch_rad)
                self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._next = STILL if self._permitted else None
            self._stop_due, self._tries = True, STOP_TRIES
            self._changed.notify_all()

    def let_go(self) -> None:
        """A person has the robot. Cancel any velocity or tilt of ours with one StopMove, and send nothing more."""
        with self._changed:
            self._permitted, self._next, self._tries, self._let_go = False, None, 0, True
            self._stop_due = self._sent != STILL or self._pose_mode.ours
            if self._stop_due:
                self._changed.notify_all()

    def close(self) -> None:
        """Stop the body if it is ours, and wait a bounded time for that to go out."""
        with self._changed:
            if self._permitted:
                self.stop()
            self._permitted, self._closing = False, True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join(CLOSE_S)

    def _send_moves(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._next is not None or self._closing)
                command, self._next = self._next, None
                if command is None:
                    return
                if isinstance(command, Twist) and self._pose_mode.ours:
                    # A velocity would be stale by the time that the body could obey it.
                    self._next = STILL if command == STILL else None
                    command = 0.0
                if isinstance(command, Twist):
                    self._sent, self._sent_t = command, self._clock()
                self._in_flight = True
            try:
                if isinstance(command, Twist):
                    self._move(command)
                else:
                    self._tilt(command)
            except Exception:  # This thread must outlive it: the next thing to send may be the stop.
                log.exception("The SDK failed to send a command.")
            with self._changed:
                self._in_flight = False
                self._changed.notify_all()

    def _move(self, velocity: Twist) -> None:
        if velocity != STILL:
            self._tell_watchdog(True)
        self._link.move(velocity)
        if velocity == STILL:
            self._tell_watchdog(False)

    def _tilt(self, pitch_rad: float) -> None:
        if pitch_rad and not self._pose_mode.ours:
            self._pose_mode.enter()  # The pitch is stale by then, and the next tick brings another.
        elif self._pose_mode.ours:
            self._link.tilt(pitch_rad)
            if not pitch_rad:
                self._pose_mode.leave(lambda: not self._let_go)

    def _send_stops(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stop_due or self._closing)
                if not self._stop_due:
                    return
                # No zero Move will follow, so wait for the last Move, or this stop could overtake it.
                if not self._permitted:
                    self._changed.wait_for(lambda: not self._in_flight, 0.02)
                    self._sent, self._pose_mode.ours = STILL, False
                    self._tell_watchdog(False)
                self._stop_due, self._tries = False, self._tries - 1
            if not self._stopped():
                with self._changed:
                    self._stop_due |= self._tries > 0

    def _stopped(self) -> bool:
        try:
            return self._link.request("StopMove") not in (NOT_SENT, NO_REPLY)
        except Exception:
            log.exception("The SDK failed to send a stop.")
            return False
