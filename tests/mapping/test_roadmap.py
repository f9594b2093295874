import math
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.mapping.occupancy import OccupancyMap
from navmcp_edge.mapping.roadmap import Roadmap
from tests.support.driving import PROFILE

START = Pose(1, 1)
X, Y = np.meshgrid(np.arange(161) * 0.05 + 0.025, np.arange(81) * 0.05 + 0.025)
NOWHERE = np.zeros_like(X, bool)


def two_rooms(door_m=0.8, unseen=NOWHERE):
    """8 x 4 m, with a wall at x = 4 and its doorway centred on y = 3."""
    blocked = (np.abs(X - 4) < 0.05) & (np.abs(Y - 3) > door_m / 2)
    blocked[[0, -1]] = blocked[:, [0, -1]] = True
    empty = OccupancyMap(PROFILE).snapshot()
    layers = {name: NOWHERE for name, layer in vars(empty).items() if isinstance(layer, np.ndarray)}
    return replace(empty, origin=(0, 0), **{**layers, "free": ~blocked & ~unseen, "blocked": blocked})


def test_a_path_runs_from_start_to_goal_through_the_middle_of_a_narrow_doorway():
    path = np.array(Roadmap(two_rooms(), PROFILE, START).path_to((7, 1)))
    assert path[[0, -1]].tolist() == [[1, 1], [7, 1]]
    assert path[np.abs(path[:, 0] - 4).argmin(), 1] == pytest.approx(3, abs=0.06)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.2


def test_walking_distance_goes_round_by_the_door():
    grid = two_rooms()
    roadmap = Roadmap(grid, PROFILE, START)
    assert roadmap.walk_m[grid.cells((7, 1))] == pytest.approx(2 * math.hypot(3, 1.9), rel=0.08)
    assert roadmap.walk_m[grid.cells((3.85, 1))] == math.inf
    assert roadmap.clearance_m[grid.cells((3.51, 1.5))] == pytest.approx(0.45)


def test_a_gap_too_narrow_is_no_way():
    grid = two_rooms(0.4)
    roadmap = Roadmap(grid, PROFILE, START)
    assert (roadmap.path_to((7, 1)), roadmap.walk_m[grid.cells((7, 1))]) == (None, math.inf)


def test_it_leaves_a_start_that_is_closer_to_a_wall_than_it_would_choose():
    assert Roadmap(two_rooms(), PROFILE, Pose(3.8, 1)).path_to((1, 1))[-1] == (1, 1)


def test_unseen_floor_is_crossed_only_on_request():
    grid = two_rooms(unseen=np.abs(X - 5.5) < 0.3)
    assert Roadmap(grid, PROFILE, START).path_to((7, 1)) is None
    assert Roadmap(grid, PROFILE, START, through_unseen=True).path_to((7, 1))[-1] == (7, 1)


def test_it_never_enters_a_place_to_keep_out_of_and_skirts_one_to_avoid():
    band = np.abs(X - 2) < 0.03
    assert Roadmap(two_rooms(), PROFILE, START, band).path_to((3, 1)) is None
    assert Roadmap(two_rooms(), PROFILE, START, avoid=band).path_to((3, 1))[-1] == (3, 1)
    assert max(y for _, y in Roadmap(two_rooms(), PROFILE, START, avoid=band & (Y < 1.5)).path_to((3, 1))) > 1.75


def test_a_goal_in_a_wall_is_reached_only_as_nearly_as_allowed():
    roadmap = Roadmap(two_rooms(), PROFILE, START)
    assert roadmap.path_to((4, 1)) is roadmap.path_to((math.nan, 1), 9) is roadmap.path_to((90, 1), 1) is None
    assert 0.25 < math.dist(roadmap.path_to((4, 1), 0.5)[-1], (4, 1)) <= 0.5
