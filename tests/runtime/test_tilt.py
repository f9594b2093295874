"""Tilting the body, through the real control loop on the simulated robot."""

import asyncio
import math
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.control.lean import LEVEL_RAD, LONGEST_S
from navmcp_edge.core.geometry import STILL, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.sim.traits import field_traits
from tests.support.driving import PROFILE, Rig, head_for
from tests.support.scenes import block, rooms

START = Pose(0.8, 2.0)
UP = -0.4


@pytest.fixture
def rig():
    with Rig(rooms(1), START) as rig:
        yield rig


def pitch(rig):
    return rig.sim.robot.body.state().pitch_rad


def while_tilted(rig, pitch_rad, look=None):
    """Whether it got there, and what `look` gave, or else the pitch."""

    async def tilt():
        async with rig.drive.tilted(pitch_rad) as reached:
            return reached, await look() if look else pitch(rig)

    return rig.loop.run_until_complete(tilt())


def hold_tilt(rig):
    task = rig.loop.create_task(hold(rig))
    rig.wait(1.5)
    assert pitch(rig) == pytest.approx(UP, abs=0.02)
    return task


async def hold(rig):
    async with rig.drive.tilted(UP):
        await asyncio.sleep(1000)


def end(rig, task):
    task.cancel()
    rig.loop.run_until_complete(asyncio.gather(task, return_exceptions=True))


def watch(rig):
    """Collects the pitch at each report in which the body is moving."""
    pitches = []

    def note(state):
        if state.velocity != STILL:
            pitches.append(abs(state.pitch_rad))
        return state

    rig.link.alter_state = note
    return pitches


@pytest.mark.parametrize(("asked", "got"), [(UP, UP), (0.2, 0.2), (-3, -PROFILE.max_tilt_rad), (0, 0)])
def test_a_walking_robot_stops_tilts_within_its_bound_and_is_level_before_it_walks_on(rig, asked, got):
    walking = watch(rig)
    rig.play(head_for(rig.situation(), 3), until=lambda now: now.velocity.vx > 0.4)
    assert while_tilted(rig, asked) == (True, pytest.approx(got, abs=0.02))
    assert rig.situation().held is None
    rig.play(head_for(rig.situation(), 3), until=lambda now: now.pose.x > 1.5)
    assert max(walking) < LEVEL_RAD


def test_depth_from_a_tilted_body_puts_the_wall_where_it_is(rig):
    async def look():
        return rig.sim.robot.camera.view().depth.points()[40:60, 90:120]

    level = rig.loop.run_until_complete(look())
    _, tilted = while_tilted(rig, UP, look)
    assert np.nanmedian(tilted[..., 0]) == pytest.approx(np.nanmedian(level[..., 0]), abs=0.03)
    assert np.nanmedian(tilted[..., 2]) > np.nanmedian(level[..., 2]) + 1


def test_looking_over_a_low_obstacle_does_not_clear_it():
    with Rig(rooms(1, extras=[block(2.0, 2.0, (0.2, 1.0, 0.15))]), START) as rig:
        before = rig.situation().nearby.blocked.sum()

        async def look():
            await asyncio.sleep(2)
            return rig.drive.situation().nearby.blocked.sum()

        assert while_tilted(rig, UP, look)[1] >= before > 0


@pytest.mark.parametrize("how", ["cancel", "disarm", "control ends", "pose lost", "too long"])
def test_the_body_is_levelled_whatever_ends_the_tilt(rig, how):
    task, last = hold_tilt(rig), rig.sim.robot.body.state()
    if how == "cancel":
        task.cancel()
    elif how == "disarm":
        rig.drive.disarm("operator")
    elif how == "control ends":
        rig.running.cancel()
    elif how == "pose lost":
        rig.link.alter_state = lambda _: last
    rig.wait(LONGEST_S if how == "too long" else 1)
    assert abs(pitch(rig)) < 0.01
    end(rig, task)


def test_waypoints_given_while_tilted_wait_until_the_body_is_level(rig):
    walking, task = watch(rig), hold_tilt(rig)
    rig.play(head_for(rig.situation(), 3), until=lambda now: now.pose.x > 0.5)
    assert max(walking) < LEVEL_RAD
    end(rig, task)


def test_a_body_that_stays_tilted_is_not_walked_even_if_armed_again(rig):
    task = hold_tilt(rig)
    rig.link.alter_state = lambda state: replace(state, pitch_rad=UP)
    end(rig, task)
    rig.drive.disarm("operator")
    rig.drive.arm()
    rig.play(head_for(rig.situation(), 3), until=lambda now: now.t > 6)
    assert (rig.situation().held, rig.sim.true_pose) == ("tilted", START)


def test_a_body_that_does_not_obey_is_reported_and_can_walk_on(rig):
    rig.link.alter_state = lambda state: replace(state, pitch_rad=0.0)
    assert not while_tilted(rig, UP)[0]
    assert rig.situation().held is None


@pytest.mark.parametrize(("shelf_m", "tilts"), [(0.55, False), (0.9, True)])
def test_it_does_not_raise_its_nose_under_something_low(shelf_m, tilts):
    with Rig(rooms(1, extras=[block(2.3, 2.0, (0.8, 1.5, 0.04), z=shelf_m)]), START) as rig:
        rig.play(head_for(rig.situation(), 1.3), until=lambda now: now.pose.x > 1.25)
        assert while_tilted(rig, UP) == (tilts, pytest.approx(UP * tilts, abs=0.02))


@pytest.mark.parametrize(
    ("options", "asked"), [({"armed": False}, UP), ({"profile": RobotProfile(max_tilt_deg=0)}, UP), ({}, math.nan)]
)
def test_it_stays_level_when_it_may_not_tilt(options, asked):
    with Rig(rooms(1), START, **options) as rig:
        assert while_tilted(rig, asked) == (False, pytest.approx(0, abs=0.01))


def test_a_body_that_takes_the_other_sign_is_found_out_and_tilted_the_right_way():
    with Rig(rooms(1), START, traits=replace(field_traits(0), tilt_sign=-1)) as rig:
        assert while_tilted(rig, UP) == (True, pytest.approx(UP, abs=0.02))
        assert rig.drive.tilt_sign == -1


def test_a_body_that_ignores_tilting_is_not_asked_again_and_the_result_says_so():
    with Rig(rooms(1), START, traits=replace(field_traits(0), tilt_sign=0)) as rig:
        assert not while_tilted(rig, UP)[0]
        began = rig.now
        assert not while_tilted(rig, UP)[0]
        assert rig.now - began < 0.5 and "ignored" in rig.drive.warnings[0]
        rig.play(head_for(rig.situation(), 3), until=lambda now: now.pose.x > 1.0)
