"""The body's recent poses, and the name of the frame that they are in. It is told the time, and does no I/O."""

from __future__ import annotations

import uuid
from collections import deque
from itertools import pairwise

from navmcp_edge.core.geometry import Pose, Twist, wrap
from navmcp_edge.core.sensing import RobotState
from navmcp_edge.robot.reports import Motion

JUMP_M, JUMP_RAD = 0.15, 0.3
"""How far one report may be from the last, beyond what its speed explains."""
BRIDGED_S = 0.5
"""Across a longer silence the speeds explain nothing, and no pose is interpolated."""
_KEPT = 40
"""Two seconds of reports."""


class Odometry:
    def __init__(self, lost_s: float) -> None:
        self._lost_s = lost_s
        self._states: deque[RobotState] = deque(maxlen=_KEPT)
        self._last: Motion | None = None
        self._epoch = _new_epoch()
        self._for_world_frame = 0.0

    @property
    def newest(self) -> RobotState | None:
        return self._states[-1] if self._states else None

    def add(self, now: float, motion: Motion, *, displaced: bool = False) -> None:
        """`displaced` says that the body was moved by something other than its legs."""
        last, newest = self._last, self.newest
        if motion == last:  # A repeated report is stale: a live one differs at least in its stamp.
            return
        if last and newest:
            if displaced or self._broken(last, motion, now - newest.t):
                self._epoch = _new_epoch()
                self._states.clear()
            else:
                self._weigh_frames(last, motion)
        self._last = motion
        velocity = motion.velocity
        if self._for_world_frame > 0:
            turned = Pose(yaw=motion.pose.yaw).relative(Pose(velocity.vx, velocity.vy))
            velocity = Twist(turned.x, turned.y, velocity.wz)
        self._states.append(RobotState(now, motion.pose, velocity, self._epoch, motion.roll_rad, motion.pitch_rad))

    def at(self, t: float) -> RobotState | None:
        """Between the two reports around `t`. None if there are not two, close together and in this epoch."""
        for after, before in pairwise(reversed(self._states)):
            if before.t <= t <= after.t and 0 < after.t - before.t <= BRIDGED_S:
                share = (t - before.t) / (after.t - before.t)
                step = before.pose.relative(after.pose)
                return RobotState(
                    t,
                    before.pose.compose(Pose(share * step.x, share * step.y, share * step.yaw)),
                    after.velocity,
                    after.epoch,
                    before.roll_rad + share * (after.roll_rad - before.roll_rad),
                    before.pitch_rad + share * (after.pitch_rad - before.pitch_rad),
                )
        return None

    def _broken(self, last: Motion, motion: Motion, silence_s: float) -> bool:
        if silence_s > self._lost_s or motion.stamp_s < last.stamp_s:
            return True
        # Reports can arrive in a bunch, so the robot's own clock may know better how far apart they are.
        apart_s = max(silence_s, min(motion.stamp_s - last.stamp_s, BRIDGED_S))
        explained_s = 1.5 * apart_s if apart_s <= BRIDGED_S else 0.0
        speed = max(last.velocity.speed, motion.velocity.speed)
        turn = max(abs(last.velocity.wz), abs(motion.velocity.wz))
        return (
            last.pose.distance_to(motion.pose.xy) > JUMP_M + speed * explained_s
            or abs(wrap(motion.pose.yaw - last.pose.yaw)) > JUMP_RAD + turn * explained_s
        )

    def _weigh_frames(self, last: Motion, motion: Motion) -> None:
        """Whether the velocity is in the body's frame or the world's shows in which agrees with the steps taken."""
        local, velocity = last.pose.relative(motion.pose), motion.velocity
        in_world = velocity.vx * (motion.pose.x - last.pose.x) + velocity.vy * (motion.pose.y - last.pose.y)
        in_body = velocity.vx * local.x + velocity.vy * local.y
        self._for_world_frame += in_world - in_body


def _new_epoch() -> str:
    """Never reused, even by another process: nothing shows whether the robot restarted while none was listening."""
    return f"go2-{uuid.uuid4().hex[:12]}"
