"""Lets a learned policy steer: a picture in, waypoints out, through the same guard as any others."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.intent import Done, Intent
from navmcp_edge.core.motion import UNSEEN_FLOOR, Situation, Waypoints
from navmcp_edge.core.policy import Policy
from navmcp_edge.core.ports import Camera, Lanes
from navmcp_edge.navigation.motion.steps import Move, Stall, glance, shuffle_to
from navmcp_edge.perception.text.place_names import known_by_sign
from navmcp_edge.runtime.drive import Drive

_PERIOD_S = 0.25
"""The policies were trained on pictures about this far apart."""
_MOVE_PERIOD_S = 0.1
_STALL_S = 10.0
_MOST_TURN_RAD = 2.7
_GLANCE_RAD, _GLANCE_APART_M = 0.7, 1.0
_WAY_M = 0.15
"""Waypoints that end nearer than this give no direction to face."""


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
    until_t, stalled = clock() + seconds, Stall(situation(), math.inf, _STALL_S)
    glanced_at: Pose | None = None
    while (started_t := clock()) < until_t:
        if stalled(now := situation()):
            return Done("stuck", f"the policy made no progress ({now.held or 'it proposed no motion'})")
        if now.held == UNSEEN_FLOOR and (glanced_at is None or glanced_at.distance_to(now.pose.xy) > _GLANCE_APART_M):
            glanced_at = now.pose
            await _make(_look_aside(now), drive, situation, until_t)
            continue
        view = await lanes.run("camera", camera.view)
        if view and (proposal := await lanes.run("policy", partial(policy.propose, view.rgb, instruction))):
            if proposal.stop:
                return Done("arrived", "the policy stopped")
            # Anchored to where the picture was taken: the robot has walked on while the policy thought.
            poses = tuple(drive.frame.compose(view.pose).compose(pose) for pose in _within_a_turn(proposal.poses))
            if now.held == UNSEEN_FLOOR and poses and now.pose.distance_to(poses[-1].xy) > _WAY_M:
                # A policy does not know what the guard has seen. Facing its way shows the camera that floor.
                poses = (Pose(*now.pose.xy, now.pose.heading_to(poses[-1].xy)),)
            if proposal.stepwise:
                await _make(_reach_each(situation(), poses), drive, situation, until_t)
            else:
                drive.follow(Waypoints(view.t, poses))
        await asyncio.sleep(max(0.0, started_t + _PERIOD_S - clock()))
    return Done("budget", "call again to go on")


def _within_a_turn(poses: Sequence[Pose]) -> Sequence[Pose]:
    """The poses up to almost a half turn. The follower would reach a later heading by turning the other way."""
    turned_rad = np.unwrap([pose.yaw for pose in poses])
    beyond = np.flatnonzero(np.abs(turned_rad) > _MOST_TURN_RAD)
    return poses[: max(beyond[0], 1)] if len(beyond) else poses


def _reach_each(situation: Situation, poses: Sequence[Pose]) -> Move[None]:
    """One that is not reached ends the walk, since the rest follow from it."""
    for pose in poses:
        outcome = yield from shuffle_to(situation, pose)
        if outcome.result != "arrived":
            return
        situation = outcome.situation


def _look_aside(situation: Situation) -> Move[None]:
    """And then ahead again. The guard allows no curve until it has seen the floor beside the nose."""
    yield from shuffle_to((yield from glance(situation, _GLANCE_RAD)), situation.pose)


async def _make(move: Move[None], drive: Drive, situation: Callable[[], Situation], until_t: float) -> None:
    with suppress(StopIteration):
        step = next(move)
        while situation().t < until_t:
            if step:
                drive.follow(step)
            await asyncio.sleep(_MOVE_PERIOD_S)
            step = move.send(situation())
