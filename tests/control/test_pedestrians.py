"""Giving way to people: the rule on made-up sightings, and then on the real guard, map and simulated body."""

import pytest

from navmcp_edge.control.controller import GIVING_WAY
from navmcp_edge.control.costmap import LocalCostmap
from navmcp_edge.control.pedestrians import ABOUT_S, LONGEST_S, PASSING_S, PedestrianYield
from navmcp_edge.core.geometry import STILL, Pose
from navmcp_edge.navigation.motion.steps import FAULT_PATIENCE_S
from navmcp_edge.sim.scene import Person, Scene
from tests.support.driving import PROFILE, Rig, cluttered, head_for, made_up_scan, patch
from tests.support.scenes import room, rooms

BODY = Pose(5, -3, 2)


@pytest.fixture(scope="module")
def floor():
    around = LocalCostmap(PROFILE, BODY)
    around.see(made_up_scan(BODY, floor=BODY.xy + patch(-3, 3, -3, 3)), 0.0)
    return around.clearance


def see(pedestrians, before, t, x, y=0.0, points=10):
    pedestrians.see(made_up_scan(BODY, t=t, obstacles=[(*BODY.compose(Pose(x, y)).xy, 0.2)] * points), before)


@pytest.mark.parametrize(
    ("then", "about", "waits"),
    [
        ((0.2, 1.7), True, True),
        ((0.2, 2.2), True, False),
        ((0.2, 1.8, 0.02), False, False),
        ((0.2, 1.7, 0, 2), False, False),
        ((2.0, 1.7), False, False),
        ((0.2, 0.7, 0.5), False, False),
    ],
    ids=["coming", "far off", "two legs of a table", "a speck", "much later", "somewhere else"],
)
def test_only_something_that_moves_is_a_person_and_only_a_near_one_is_waited_for(floor, then, about, waits):
    pedestrians = PedestrianYield()
    for sighting in ((0, 1.9), (0.1, 1.8), then):
        see(pedestrians, floor, *sighting)
    assert (pedestrians.about(then[0]), pedestrians.waits(then[0] + PASSING_S - 0.1)) == (about, waits)
    assert not pedestrians.waits(then[0] + PASSING_S) and not pedestrians.about(then[0] + ABOUT_S + 0.1)


@pytest.mark.parametrize("still_frames", [0, 18])
def test_what_never_stops_moving_holds_the_robot_only_in_turns(floor, still_frames):
    pedestrians, waits = PedestrianYield(), ""
    for frame in range(300):
        if frame % 50 >= still_frames:
            see(pedestrians, floor, frame / 10, 1.5 + 0.1 * (frame % 2))
        waits += "w" if pedestrians.waits(frame / 10) else " "
    longest_s = max(map(len, waits.split())) / 10
    assert len(waits.split()) >= 3 and PASSING_S < longest_s <= LONGEST_S + 0.1 < FAULT_PATIENCE_S


@pytest.mark.parametrize(("giving_way", "touched"), [(True, 0), (False, 1)])
def test_it_stands_for_someone_who_comes_head_on_without_looking(monkeypatch, giving_way, touched):
    if not giving_way:
        monkeypatch.setattr(PedestrianYield, "waits", lambda *_: False)
    heedless = Person(route=((7.5, 1.55), (0.5, 1.55)), speed_mps=1.3, berth_m=0)
    with Rig(Scene(room(8, 2.4).parts, [heedless]), Pose(1, 1.2)) as rig:
        held = set()
        rig.play(head_for(rig.situation(), 6), until=lambda now: held.add(now.held) or now.t > 4.6)
        assert (rig.sim.collisions, GIVING_WAY in held) == (touched, giving_way)
        assert not giving_way or (rig.velocity, rig.sim.bumped) == (STILL, 1)


def test_a_doorway_that_someone_is_coming_through_is_not_given_up():
    passer = Person(route=((5.2, 2), (3.2, 2), (2.5, 3.4), (0.6, 3.4), (0.6, 0.6), (0.7, 0.6)), speed_mps=0.9)
    with Rig(Scene(rooms(door_m=0.9).parts, [passer]), Pose(1.6, 2)) as rig:
        rig.wait(1.2)
        walk = rig.mover.walk_to(rig.situation(), rig.in_odometry(Pose(5.5, 2)).xy)
        assert (rig.play(walk).result, rig.sim.collisions) == ("arrived", 0)


def test_noise_and_drift_among_thin_legs_are_not_taken_for_people():
    with Rig(cluttered(1), Pose(0.8, 2), seed=1, drift=3) as rig:
        for x in (3.4, 4.6, 7.4, 8.6, 3.4):
            walk = rig.mover.walk_to(rig.situation(), rig.in_odometry(Pose(x, 2)).xy, within_m=0.5)
            assert rig.play(walk, until=lambda now: now.people_about) is not None
        assert rig.drive.walked_m > 8
