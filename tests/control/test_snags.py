import pytest

from navmcp_edge.control.snags import KEPT_S, Snags
from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.navigation.motion.moves import SNAG
from tests.support.driving import PROFILE, Rig
from tests.support.scenes import room

TICK_S = 0.02


def pushed(commands, speed_mps=0.0):
    snags = Snags(PROFILE)
    for tick, command in enumerate(commands):
        snags.note(tick * TICK_S, TICK_S, command, Pose(speed_mps * tick * TICK_S))
    return snags


def test_pushing_in_short_bursts_adds_up_to_a_fence_ahead_that_later_expires():
    snags = pushed(([Twist(0.3)] * 25 + [STILL] * 25) * 3)
    (fence,) = snags.fences(3.0)
    assert fence.start[0] == fence.end[0] == pytest.approx(PROFILE.length_m / 2, abs=0.1)
    assert not snags.fences(3.0 + KEPT_S)


@pytest.mark.parametrize(("command", "speed_mps"), [(Twist(0.3), 0.1), (Twist(wz=0.8), 0.0), (STILL, 0.0)])
def test_slow_walking_turning_and_standing_are_not_being_stuck(command, speed_mps):
    assert not pushed([command] * 500, speed_mps).fences(10.0)


def snag_at(rig, x, ys):
    """Has the body ignore every command to go further over a stretch that depth does not show."""
    move, pushes = rig.link.move, []

    def hindered(velocity):
        pose = rig.sim.true_pose
        onwards = pose.compose(Pose(velocity.vx, velocity.vy)).x > pose.x
        caught = x <= pose.x < x + 0.3 and ys[0] < pose.y < ys[1] and onwards
        pushes.extend([rig.now] * caught)
        move(Twist(wz=velocity.wz) if caught else velocity)

    rig.link.move = hindered
    return pushes


def test_a_robot_that_sticks_notices_within_three_seconds_and_goes_round():
    with Rig(room(8, 5), Pose(1, 2.5)) as rig:
        pushes = snag_at(rig, 3.0, (2.3, 2.7))
        walk = rig.mover.walk_to(rig.situation(), rig.in_odometry(Pose(6.5, 2.5)).xy)
        assert rig.play(walk, until=lambda situation: situation.nearby.fences) is None
        assert rig.now - pushes[0] < 3
        assert rig.play(rig.mover.walk_to(rig.situation(), rig.in_odometry(Pose(6.5, 2.5)).xy)).result == "arrived"
        assert not rig.drive.fences()


def test_a_walk_that_a_snag_defeats_ends_and_names_it():
    with Rig(room(8, 1.6), Pose(1, 0.8)) as rig:
        snag_at(rig, 3.0, (0, 1.6))
        assert rig.play(rig.mover.walk_to(rig.situation(), rig.in_odometry(Pose(6.5, 0.8)).xy)).result != "arrived"
        assert rig.mover.held_by == SNAG
        assert rig.sim.collisions == 0
