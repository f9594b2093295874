"""What counts as examined, and how an open plan is divided, on painted maps."""

from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.marks import Fence
from navmcp_edge.core.reach import Reach
from navmcp_edge.mapping.coverage import high_points_in_view
from navmcp_edge.mapping.floorplan import RoomSegmenter
from navmcp_edge.navigation.planning.viewpoints import next_view, next_view_up
from tests.support.mapping import PROFILE, Sketch
from tests.support.scenes import Rig, room


def examined_room(length=6, width=5):
    sketch = Sketch().room(0, 0, length, width)
    sketch.examined[:] = True
    return sketch


def segment(sketch, seeds=(), **changes):
    return RoomSegmenter(PROFILE).segment(replace(sketch.grid(), **changes), Pose(1, 1), seeds=seeds)


def test_a_thing_that_may_be_on_a_shelf_needs_the_walls_examined_too():
    sketch = examined_room()
    assert segment(sketch).room(1).coverage == 1
    plan = segment(sketch, reach=Reach(look_up=True))
    assert plan.room(1).coverage == 0
    assert next_view(plan, 1) is None
    assert next_view_up(plan, 1).tilt_rad == PROFILE.max_tilt_rad
    assert segment(sketch, reach=Reach(look_up=True), examined_high=sketch.grid().blocked).room(1).coverage == 1


def test_a_gap_counts_only_if_the_thing_could_fit_in_it():
    sketch = examined_room()
    for x in (1.5, 3, 4.5):
        sketch.examined[sketch.within(x, 0.5, x + 0.4, 4.5)] = False
    assert segment(sketch, reach=Reach(least_m=0.2)).room(1).coverage < 0.85
    assert segment(sketch, reach=Reach(least_m=1.4)).room(1).coverage == 1


def test_floor_behind_a_keep_out_line_is_not_covered_though_it_is_in_view():
    across = segment(examined_room(), fences=(Fence((3, 0), (3, 5), 0.15),))
    assert across.fenced_off and across.room(1).open
    assert across.room(1).coverage == pytest.approx(0.5, abs=0.1)
    along_a_wall = segment(examined_room(), fences=(Fence((5.9, 0), (5.9, 5), 0.15),))
    assert not along_a_wall.fenced_off and along_a_wall.room(1).coverage == 1


@pytest.mark.parametrize(("sides", "least_m", "shapes"), [(0b1, 1.2, 1), (0b101, 1.2, 0), (0b1, 0.2, 0)])
def test_a_large_shape_seen_from_one_side_asks_for_another(sides, least_m, shapes):
    sketch = examined_room(8, 7).paint("furniture", 4, 0.6, 5.8, 1.5)
    seen = (sketch.grid().blocked * sides).astype(np.uint8)
    plan = segment(sketch, reach=Reach(4.5, least_m=least_m), sides=seen)
    assert len(plan.shapes) == shapes
    assert all(abs(shape.view.yaw) > 0.7 for shape in plan.shapes)


def test_an_open_plan_is_divided_between_its_kinds_of_room_and_a_small_room_is_not():
    seeds = [((1, 2), "living room"), ((2, 4), "living room"), ((5, 2), "kitchen")]
    assert len(segment(examined_room(), seeds).rooms) == 1
    plan = segment(examined_room(10, 5), [*seeds[:2], ((9, 2), "kitchen")])
    assert len(plan.rooms) == 2
    assert plan.room_at((1, 1)) == plan.room_at((3, 4)) != plan.room_at((8, 4))
    assert [plan.between_zones((x, 2)) for x in (2, 5, 8)] == [False, True, False]


@pytest.mark.parametrize(("range_m", "examined"), [(1.7, True), (1.3, False)])
def test_a_wall_is_examined_only_from_where_a_thing_on_its_shelf_would_be_whole(range_m, examined):
    wall_m = range_m + PROFILE.camera.forward_m
    view = Rig(room(6, 4), Pose(6 - wall_m, 2, 0)).camera.view()
    tilted = replace(view, to_body=PROFILE.camera_to_body(0, -PROFILE.max_tilt_rad))
    assert (high_points_in_view(tilted, 4.5)[:, 0].min() < wall_m) == examined
