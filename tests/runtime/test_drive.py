import asyncio
import math
import threading
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from navmcp_edge.control import controller, guard
from navmcp_edge.core.errors import LaneFull
from navmcp_edge.core.geometry import STILL, Pose
from navmcp_edge.core.motion import Waypoints
from navmcp_edge.core.ports import Robot
from navmcp_edge.core.sensing import RobotState
from navmcp_edge.runtime.drive import Drive
from navmcp_edge.runtime.lanes import ThreadLanes
from navmcp_edge.sim.scene import box
from navmcp_edge.sim.traits import field_traits
from tests.support.driving import PROFILE, Rig, cluttered, depth_frame, head_for, lunge
from tests.support.scenes import GREY, block, platform, room, slotted

START = Pose(1, 2, 0)


def push(rig, seconds, x=9.0):
    end = rig.now + seconds
    rig.play(head_for(rig.situation(), x), until=lambda situation: situation.t >= end)


@pytest.fixture
def walking():
    with Rig(room(9), START) as rig:
        push(rig, 1.2)
        assert rig.velocity.vx > 0.5
        yield rig


def assert_stopped(rig, reason):
    assert rig.link.sent[-1] in (STILL, "stop")
    assert rig.situation().held == reason
    rig.wait(0.55)
    assert rig.sim.robot.body.state().velocity == STILL


def test_it_comes_up_still_and_moves_only_once_armed():
    with Rig(room(), START, armed=False) as rig:
        push(rig, 1)
        assert (rig.link.sent, rig.drive.armed, rig.situation().held) == ([], False, "disarmed")
        rig.drive.arm()
        rig.wait(0.3)
        assert rig.link.sent == []
        push(rig, 1)
        assert rig.velocity.vx > 0.3


@pytest.mark.parametrize("yaw", [0.2, 0.8])
def test_it_can_set_off_straight_ahead_without_looking_round(yaw):
    with Rig(room(6, 6), Pose(3, 2, 1), armed=False) as rig:
        # The guard's cells lie along the odometry's axes, so the body is turned against them.
        turned = Pose(0.013, 0.031, yaw)
        rig.link.alter_state = lambda state: replace(state, pose=turned.compose(state.pose), epoch="turned")
        rig.link.alter_depth = lambda frame: replace(frame, pose=turned.compose(frame.pose))
        rig.drive.arm()
        rig.play(head_for(rig.situation(), *turned.compose(Pose(3)).xy), until=lambda situation: situation.t > 2)
        assert rig.velocity.vx > 0.5


def test_it_commands_fifty_times_a_second_and_counts_the_way(walking):
    before, walked_m = len(walking.link.sent), walking.drive.walked_m
    t = walking.now
    push(walking, 1)
    assert len(walking.link.sent) - before == pytest.approx(50 * (walking.now - t), abs=1)
    assert walking.drive.walked_m - walked_m == pytest.approx(walking.velocity.vx * (walking.now - t), abs=0.03)
    assert walking.now - walking.drive.last_tick_t <= 0.021
    assert walking.map.snapshot().free.any()


@pytest.mark.parametrize("camera", ["frozen", "restamped", "silent", "lost in space"])
def test_stale_depth_stops_it_until_depth_returns(walking, camera):
    frame = walking.link.depth()
    walking.link.alter_depth = {
        "frozen": lambda _: frame,
        "restamped": lambda fresh: replace(fresh, range_m=frame.range_m.copy()),
        "silent": lambda _: None,
        "lost in space": lambda fresh: replace(fresh, pose=Pose(math.nan)),
    }[camera]
    push(walking, 0.7 if camera == "restamped" else 0.6)  # Its first copy is a picture not yet seen.
    assert_stopped(walking, "stale_depth")
    walking.link.alter_depth = lambda fresh: fresh
    push(walking, 1)
    assert walking.velocity.vx > 0.3


@pytest.mark.parametrize("body", ["frozen", "silent", "not a number"])
def test_a_stale_pose_stops_it(walking, body):
    state = walking.link.state()
    walking.link.alter_state = {
        "frozen": lambda _: state,
        "silent": lambda _: None,
        "not a number": lambda fresh: replace(fresh, pose=Pose(math.nan)),
    }[body]
    push(walking, 0.3)
    assert_stopped(walking, "stale_pose")


def test_with_no_report_yet_there_is_no_situation_and_no_motion():
    control = controller.Controller(PROFILE)
    control.arm()
    control.follow(Waypoints(0.0, (Pose(1),)))
    assert (control.tick(0.0), control.situation(0.0)) == (STILL, None)


def test_trembling_on_the_spot_is_not_walking():
    control = controller.Controller(PROFILE)
    for step in range(1000):
        control.report(RobotState(step / 50, Pose(step % 2 * 0.003), STILL, "epoch"))
    assert control.walked_m == 0


def test_arming_again_does_not_interrupt_a_walk(walking):
    walking.drive.arm()
    walking.wait(0.5)
    assert walking.velocity.vx > 0.5


def test_a_hung_executor_stops_it(walking):
    walking.wait(1.0)
    assert_stopped(walking, "stale_waypoints")
    assert walking.drive.held_s > 0.5


@pytest.mark.parametrize(
    "nonsense",
    [
        {"poses": (Pose(3), Pose(math.nan))},
        {"poses": (Pose(3, 0, math.inf),)},
        {"poses": (Pose(1e300),)},
        {"poses": (Pose(3),) * 1000},
        {"gaze": math.nan},
        {"t": math.nan},
        {"t": 1e9},
    ],
    ids=["nan", "infinite yaw", "far away", "too many", "nan gaze", "nan time", "from the future"],
)
def test_nonsensical_waypoints_stop_it(walking, nonsense):
    walking.drive.follow(replace(Waypoints(walking.now, (Pose(3),)), **nonsense))
    walking.wait(0.03)
    assert_stopped(walking, "bad_waypoints")


def test_disarming_stops_it_before_the_next_tick_and_for_good(walking):
    walking.drive.disarm("operator")
    walking.wait(0.001)
    assert walking.link.sent[-1] == "stop"
    push(walking, 0.5)
    assert_stopped(walking, "operator")


def test_halting_rests_it_armed_unheld_and_then_leaves_the_body_alone(walking):
    held_s = walking.drive.held_s
    walking.drive.halt()
    walking.wait(1)
    sent = len(walking.link.sent)
    assert_stopped(walking, None)
    assert (walking.drive.armed, walking.drive.held_s, len(walking.link.sent)) == (True, held_s, sent)


def test_a_new_odometry_frame_disarms_it_and_empties_the_guard(walking):
    walking.link.alter_state = lambda state: replace(state, epoch="rebooted")
    assert not walking.situation().nearby.clear.any()
    walking.wait(0.001)
    assert (walking.drive.epoch, walking.drive.armed) == ("rebooted", False)
    assert_stopped(walking, "odometry_reset")


def test_cancelling_the_loop_stops_the_body(walking):
    walking.running.cancel()
    walking.wait(0.001)
    assert walking.running.cancelled()
    assert_stopped(walking, "disarmed")


def test_a_failing_camera_stops_the_body_and_is_reported(walking):
    def unplugged(_):
        raise OSError("unplugged")

    walking.link.alter_depth = unplugged
    walking.wait(0.15)
    assert str(walking.running.exception()) == "unplugged"
    assert_stopped(walking, "disarmed")


def test_a_full_lane_costs_frames_but_not_the_loop(walking):
    def full(_):
        raise LaneFull

    walking.link.alter_depth = full
    push(walking, 0.6)
    assert_stopped(walking, "stale_depth")
    assert not walking.running.done()


@pytest.mark.parametrize("death_x", [1.8, 2.3])
def test_dying_while_walking_at_a_wall_touches_nothing(death_x):
    with Rig(room(3.1), START, watchdog=False) as rig:
        rig.play(head_for(rig.situation(), 9), until=lambda _: rig.sim.true_pose.x > death_x)
        rig.link.dead = True
        rig.wait(0.8)
        assert rig.velocity.vx > 0.2
        rig.wait(1)
        assert (rig.sim.collisions, rig.velocity) == (0, STILL)


@pytest.mark.parametrize("watchdog_lives", [True, False])
def test_dying_in_the_last_steps_before_a_wall_is_safe_only_because_of_the_watchdog(watchdog_lives):
    with Rig(room(2.6), START, traits=replace(field_traits(0), speed_gain=1.0)) as rig:
        rig.play(head_for(rig.situation(), 9), until=lambda _: rig.sim.true_pose.x > 1.99)
        rig.link.dead = True
        rig.sim.watch(watchdog_lives)
        rig.wait(2)
        assert (rig.sim.collisions == 0) == watchdog_lives


HAZARDS = {
    "thin leg": room(6, extras=[block(3, 2.05, (0.015, 0.015, 0.7))]),
    "10 cm box": room(6, extras=[block(3.1, 2, (0.2, 0.2, 0.1))]),
    "rail": room(6, extras=[block(3, 2, (0.03, 2, 0.03), z=0.3)]),
    "stairs down": platform(
        3, extras=[box((3 + i / 4, 0, -3), (3.25 + i / 4, 4, -0.17 * (i + 1)), GREY) for i in range(9)]
    ),
    "step down": platform(3, extras=[box((3, 0, -1), (9, 4, -0.12), GREY)]),
    "void": platform(3),
    "12 cm slot with no depth": slotted(3, 0.12),
    "25 cm slot with no depth": slotted(3, 0.25),
}


@pytest.mark.parametrize("hazard", HAZARDS)
def test_it_stops_short_of_a_hazard_that_it_would_otherwise_hit(hazard, monkeypatch):
    with Rig(HAZARDS[hazard], START) as rig:
        push(rig, 7)
        assert (rig.sim.collisions, rig.velocity) == (0, STILL)
        assert rig.situation().held in ("obstacle", "unseen_floor")
        assert 2.3 < rig.sim.true_pose.x < 2.65
        assert rig.drive.held_s > 2
        monkeypatch.setattr(controller, "limit", lambda command, *_: guard.Verdict(command))
        push(rig, 2)
        assert rig.sim.collisions > 0


def test_it_walks_over_a_crack_that_gives_no_depth():
    with Rig(slotted(2.5, 0.05), START) as rig:
        push(rig, 7)
        assert rig.sim.collisions == 0 and rig.sim.true_pose.x > 3


def test_it_stops_for_a_box_that_steps_into_its_path_and_goes_on_when_it_leaves(walking):
    push(walking, 0.5)  # For the scale of odometry to be learnt, by which this box is placed.
    box_x = walking.situation().pose.x + 1.0

    def with_box(frame):
        frame.range_m[40:, 60:150] = box_x - frame.pose.x - PROFILE.camera.forward_m
        return frame

    walking.link.alter_depth = with_box
    push(walking, 2)
    assert walking.situation().held == "obstacle"
    assert walking.situation().pose.x + PROFILE.length_m / 2 < box_x - 0.05
    walking.link.alter_depth = lambda frame: frame
    # It stands nearer than depth begins, so it must step back to see that the box has gone.
    walking.play(walking.mover.nudge(walking.situation(), Pose(-0.7)))
    push(walking, 3)
    assert walking.situation().pose.x > box_x


@pytest.mark.parametrize("seed", [1])
def test_an_executor_that_lunges_at_random_touches_nothing(seed):
    with Rig(cluttered(seed), Pose(0.8, 2, 0), seed=seed) as rig:
        rig.play(lunge(rig.situation(), seed), until=lambda situation: situation.t > 20)
        assert rig.sim.collisions == 0
        assert all(each.speed == 0 or each.speed >= PROFILE.least_speed_mps for each in rig.link.sent)
        assert all(each.wz == 0 or abs(each.wz) >= PROFILE.least_turn_radps for each in rig.link.sent)
        assert rig.drive.walked_m > 1
        assert rig.drive.held_s > 1


class HungBody:
    """Its first move never returns until it is stopped."""

    def __init__(self, clock):
        self._clock, self.moves, self.stopped = clock, [], threading.Event()

    def state(self):
        return RobotState(self._clock(), Pose(), STILL, "epoch")

    def move(self, velocity):
        self.moves.append(velocity)
        self.stopped.wait(20)

    def stop(self):
        self.stopped.set()


def test_on_the_real_clock_a_hung_body_holds_up_neither_the_tick_nor_the_last_stop():
    frame = depth_frame(room(), START)
    lanes = ThreadLanes()

    async def main():
        loop = asyncio.get_running_loop()
        body = HungBody(loop.time)
        camera = SimpleNamespace(depth=lambda: replace(frame, t=loop.time()))
        drive = Drive(Robot("hung", PROFILE, body, camera), lanes, lambda scan: None)
        running = asyncio.ensure_future(drive.run())
        drive.arm()
        ticks = set()
        while len(ticks) < 10:
            drive.follow(Waypoints(loop.time(), (Pose(yaw=1),)))
            await asyncio.sleep(0.02)
            if body.moves:
                ticks.add(drive.last_tick_t)
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running
        return body

    body = asyncio.run(asyncio.wait_for(main(), 15))
    assert len(body.moves) == 1
    assert body.stopped.is_set()
    lanes.close()
