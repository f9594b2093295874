import math

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.mapping.floorplan import RoomSegmenter
from navmcp_edge.sim.homes import generate_home
from tests.support.mapping import PROFILE, Explorer, Sketch

any_way_round = pytest.mark.parametrize("yaw", [0.0, 0.3, 0.8, 2.0])


def two_rooms(yaw=0.0, door=(1.6, 2.4)):
    return Sketch(yaw).room(0, 0, 4, 4).room(4, 0, 8, 4).paint("floor", 3.9, door[0], 4.1, door[1])


@any_way_round
@pytest.mark.parametrize("door", [(1.6, 2.35), (1.3, 2.6), (0.06, 0.9)], ids=["narrow", "wide", "in the corner"])
def test_a_doorway_divides_two_rooms(yaw, door):
    sketch = two_rooms(yaw, door)
    plan = sketch.segment(2, 2)
    here, there = plan.room_at(sketch.at(2, 2)), plan.room_at(sketch.at(6, 2))
    assert {room.id: room.entered for room in plan.rooms} == {here: True, there: False}
    assert [room.area_m2 for room in plan.rooms] == pytest.approx([14.5, 14.5], abs=1.2)
    (doorway,) = plan.doorways
    assert math.dist(doorway.centre, sketch.at(4, sum(door) / 2)) < 0.25
    assert doorway.width_m == pytest.approx(door[1] - door[0], abs=0.2)
    assert doorway.rooms == ((here, there) if math.cos(doorway.normal_rad - yaw) > 0 else (there, here))


@any_way_round
def test_an_open_door_leaf_does_not_hide_its_doorway(yaw):
    assert len(two_rooms(yaw, (0.15, 1.0)).paint("wall", 4, 1.0, 4.85, 1.08).segment(2, 2).rooms) == 2


@any_way_round
def test_a_tiny_space_behind_a_door_is_a_room_only_if_it_holds_a_main_piece_of_furniture(yaw):
    sketch = Sketch(yaw).room(0, 0, 4, 4).room(4, 0, 5.7, 1.35).paint("floor", 3.9, 0.06, 4.1, 0.9)
    toilet = sketch.at(5.2, 0.7)
    assert len(sketch.segment(2, 2).rooms) == 1
    plan = sketch.segment(2, 2, seeds=[(toilet, "bathroom")])
    assert len(plan.rooms) == 2 and plan.room_at(toilet) != plan.room_at(sketch.at(2, 2))


@any_way_round
def test_a_door_sized_gap_between_furniture_divides_nothing(yaw):
    sketch = Sketch(yaw).room(0, 0, 7, 4).paint("furniture", 3, 0.1, 3.8, 1.6).paint("furniture", 3, 2.5, 3.8, 3.9)
    plan = sketch.paint("wall", 1, 0, 2, 0.7).paint("wall", 5, 3.3, 6, 4).segment(1.5, 2)
    assert (len(plan.rooms), plan.doorways) == (1, ())


@any_way_round
def test_a_corridor_is_one_room_past_facing_doors_and_ends_where_it_opens_out(yaw):
    sketch = Sketch(yaw).room(0, 0, 8, 1.3).room(8, -2, 12, 3).paint("floor", 7.9, 0.06, 8.1, 1.24)
    for left in (0, 4):
        sketch.room(left, 1.3, left + 4, 5).room(left, -4, left + 4, 0).paint("floor", left + 2, -0.1, left + 2.85, 1.4)
    plan = sketch.segment(1, 0.65)
    assert (len(plan.rooms), len(plan.doorways)) == (6, 5)
    assert [room.id for room in plan.rooms if room.corridor] == [plan.room_at(sketch.at(7, 0.65))]


@any_way_round
def test_a_doorway_with_nothing_known_beyond_is_a_frontier_but_not_this_rooms(yaw):
    sketch = Sketch(yaw).room(0, 0, 4, 4).paint("floor", 3.9, 1.6, 4.1, 2.45)
    plan = sketch.segment(1, 1)
    (room,), (doorway,), (frontier,) = plan.rooms, plan.doorways, plan.frontiers
    assert set(doorway.rooms) == {room.id, None}
    assert (frontier.room, room.open) == (None, False)


def test_a_room_glimpsed_past_one_jamb_is_not_part_of_this_one():
    sketch = Sketch(0.4).room(0, 0, 4, 4).paint("unknown", 0, 2.3, 5, 5).paint("floor", 3.9, 1.6, 6.5, 2.3)
    plan = sketch.segment(2, 1)
    assert len({plan.room_at(sketch.at(2, 1)), plan.room_at(sketch.at(5.5, 2))} - {None}) == 2


def test_a_crack_in_a_wall_joins_nothing():
    plan = two_rooms(0.5, (2.0, 2.3)).segment(2, 2)
    assert (len(plan.rooms), plan.doorways, plan.frontiers) == (2, (), ())


def test_ids_survive_growth_and_a_passing_merge():
    segmenter, sketch = RoomSegmenter(PROFILE), two_rooms()

    def ids():
        plan = sketch.segment(2, 2, segmenter=segmenter)
        return plan.room_at((2, 2)), plan.room_at((6, 2))

    first = ids()
    sketch.room(-3.05, -3.05, 4, 0)
    assert ids() == first
    sketch.paint("floor", 3.9, 0.1, 4.1, 3.9)
    assert len(set(ids())) == 1
    sketch.paint("wall", 3.94, 0, 4.06, 1.6).paint("wall", 3.94, 2.4, 4.06, 4)
    assert ids() == first


@any_way_round
def test_things_on_and_against_a_shared_wall_stay_on_their_side(yaw):
    sketch = two_rooms(yaw).paint("wall", 3.35, 2.8, 4, 3.9).paint("unknown", 3.45, 2.9, 3.94, 3.9)
    plan = sketch.segment(2, 2)
    here, eye = plan.room_at(sketch.at(2, 2)), sketch.at(1.5, 2)
    assert plan.room_at(sketch.at(3.6, 3.3)) == here
    for inside_wardrobe_or_wall in ((3.9, 3.3), (4.0, 0.8), (4.2, 0.8)):
        assert plan.room_at(sketch.at(*inside_wardrobe_or_wall), eye) == here
    assert plan.room_at(sketch.at(6, 2), eye) not in (here, None)
    assert plan.room_at(sketch.at(2, -3)) is None


def test_a_room_mask_fits_a_later_snapshot():
    sketch = two_rooms(0.3)
    plan = sketch.segment(2, 2)
    later = sketch.room(-4, -4, 4, 0).grid()
    mask = plan.room_mask([plan.room_at(sketch.at(6, 2))], later)
    assert mask[later.cells(sketch.at(7.5, 3.5))]
    assert not mask[later.cells(sketch.at(3.5, 2))]
    assert mask.sum() * later.cell_m**2 == pytest.approx(14.5, abs=1.2)
    kept_out = RoomSegmenter(PROFILE).segment(later, Pose(*sketch.at(2, 2)), mask)
    assert kept_out.walk_m(sketch.at(7, 2)) == math.inf
    assert plan.walk_m(sketch.at(7, 2)) == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(("layout", "count"), [("corridor", 5), ("through", 4), ("open", 3)])
def test_exploring_a_generated_home_with_drift_finds_and_covers_its_rooms(layout, count):
    home = generate_home(11, layout, 4, 0.8)
    with Explorer(home.scene, home.start, frame_yaw=0.6) as explorer:
        plan = explorer.explore(most_views=80)
    assert (len(plan.rooms), plan.frontiers) == (count, ())
    assert sum(room.corridor for room in plan.rooms) == (layout == "corridor")
    assert all(room.coverage >= 0.85 and not room.open for room in plan.rooms)
    right = []
    for thing in home.objects:
        middle = explorer.mapped(thing.room.centre)
        right.append(plan.room_at(explorer.mapped(thing.centre), middle) == plan.room_at(middle))
    assert np.mean(right) >= 0.95
