import math

import pytest

from navmcp_edge.core.geometry import Pose, wrap
from navmcp_edge.mapping.floorplan import RoomSegmenter
from navmcp_edge.mapping.occupancy import OccupancyMap
from navmcp_edge.navigation.planning.viewpoints import next_view, view_of
from tests.support.mapping import PROFILE, Explorer, Sketch
from tests.support.scenes import block, room


def examined_room(length=5, width=5):
    sketch = Sketch().room(0, 0, length, width)
    sketch.examined[:] = True
    return sketch


def test_an_empty_map_has_nothing_and_answers_every_question():
    plan = RoomSegmenter(PROFILE).segment(OccupancyMap(PROFILE).snapshot(), Pose())
    assert (plan.rooms, plan.doorways, plan.frontiers) == ((), (), ())
    assert (plan.room(1), plan.room_at((0, 0)), next_view(plan, 1), view_of(plan, (5, 5), 1.5)) == (None,) * 4


@pytest.mark.parametrize("point", [(math.nan, 1.0), (math.inf, 1.0), (40.0, 40.0)])
def test_a_point_that_is_nowhere_on_the_map_has_no_room_walk_or_view(point):
    plan = examined_room().segment(2, 2)
    assert (plan.room_at(point, (2, 2)), plan.walk_m(point), view_of(plan, point, 1.5)) == (None, math.inf, None)


def test_a_half_seen_room_is_open_and_not_covered_though_all_seen_floor_is_examined():
    plan = examined_room().paint("unknown", 3, -1, 6, 6).segment(1, 2.5, math.pi)
    (half,) = plan.rooms
    assert half.open and half.coverage < 0.8
    assert plan.frontiers
    for frontier in plan.frontiers:
        assert frontier.room == half.id and frontier.point[0] == pytest.approx(3, abs=0.2)
        assert math.cos(frontier.view.yaw) > 0.5
        assert frontier.walk_m == pytest.approx(frontier.view.distance_to((1, 2.5)), abs=0.3)


def test_a_room_whose_far_half_is_barred_by_furniture_is_not_covered():
    plan = examined_room(8, 4).paint("shadow", 3.5, 0.06, 7.94, 3.94).paint("furniture", 3.5, 0, 3.7, 4).segment(1, 2)
    assert plan.rooms[0].coverage < 0.7


def test_beds_slivers_and_holes_in_the_floor_keep_no_room_open():
    sketch = examined_room().paint("furniture", 0.06, 0.06, 2.1, 1.8).paint("shadow", 0.06, 0.06, 2.0, 1.7)
    sketch.paint("furniture", 3, 3.8, 4.9, 4.6).paint("shadow", 3, 4.6, 4.94, 4.94)
    plan = sketch.paint("shadow", 3, 2, 3.5, 2.5).paint("unknown", 4.9, 1, 5.1, 1.3).segment(2, 3)
    assert plan.frontiers == ()
    assert not plan.rooms[0].open and plan.rooms[0].coverage > 0.93


def test_floor_walled_in_under_a_bed_does_not_count_against_coverage():
    with Explorer(room(4, 4), Pose(2.8, 2.8), drift=0) as explorer:
        explorer.turn(math.tau)
        grid = explorer.map.snapshot()
    (top, right), (inner_top, inner_right) = grid.cells((2.0, 1.8)), grid.cells((1.9, 1.7))
    frame = grid.free.copy()
    frame[top:], frame[:, right:], frame[:inner_top, :inner_right] = False, False, False
    grid.blocked[frame], grid.free[frame], grid.examined[:top, :right] = True, False, False
    assert RoomSegmenter(PROFILE).segment(grid, explorer.pose).rooms[0].coverage > 0.9


def test_floor_that_returns_no_depth_stops_being_a_frontier_but_still_lowers_coverage():
    sketch, segmenter = examined_room().paint("shadow", 3.5, 1.7, 4.94, 3.3), RoomSegmenter(PROFILE)
    plan = sketch.segment(1, 1, math.pi, segmenter)
    assert plan.rooms[0].open
    for _ in range(12):
        if plan.frontiers:
            view = plan.frontiers[0].view
            plan = sketch.segment(view.x, view.y, view.yaw, segmenter)
    assert not plan.frontiers and not plan.rooms[0].open
    assert plan.rooms[0].coverage < 0.95


def test_the_next_view_is_a_turn_on_the_spot_when_that_will_do():
    sketch = examined_room()
    assert next_view(sketch.segment(2.5, 2.5), 1) is None
    sketch.examined[sketch.within(1, 3.5, 4, 5.1)] = False
    plan = sketch.segment(2.5, 2.0)
    view = next_view(plan, 1)
    assert view.walk_m == 0 and view.gain_m2 > 2
    assert view.pose.yaw == pytest.approx(math.pi / 2, abs=0.5)
    other = next_view(plan, 1, [view.pose]).pose
    assert other.distance_to(view.pose.xy) >= 0.5 or abs(wrap(other.yaw - view.pose.yaw)) >= 0.5


def test_the_next_view_goes_round_what_hides_the_floor():
    sketch = examined_room(7, 5).paint("furniture", 4, 0.06, 4.6, 3)
    sketch.examined[sketch.within(4.6, 0, 7.1, 2.5)] = False
    view = next_view(sketch.segment(1, 1), 1)
    assert view.pose.x > 4 and view.walk_m > 3


def test_a_thing_on_a_shared_wall_is_viewed_square_on_from_its_own_room_then_from_a_new_side():
    sketch = Sketch().room(0, 0, 4, 5).room(4, 0, 8, 5).paint("floor", 3.9, 0.3, 4.1, 1.2)
    plan, tv = sketch.paint("furniture", 3.5, 2.4, 3.94, 3.6).segment(6, 3), (3.8, 3.0)
    first = view_of(plan, tv, 1.8)
    assert first.yaw == pytest.approx(first.heading_to(tv)) and abs(first.yaw) < 0.35
    assert first.distance_to(tv) - PROFILE.camera.forward_m == pytest.approx(1.8, abs=0.3)
    second = view_of(plan, tv, 1.8, [first])
    assert second.x < 4 and abs(wrap(second.yaw - first.yaw)) >= math.radians(25)


def test_a_view_is_not_through_other_furniture():
    plan = Sketch().room(0, 0, 5, 5).paint("furniture", 3.2, 2.1, 3.5, 2.9).segment(1, 2.5)
    view = view_of(plan, (4.8, 2.5), 2.2)
    assert abs(view.y + math.tan(view.yaw) * (3.5 - view.x) - 2.5) > 0.4


def test_a_furnished_room_is_covered_by_a_turn_in_its_middle_and_at_most_two_more_views():
    sofa, table = block(2.5, 0.5, (2, 0.9, 0.85)), block(2.5, 1.6, (1, 0.5, 0.4))
    wardrobe, stand = block(0.32, 3.8, (0.6, 1.2, 2)), block(3, 4.75, (1.4, 0.45, 0.5))
    with Explorer(room(5, 5, extras=[sofa, table, wardrobe, stand]), Pose(2.5, 2.8), frame_yaw=0.4) as explorer:
        first = explorer.segment().rooms[0]
        assert first.open and first.coverage < 0.6
        explorer.turn(math.tau)
        states = [explorer.explore(most_views=views).room(first.id) for views in (0, 1, 1)]
    assert any(state.coverage >= 0.85 and not state.open for state in states)


@pytest.mark.parametrize("from_wall_m", [0.55, 0.75, 1.1])
@pytest.mark.parametrize("yaw", [0.0, 0.4, 0.8])
def test_a_start_that_faces_a_near_wall_has_frontiers_that_lead_to_the_whole_room(from_wall_m, yaw):
    with Explorer(room(4, 3), Pose(4 - from_wall_m, 2.2, yaw)) as explorer:
        (found,) = explorer.explore(most_views=12).rooms
    assert found.area_m2 > 10 and not found.open


def test_a_speck_in_a_doorway_does_not_hide_what_lies_beyond():
    plan = examined_room().paint("floor", 4.9, 2, 5.2, 2.8).paint("furniture", 5.2, 2.3, 5.3, 2.5).segment(2, 2)
    assert len(plan.doorways) == 1
    assert any(math.dist(frontier.point, (5.2, 2.4)) < 0.5 for frontier in plan.frontiers)
