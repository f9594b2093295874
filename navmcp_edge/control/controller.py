"""Follower, smoother and guard in a row, and the faults that stop the robot whatever they say."""

from __future__ import annotations

import math
from dataclasses import replace

from navmcp_edge.control.costmap import LocalCostmap
from navmcp_edge.control.flanks import Flanks
from navmcp_edge.control.follower import effort, follow, resting_pose
from navmcp_edge.control.guard import Verdict, limit
from navmcp_edge.control.lean import Lean, Overhangs
from navmcp_edge.control.mount import MountCheck
from navmcp_edge.control.pedestrians import PedestrianYield
from navmcp_edge.control.smoother import smooth
from navmcp_edge.control.snags import Snags
from navmcp_edge.control.specks import SpeckFilter
from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.core.marks import Fence, KeepOutLine
from navmcp_edge.core.motion import KEEP_OUT, Situation, Waypoints
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.recorded_events import Guarded, Ticked
from navmcp_edge.core.scan import LidarScan, Scan
from navmcp_edge.core.sensing import RobotState

TICK_S = 0.02
POSE_AGE_S = 0.25
"""A dozen of the body's reports."""
DEPTH_AGE_S = 0.5
"""A frame's way through the lanes, and three more that went missing."""
WAYPOINT_AGE_S = 1.0
"""Ten steps of the executor."""
MAX_WAYPOINTS = 256
"""Each tick reads them all."""
MAX_WAYPOINT_M = 100.0
HELD_BELOW = 0.25
"""The robot counts as held when the guard leaves less than this share of the wanted velocity."""
_JITTER_M = 0.01
"""A standing robot's odometry trembles. Adding that up would expire what the guard knows by time."""

DISARMED = "disarmed"
ODOMETRY_RESET = "odometry_reset"
STALE_POSE = "stale_pose"
STALE_DEPTH = "stale_depth"
STALE_WAYPOINTS = "stale_waypoints"
BAD_WAYPOINTS = "bad_waypoints"
TILTED = "tilted"
GIVING_WAY = "giving_way"


class Controller:
    """Is told the time and what was sensed, and says what to command. Comes up disarmed."""

    def __init__(self, profile: RobotProfile) -> None:
        self._profile = profile
        self.disarmed: str | None = DISARMED
        """Why it is not armed, if it is not."""
        self.state: RobotState | None = None
        self.lean = Lean(profile)
        self.walked_m = 0.0
        self.held_s = 0.0
        self._held: str | None = DISARMED
        self._costmap: LocalCostmap | None = None
        self._lines: tuple[KeepOutLine, ...] = ()
        self.confined = False
        """Whether it may only turn on the spot, since there are keep-out lines and it does not know where."""
        self.pedestrians, self._flanks = PedestrianYield(), Flanks(profile)
        self._specks = SpeckFilter()
        self._snags = Snags(profile)
        self.mount = MountCheck()
        self._age_m = 0.0
        self._counted = Pose()
        self._vouched = False
        self._waypoints: Waypoints | None = None
        self._command = self._wanted = STILL
        self._slowed: str | None = None
        self._epoch_t = self._down_t = self._depth_t = self._tick_t = -math.inf

    def arm(self) -> None:
        if self.disarmed:
            self.disarmed, self._held, self._waypoints, self._vouched = None, None, None, False

    def disarm(self, reason: str) -> None:
        self.disarmed = self._held = reason or DISARMED
        self._waypoints, self._command = None, STILL
        self.lean.abandon()

    def follow(self, waypoints: Waypoints | None) -> None:
        self._waypoints = waypoints if waypoints and waypoints.poses else None
        if self._waypoints:
            self.lean.ask(0.0)

    def tilt(self, pitch_rad: float) -> None:
        """Come to rest, and then pitch the body, until asked for another pitch or to walk."""
        self._waypoints = None
        self.lean.ask(0.0 if self.disarmed else pitch_rad)

    def keep_out(self, epoch: str | None, lines: tuple[KeepOutLine, ...]) -> None:
        """Replace the keep-out lines, unless these are in another odometry frame, where they would be elsewhere."""
        if self.state is not None and self.state.epoch == epoch:
            self._lines = lines

    def fences(self) -> tuple[Fence, ...]:
        return tuple(line.fence(self.walked_m) for line in self._lines)

    def report(self, state: RobotState | None) -> None:
        """Take the body's newest report. One that is not numbers is no report, so the pose soon goes stale."""
        if state is None or not _is_finite(state.pose, state.t, state.velocity.speed, state.velocity.wz):
            return
        last, self.state = self.state, state
        if "not_standing" in state.events:
            self._down_t = state.t + POSE_AGE_S
        if last is None or last.epoch != state.epoch:
            self._costmap, self._counted = LocalCostmap(self._profile, state.pose), state.pose
            if last is not None:
                self._epoch_t, self._depth_t, self._lines = state.t, -math.inf, ()
                self.lean.overhangs, self.pedestrians = Overhangs(self._profile), PedestrianYield()
                self._snags, self._flanks = Snags(self._profile), Flanks(self._profile)
                self.disarm(ODOMETRY_RESET)
            return
        step = self._counted.relative(state.pose)
        if math.hypot(step.x, step.y) >= _JITTER_M:
            self._counted = state.pose
            self.walked_m += math.hypot(step.x, step.y)
            # Backing up does not age the costmap, or the way out of a tight spot would expire first.
            self._age_m += math.hypot(max(step.x, 0), step.y)

    def see(self, scan: Scan) -> bool:
        """Take a scan, unless it is no newer than the last, from another odometry frame, or nowhere.

        Nor is one taken from a tilted body, whose rays pass over low things and would seem to clear them, or from one
        that is not standing, to which the floor would seem raised.
        """
        if self._costmap is None or scan.t <= self._depth_t or not self._is_usable(scan):
            return False
        self.lean.overhangs.see(scan)
        self.mount.see(scan, self.state.pitch_rad if self.state else 0.0)
        self.pedestrians.see(scan, self._costmap.by_camera)
        self._flanks.expire(scan.t)
        self._costmap.block(self._flanks.points, self._age_m)
        self._costmap.doubt(self.pedestrians.traces(scan.t))
        self._costmap.see(self._specks.confirmed(scan), self._age_m)
        self._depth_t = scan.t
        return True

    def see_lidar(self, scan: LidarScan) -> bool:
        """Take a lidar scan, if it is usable. It never replaces stale depth, and the robot can walk without it."""
        if self._costmap is None or not self._is_usable(scan):
            return False
        if self._flanks.see(scan, self._costmap.by_camera):
            self.pedestrians.give_way(scan.t)
        self._costmap.block(self._flanks.points, self._age_m)
        return True

    def _is_usable(self, scan: Scan | LidarScan) -> bool:
        level = scan.t > max(self._epoch_t, self._down_t, self.lean.level_since_t) and self.lean.command_rad is None
        return level and _is_finite(scan.pose, scan.t)

    def situation(self, now: float) -> Situation | None:
        if self.state is None or self._costmap is None:
            return None
        nearby = replace(self._costmap.clearance, fences=self.fences() + self._snags.fences(now))
        about = self.pedestrians.about(now)
        return Situation(now, self.state.pose, self.state.velocity, self._held, nearby, about, self.lean.able)

    def tick(self, now: float) -> Twist:
        elapsed_s, self._tick_t = min(now - self._tick_t, 2 * TICK_S), now
        last, self._wanted, self._slowed = self._wanted, STILL, None
        self._command, self._held = self._decide(now, elapsed_s, last)
        if self._held and self._waypoints and not self.disarmed:
            self.held_s += elapsed_s
        return self._command

    def account(self) -> Ticked:
        """What the latest tick asked for and allowed, for a recording."""
        reason = self._held or self._slowed or ""
        guard = Guarded(not self.disarmed, self._wanted, self._command, reason, self._held is not None)
        return Ticked(self.state, self.walked_m, guard)

    def _decide(self, now: float, elapsed_s: float, last_wanted: Twist) -> tuple[Twist, str | None]:
        state, costmap, waypoints, profile = self.state, self._costmap, self._waypoints, self._profile
        if self.disarmed:
            return STILL, self.disarmed
        if state is None or costmap is None or abs(now - state.t) > POSE_AGE_S:
            self.lean.abandon()
            return STILL, STALE_POSE
        self.lean.tick(now, elapsed_s, state, walking=self._command != STILL)
        if self.lean.command_rad is not None:
            return STILL, TILTED
        if not self._vouched:
            costmap.vouch(state.pose, self._age_m)
            self._vouched = True
        if abs(now - self._depth_t) > DEPTH_AGE_S:
            return STILL, STALE_DEPTH
        if waypoints and not _makes_sense(waypoints, state.pose, now):
            return STILL, BAD_WAYPOINTS
        if waypoints and now - waypoints.t > WAYPOINT_AGE_S:
            return STILL, STALE_WAYPOINTS
        if waypoints and self.pedestrians.waits(now):
            return STILL, GIVING_WAY

        fences = self.fences() + self._snags.fences(now)
        if waypoints and (wanted := waypoints.velocity):
            reason = limit(wanted, state, now, costmap.clearance, profile, fences).reason
            verdict = Verdict(STILL if reason else wanted, reason)
        else:
            wanted = follow(waypoints, resting_pose(state, now, profile), profile, last_wanted) if waypoints else STILL
            if self.confined and wanted.speed:
                self._wanted = wanted
                return STILL, KEEP_OUT
            smoothed = smooth(self._command, wanted, elapsed_s, profile)
            verdict = limit(smoothed, state, now, costmap.clearance, profile, fences)
            self._snags.note(now, elapsed_s, verdict.velocity, state.pose)
        self._wanted, self._slowed = wanted, verdict.reason
        held = effort(verdict.velocity, profile) < HELD_BELOW * effort(wanted, profile)
        return verdict.velocity, verdict.reason if held else None


def _is_finite(pose: Pose, *others: float) -> bool:
    return math.isfinite(pose.x + pose.y + pose.yaw + sum(others))


def _makes_sense(waypoints: Waypoints, pose: Pose, now: float) -> bool:
    """Waypoints dated in the future would never go stale."""
    return (
        -math.inf < waypoints.t <= now + TICK_S
        and math.isfinite(waypoints.gaze or 0)
        and len(waypoints.poses) <= MAX_WAYPOINTS
        and all(pose.distance_to(each.xy) <= MAX_WAYPOINT_M and math.isfinite(each.yaw) for each in waypoints.poses)
    )
