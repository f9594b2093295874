"""The lidar's part in the guard, on the simulated robot."""

import math
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.control.controller import STALE_DEPTH
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.motion import KEEP_OUT, Waypoints
from navmcp_edge.core.profile import LidarProfile
from tests.support.driving import PROFILE, Rig, head_for
from tests.support.scenes import block, room

NO_LIDAR = PROFILE.model_copy(update={"lidar": LidarProfile(enabled=False)})


def for_s(rig, move, seconds):
    until_t = rig.now + seconds
    rig.play(move, lambda now: now.t > until_t)


def sidestep(situation):
    target = situation.pose.compose(Pose(0, 1.5))
    while True:
        situation = yield Waypoints(situation.t, (target,), shuffle=True)


@pytest.mark.parametrize(("profile", "collisions"), [(PROFILE, 0), (NO_LIDAR, 1)], ids=["lidar", "depth alone"])
def test_a_box_that_comes_beside_the_body_is_seen_only_by_the_lidar(profile, collisions):
    with Rig(room(6, 5), Pose(1, 2.5), profile=profile) as rig:
        rig.play(rig.mover.walk_to(rig.situation(), (2.2, 0)))
        x, y = rig.sim.true_pose.place((0, 0.75))
        rig.sim.rearrange(room(6, 5, extras=[block(x, y, (0.4, 0.3, 0.6))]))
        for_s(rig, sidestep(rig.situation()), 9)
        assert rig.sim.collisions == collisions


def test_a_live_lidar_does_not_hide_a_dead_camera():
    with Rig(room(6, 5), Pose(1, 2.5)) as rig:
        rig.link.alter_depth = lambda frame: None
        for_s(rig, head_for(rig.situation(), 3), 2)
        assert rig.situation().held == STALE_DEPTH and rig.now - rig.drive.sweeps_t[-1] < 0.2


def test_the_lidar_never_calls_floor_clear():
    with Rig(room(6, 5), Pose(3, 2.5)) as rig:
        rig.link.alter_depth = lambda frame: replace(frame, range_m=0 * frame.range_m)
        rig.wait(2)
        assert rig.situation().nearby.clearance_at(np.array([0.0]), np.array([0.9]))[0] < 0


def test_legs_and_walls_do_not_hold_up_a_walk_through_a_narrow_way():
    walls = [block(3, 2.5 + side * 0.45, (1.0, 0.1, 1.0)) for side in (-1, 1)]
    with Rig(room(6, 5, extras=walls), Pose(1, 2.5)) as rig:
        held = []
        rig.play(head_for(rig.situation(), 3.5), lambda now: held.append(now.held) or now.pose.x > 3.2, 40)
        assert "giving_way" not in held and rig.sim.collisions == 0


def test_a_confined_robot_turns_but_does_not_walk():
    with Rig(room(6, 5), Pose(3, 2.5)) as rig:
        rig.drive.keep_out(rig.drive.epoch, (), confined=True)
        for_s(rig, head_for(rig.situation(), 2), 3)
        assert rig.situation().held == KEEP_OUT
        assert rig.play(rig.mover.turn_to(rig.situation(), math.pi / 2)).result == "arrived"
        assert rig.sim.true_pose.distance_to((3, 2.5)) < 0.01
