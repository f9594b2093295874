"""A Unitree Go2 behind the body port."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.events import Event
from navmcp_edge.core.geometry import STILL, Twist
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import RobotState
from navmcp_edge.core.settings.hardware import Go2Settings
from navmcp_edge.robot.commands import Commands
from navmcp_edge.robot.health import Health
from navmcp_edge.robot.odometry import Odometry
from navmcp_edge.robot.pose_mode import PoseMode
from navmcp_edge.robot.remote import Remote
from navmcp_edge.robot.reports import Handset, Motion, Posture, Vitals
from navmcp_edge.robot.sport import NO_REPLY, OK, UNSUPPORTED, Request, SportLink
from navmcp_edge.robot.watchdog import Watchdog

FRESH_S = 0.5
"""Ten reports."""
ANSWER_S = 3.0
"""For DDS to find the robot, and the robot to answer."""
RISING_S = 8.0
"""For one change of posture. Assumed, and generous."""
API_MAJOR = "1"
NO_SERVICE = (
    "The robot's sport service does not answer. Check that the robot is an EDU model, is on and cabled (Wi-Fi will "
    "not do), and that its motion service (mcf or sport_mode) is on in Unitree's app."
)

_POLL_S = 0.02
_RISE: dict[Posture, Request] = {"lying": "StandUp", "sitting": "RiseSit"}
_REFUSALS: dict[Event, str] = {
    "remote_takeover": "The remote is in use. Let go of its sticks and keys, then arm again.",
    "state_lost": NO_SERVICE,
    "fall": "The robot has fallen. Set it upright, by hand or with the remote, then arm again.",
    "stuck_in_pose": "The robot will not leave pose mode. Press Start on the remote, or restart it, then arm again.",
    "overheating": "A motor is too hot. Lay the robot down to cool, then arm again.",
    "battery_critical": "The battery is nearly empty. Change or charge it, then arm again.",
}


class Go2:
    """`state`, `move`, `tilt` and `stop` touch only memory. It sends no motion until `prepare` has succeeded."""

    def __init__(
        self,
        link: SportLink,
        profile: RobotProfile,
        settings: Go2Settings,
        clock: Callable[[], float],
        watchdog: Watchdog | None = None,
    ) -> None:
        self._link, self._clock, self._watchdog = link, clock, watchdog
        self._lock = threading.RLock()
        self._preparing = threading.Lock()
        self._remote, self._health, self._odometry = (
            Remote(),
            Health(settings, profile),
            Odometry(settings.state_lost_s),
        )
        self._pose_mode = PoseMode(link, self._posture)
        self._commands = Commands(link, profile, clock, self._pose_mode, watchdog.tell if watchdog else lambda _: None)
        self._stops = 0

    def state(self) -> RobotState | None:
        with self._lock:
            state, vitals = self._odometry.newest, self._health.vitals
            if state is None:
                return None
            return replace(
                state,
                battery_percent=vitals.battery_percent if vitals else None,
                events=self._events(),
                watched=self._watchdog is not None and self._watchdog.alive(),
                posing=self._pose_mode.ours and self._posture() != "ready",
            )

    def state_at(self, t: float) -> RobotState | None:
        with self._lock:
            return self._odometry.at(t)

    def at_rest(self) -> bool:
        """Whether no velocity of ours is in force."""
        return self._commands.in_force() == STILL

    def move(self, velocity: Twist) -> None:
        self._commands.move(velocity)

    def tilt(self, pitch_rad: float) -> None:
        self._commands.tilt(pitch_rad)

    def stop(self) -> None:
        """Also cuts `prepare` short. While a person has the robot, nothing is sent."""
        with self._lock:
            self._stops += 1
            if not self._remote.taken_over:
                self._commands.stop()

    def check(self) -> RobotState:
        """A fresh report from a service that we can talk to. Moves nothing."""
        return self._check(lambda: None)

    def prepare(self, also_needed: Callable[[], str | None] = lambda: None) -> None:
        """Stand ready to walk. `also_needed` names anything else that is missing, which gets a while to appear."""
        with self._lock:
            stops = self._stops
            self._remote.hand_back()
            self._health.forgive()
            self._pose_mode.stuck = False

        def unless_stopped() -> None:
            if self._stops != stops:
                raise NavmcpError("The robot was stopped while it was getting ready. Arm it again.")

        def unless_unfit() -> None:
            with self._lock:
                unless_stopped()
                events = self._events()
            for event in (event for event in _REFUSALS if event in events):
                raise NavmcpError(_REFUSALS[event])

        with self._preparing:
            self._check(unless_stopped)
            if not _until(lambda: also_needed() is None, RISING_S, unless_unfit):
                raise NavmcpError(also_needed())
            if not _until(lambda: self._posture() != "busy", RISING_S, unless_unfit):
                raise NavmcpError("The robot is in a trick or a special gait. Stand it normally, then arm again.")
            _until(lambda: not self._pose_mode.ours, RISING_S, unless_unfit)
            if self._posture() == "posing":
                self._pose_mode.leave(lambda: self._stops == stops and not self._remote.taken_over)
            if rise := _RISE.get(self._posture()):
                self._change((rise, "RecoveryStand"), lambda: self._posture() in ("standing", "ready"), unless_unfit)
            # Even if it seems ready: after standing up, it ignores velocities until it gets this.
            self._change(("BalanceStand",), lambda: "not_standing" not in self._events(), unless_unfit)
            with self._lock:
                unless_unfit()
                self._commands.permit()

    def lie_down(self) -> None:
        """Only a body that stands upright, and that no person has taken."""

        def unless_taken() -> None:
            if self._remote.taken_over or "fall" in self._events():
                raise NavmcpError("The robot was not laid down: it has fallen, or a person has the remote.")

        with self._preparing:
            unless_taken()
            self._commands.let_go()
            self._change(("StandDown",), lambda: self._posture() == "lying", unless_taken)

    def close(self) -> None:
        with self._lock:
            self._stops += 1
        self._commands.close()

    def on_motion(self, motion: Motion) -> None:
        with self._lock:
            now = self._clock()
            displaced = self._health.hear_motion(now, motion, self._commands.in_force())
            self._odometry.add(now, motion, displaced=displaced)

    def on_vitals(self, vitals: Vitals) -> None:
        with self._lock:
            self._health.hear_vitals(self._clock(), vitals)
            self._hear_remote("vitals", vitals.handset)

    def on_handset(self, handset: Handset) -> None:
        with self._lock:
            self._hear_remote("handset", handset)

    def _hear_remote(self, source: str, handset: Handset) -> None:
        self._remote.hear(self._clock(), source, handset)
        if self._remote.touched:
            self._commands.let_go()

    def _events(self) -> frozenset[Event]:
        with self._lock:
            now = self._clock()
            events = self._health.events(now, posed=self._pose_mode.ours)
            if self._pose_mode.stuck:
                events.add("stuck_in_pose")
            if self._remote.taken_over:
                events.add("remote_takeover")
            if self._remote.asks_to_arm(now):
                events.add("remote_arm")
            return frozenset(events)

    def _posture(self) -> Posture:
        return motion.posture if (motion := self._health.motion) else "busy"

    def _check(self, go_on: Callable[[], None]) -> RobotState:
        version: str | None = None

        def answers() -> bool:
            nonlocal version
            version = self._link.version()
            return version is not None

        if not _until(answers, ANSWER_S, go_on):
            raise NavmcpError(NO_SERVICE)
        if version and version.partition(".")[0] != API_MAJOR:
            raise NavmcpError(
                f"The robot's sport API is version {version!r}, not {API_MAJOR}.x. Use a navmcp-edge made for it."
            )
        fresh = _until(lambda: self._health.age_s(self._clock()) <= FRESH_S, ANSWER_S, go_on)
        if not fresh or (state := self.state()) is None:
            raise NavmcpError(NO_SERVICE)
        return state

    def _change(self, requests: tuple[Request, ...], done: Callable[[], bool], go_on: Callable[[], None]) -> None:
        """Try each request until `done`. Some firmware accepts one, such as `StandUp`, and does nothing."""
        for request in requests:
            go_on()
            code = self._link.request(request)
            if code == UNSUPPORTED:
                raise NavmcpError(f"This firmware lacks {request}. Use the remote instead, then arm again.")
            if code not in (OK, NO_REPLY):
                raise NavmcpError(f"{request} failed with code {code}. Use the remote instead, then arm again.")
            if _until(partial(self._confirmed, self._clock(), done), RISING_S, go_on):
                return
        raise NavmcpError(f"The robot did not obey {' or '.join(requests)}. Check that it is on the floor.")

    def _confirmed(self, asked_t: float, done: Callable[[], bool]) -> bool:
        state = self.state()
        return state is not None and state.t > asked_t and done()


def _until(done: Callable[[], bool], wait_s: float, go_on: Callable[[], None]) -> bool:
    """`go_on` raises to end the wait."""
    deadline = time.monotonic() + wait_s
    while True:
        go_on()
        if done():
            return True
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_S)
