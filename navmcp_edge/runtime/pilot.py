"""Lets a learned policy steer: a picture in, waypoints out, through the same guard as any others."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.intent import Done, Intent
from navmcp_edge.core.motion import UNSEEN_FLOOR, Situation, Waypoints
from navmcp_edge.core.policy import Policy
from navmcp_edge.core.ports import Camera, Lanes
from navmcp_edge.perception.text.place_names import known_by_sign
from navmcp_edge.runtime.drive import Drive

_PERIOD_S = 0.25
"""The policies were trained on pictures about this far apart."""
_STALL_S, _PROGRESS_M, _PROGRESS_RAD = 10.0, 0.15, 0.3


_GLANCES = ((0.7, 1.3), (-0.7, 2.1), (0.0, 1.3))
"""Each a turn from the present heading, and the seconds that it takes."""
_GLANCE_APART_M = 1.0


def suits_policy(intent: Intent) -> bool:
    """A policy knows nothing of coverage, of signs or of rooms to stay out of, so such calls stay with the map."""
    legs = intent.route.legs if intent.route else ()
    by_map = any(leg.point or leg.action in ("search_room", "tour", "return_to_start") for leg in legs)
    by_map = by_map or any(map(known_by_sign, intent.places))
    return bool(intent.wanted or intent.route) and not (by_map or intent.find_all or intent.avoid_rooms)


async def pilot(
    policy: Policy,
    instruction: str,
    seconds: float,
    *,
    lanes: Lanes,
    camera: Camera,
    drive: Drive,
    situation: Callable[[], Situation],
) -> Done:
    """Until the policy says stop, gets nowhere, or runs out of time. Raises `PolicyLost`."""
    clock = asyncio.get_running_loop().time
    until_t, moved = clock() + seconds, situation()
    glanced_at: Pose | None = None
    while (started_t := clock()) < until_t:
        now = situation()
        step = moved.pose.relative(now.pose)
        if moved.pose.distance_to(now.pose.xy) > _PROGRESS_M or abs(step.yaw) > _PROGRESS_RAD:
            moved = now
        elif now.t - moved.t > _STALL_S:
            return Done("stuck", f"the policy made no progress ({now.held or 'it proposed no motion'})")
        if now.held == UNSEEN_FLOOR and (glanced_at is None or glanced_at.distance_to(now.pose.xy) > _GLANCE_APART_M):
            glanced_at = now.pose
            await _glance(drive, situation, until_t)
            continue
        view = await lanes.run("camera", camera.view)
        if view and (proposal := await lanes.run("policy", partial(policy.propose, view.rgb, instruction))):
            if proposal.stop:
                return Done("arrived", "the policy stopped")
            # Anchored to where the picture was taken: the robot has walked on while the policy thought.
            poses = tuple(drive.frame.compose(view.pose).compose(pose) for pose in proposal.poses)
            if now.held == UNSEEN_FLOOR and poses and now.pose.distance_to(poses[-1].xy) > _PROGRESS_M:
                # A policy does not know what the guard has seen. Facing its way shows the camera that floor.
                poses = (Pose(*now.pose.xy, now.pose.heading_to(poses[-1].xy)),)
            drive.follow(Waypoints(view.t, poses))
        await asyncio.sleep(max(0.0, started_t + _PERIOD_S - clock()))
    return Done("budget", "call again to go on")


async def _glance(drive: Drive, situation: Callable[[], Situation], until_t: float) -> None:
    """Look left and right, then ahead again. The guard allows no curve until it has seen the floor beside the nose."""
    start = situation().pose
    for turn_rad, seconds in _GLANCES:
        end_t = min(situation().t + seconds, until_t)
        while (now := situation()).t < end_t:
            drive.follow(Waypoints(now.t, (start.compose(Pose(yaw=turn_rad)),)))
            await asyncio.sleep(_PERIOD_S / 2)
