"""The map after a correction, and on a large floor."""

import numpy as np
import pytest

from navmcp_edge.bench.replanning import START, storey
from navmcp_edge.core.geometry import STILL, Pose
from navmcp_edge.core.grid import NEARBY_M
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.marks import NamedPlace
from navmcp_edge.core.motion import Situation
from navmcp_edge.core.records import Sighting
from navmcp_edge.navigation.motion.moves import Mover
from navmcp_edge.perception.semantic_map import SemanticMap
from tests.support.driving import PROFILE, made_up_scan, patch

LATER = Pose(0.0, 0.6, 0.05)


def two_stretches():
    """A box seen at the start and another 10 m on, each with a chair and a name; then the second is corrected."""
    semantic_map = SemanticMap(PROFILE, "first", 1)
    for x in (0.0, 10.0):
        box = [(*point, 0.3) for point in patch(x + 2, x + 2.2, -0.2, 0.2)]
        scan = made_up_scan(Pose(x), obstacles=box, sight_m=1.6)
        semantic_map.integrate(type(scan)(**vars(scan) | {"walked_m": x}))
        semantic_map.occupancy.mark_examined(Pose(x))
        chair = Sighting("chair", 1.0, (0.4, 0.4, 0.6, 0.6), (x + 2, 0, 0.4), 0.4, 0.8, Pose(x), x, "k1", int(x) + 1)
        semantic_map.objects.mark(chair)
        semantic_map.named += (NamedPlace(f"spot {x}", (x + 1, 0), x),)
    before = Pose(), Pose(10.0)
    return semantic_map, MapShift((0.0, 10.0), before, (Pose(), before[1].compose(LATER)), "first")


def test_cells_objects_and_names_move_with_the_stretch_that_saw_them():
    semantic_map, shift = two_stretches()
    semantic_map.redraw(shift, Pose())()
    grid, there = semantic_map.occupancy.snapshot(), Pose(10.0).compose(LATER)
    assert grid.blocked[grid.cells(np.array([(2.1, 0), there.place((2.1, 0))]))].all()
    assert not grid.blocked[grid.cells((12.1, 0))] and grid.examined[grid.cells(there.place((1.2, 0)))]
    assert np.allclose([each.position[:2] for each in semantic_map.objects.instances], [(2, 0), there.place((2, 0))])
    assert np.allclose([place.point for place in semantic_map.named], [(1, 0), there.place((1, 0))])


def test_redrawing_does_not_bring_back_what_an_earlier_search_examined():
    semantic_map, shift = two_stretches()
    use = semantic_map.redraw(shift, Pose())
    semantic_map.begin_mission()
    use()
    assert not semantic_map.occupancy.snapshot().examined.any()
    semantic_map.redraw(shift, Pose())()
    assert not semantic_map.occupancy.snapshot().examined.any()


def test_on_a_large_floor_a_walking_robot_surveys_only_its_surroundings_and_loses_nothing():
    semantic_map = storey(40, 30)
    whole = semantic_map.snapshot(START).plan
    for x in (6.0, 12.0, 18.0):
        near = semantic_map.snapshot(Pose(x, 5.0), walking=True).plan
        assert max(near.grid.free.shape) * near.grid.cell_m < 2 * NEARBY_M + 1
        assert {room.id for room in near.rooms} == {room.id for room in whole.rooms}
        assert len(near.frontiers) == len(whole.frontiers) and len(near.doorways) == len(whole.doorways)
        assert all(near.room_at(room.centre) == room.id for room in whole.rooms)


def test_on_a_large_floor_a_walk_is_replanned_nearby_all_the_way_to_its_goal():
    occupancy, asked = storey(40, 30).occupancy, []
    mover = Mover(PROFILE, lambda near: asked.append(near) or occupancy.snapshot(near))
    walk, now = mover.walk_to(Situation(0.0, START, STILL), (36.1, 28.0)), None
    with pytest.raises(StopIteration) as end:
        while True:
            step = walk.send(now)
            now = Situation(step.t + 1.6, step.poses[:8][-1], STILL)
    assert end.value.value.result == "arrived" and asked.count(None) == 1 and len(asked) > 50
