import numpy as np
import pytest

from navmcp_edge.control.costmap import FRAMES_FOR_HOLE, MEMORY_M, MISSES_TO_FORGET, LocalCostmap
from navmcp_edge.core.geometry import Pose
from tests.support.driving import ORIGIN, PROFILE, made_up_scan, patch

AHEAD = patch(1.1, 2.5, -1, 1)


@pytest.fixture
def around():
    return LocalCostmap(PROFILE, ORIGIN)


def kind(around, x, y=0.0):
    nearby = around.clearance
    cell = nearby.cells((x + 0.01, y + 0.01))
    return "clear" if nearby.clear[cell] else "blocked" if nearby.blocked[cell] else "unknown"


def see(around, frames=1, age_m=0.0, **scan):
    for _ in range(frames):
        around.see(made_up_scan(**scan), age_m)


def test_arming_clears_a_disc_and_then_only_the_ring_that_rays_pass_over(around):
    around.vouch(ORIGIN, 0.0)
    assert [kind(around, x) for x in (-0.6, -0.4, 0.4, 0.6)] == ["unknown", "clear", "clear", "unknown"]
    see(around, sight_m=0.5)
    assert [kind(around, x) for x in (-0.6, 0.7, 1.0)] == ["unknown", "clear", "unknown"]
    see(around, sight_m=3)
    assert [kind(around, x) for x in (1.0, 1.4)] == ["clear", "unknown"]


def test_away_from_arming_rays_overhead_do_not_make_floor_clear(around):
    around.vouch(ORIGIN, 0.0)
    see(around, age_m=MEMORY_M, sight_m=3)
    assert kind(around, 0.8) == "unknown"


def test_arming_does_not_erase_a_known_obstacle(around):
    see(around, obstacles=[(0.41, 0.01, 0.2)])
    around.vouch(ORIGIN, 0.0)
    assert kind(around, 0.4) == "blocked"


@pytest.mark.parametrize(("hole_m", "expected"), [(0.15, "clear"), (0.4, "unknown")])
def test_only_small_gaps_are_bridged(around, hole_m, expected):
    see(around, floor=np.vstack([patch(1.1, 1.5, -1, 1), patch(1.5 + hole_m, 2.5, -1, 1)]))
    assert kind(around, 1.5 + hole_m / 2) == expected


def test_floor_that_was_seen_is_not_clear_once_frames_in_a_row_show_a_hole_in_it(around):
    see(around, floor=AHEAD)
    for _ in range(2):
        see(around, FRAMES_FOR_HOLE - 1, holes=[(1.51, 0.01)])
        see(around)
    assert kind(around, 1.5) == "clear"
    see(around, FRAMES_FOR_HOLE, holes=[(1.51, 0.01)])
    assert kind(around, 1.5) == "unknown"


def test_a_hole_is_forgotten_only_when_floor_is_seen_there_from_near(around):
    see(around, FRAMES_FOR_HOLE, floor=AHEAD, holes=[(1.51, 0.01)])
    see(around, 2 * MISSES_TO_FORGET, pose=Pose(-1, 0), floor=AHEAD)
    see(around, MISSES_TO_FORGET - 1, floor=AHEAD)
    assert kind(around, 1.5) == "unknown"
    see(around, floor=AHEAD)
    assert kind(around, 1.5) == "clear"


def test_the_shadow_of_an_obstacle_is_not_bridged(around):
    see(around, floor=AHEAD[(np.abs(AHEAD - (1.575, 0.025)) > 0.075).any(axis=1)], obstacles=[(1.51, 0.01, 0.1)])
    assert kind(around, 1.55) == "unknown"


def test_knowledge_expires_by_distance_and_never_by_time(around):
    see(around, floor=AHEAD, obstacles=[(2.01, 0.01, 0.2)])
    see(around, t=1e6, age_m=MEMORY_M - 0.1)
    assert [kind(around, 1.5), kind(around, 2)] == ["clear", "blocked"]
    see(around, age_m=MEMORY_M + 0.1)
    assert [kind(around, 1.5), kind(around, 2)] == ["unknown", "unknown"]


def test_floor_under_the_body_is_clear_though_it_has_expired_and_floor_before_the_nose_is_not(around):
    see(around, floor=AHEAD)
    see(around, pose=Pose(1.7, 0), age_m=MEMORY_M + 0.1)
    assert [kind(around, x) for x in (1.7, 1.9, 2.05)] == ["clear", "clear", "unknown"]


def test_the_track_behind_outlasts_the_floor_beside_it(around):
    see(around, floor=AHEAD)
    see(around, pose=Pose(1.7, 0), age_m=2.0)
    see(around, pose=Pose(2.7, 0), age_m=MEMORY_M + 0.5)
    assert [kind(around, 1.7), kind(around, 1.7, 0.8), kind(around, 2.9)] == ["clear", "unknown", "unknown"]


@pytest.mark.parametrize(("yaw", "expected"), [(0, "clear"), (np.pi, "unknown")], ids=["backing", "facing forward"])
def test_the_last_metre_of_a_long_way_is_known_again_only_when_backing_along_it(around, yaw, expected):
    for x in np.arange(0, 6, 0.07):
        see(around, pose=Pose(x), age_m=x, floor=patch(x, x + 0.5, -0.4, 0.4))
    for x in np.arange(6, 2.5, -0.07):
        see(around, pose=Pose(x, 0, yaw), age_m=6.0)
    assert [kind(around, 1.6), kind(around, 0.5)] == [expected, "unknown"]


def test_shuffling_on_a_spot_does_not_use_up_the_way_back(around):
    for x in np.arange(0, 2, 0.07):
        see(around, pose=Pose(x), age_m=x, floor=patch(x, x + 0.5, -0.8, 0.8))
    for step in range(30):
        see(around, pose=Pose(2, 0.25 * (step % 2), np.pi / 2), age_m=2 + 0.2 * step)
    assert [kind(around, 1.0), kind(around, 1.0, -0.7), kind(around, 0.3)] == ["clear", "unknown", "unknown"]


def test_an_obstacle_is_forgotten_only_after_several_frames_see_through_it(around):
    see(around, floor=AHEAD, obstacles=[(1.51, 0.01, 0.2)])
    see(around, MISSES_TO_FORGET - 1, floor=AHEAD, sight_m=3)
    assert kind(around, 1.5) == "blocked"
    see(around, floor=AHEAD, sight_m=3)
    assert kind(around, 1.5) == "clear"


@pytest.mark.parametrize(
    ("obstacle", "sight_m"),
    [((0.7, 0, 0.08), 3), ((0.45, 0, 0.4), 3), ((1.3, 0.9, 0.3), 3), ((1.5, 0, 0.3), 1), ((1.5, 0, 0.3), None)],
    ids=["below the view", "nearer than depth begins", "at the picture's edge", "hidden", "no depth"],
)
def test_an_obstacle_that_could_not_be_seen_is_kept(around, obstacle, sight_m):
    see(around, obstacles=[np.add(obstacle, 0.01)])
    see(around, 3 * MISSES_TO_FORGET, sight_m=sight_m)
    assert kind(around, *obstacle[:2]) == "blocked"


def test_rays_above_a_drop_do_not_fill_it(around):
    see(around, drops=[(2.01, 0.01)])
    see(around, 3 * MISSES_TO_FORGET, sight_m=3)
    assert kind(around, 2) == "blocked"


def test_what_is_known_stays_put_as_the_grid_scrolls_and_is_lost_beyond_it(around):
    see(around, obstacles=[(1.01, -1.01, 0.2)])
    see(around, pose=Pose(2, -3))
    assert around.clearance.centres(around.clearance.blocked) == pytest.approx(np.array([[1.025, -1.025]]))
    see(around, pose=Pose(40, 40))
    see(around)
    assert not around.clearance.blocked.any()


@pytest.mark.parametrize("thing", [{"obstacles": [(1.51, 0.01, 0.3)]}, {"drops": [(1.51, 0.01)]}])
def test_what_turns_up_on_clear_floor_takes_the_floor_that_it_hides_with_it(around, thing):
    see(around, floor=AHEAD)
    see(around, floor=patch(1.1, 2.5, 0.3, 1), sight_m=1.15, **thing)
    assert [kind(around, x) for x in (1.3, 1.5, 1.9, 2.4)] == ["clear", "blocked", "unknown", "clear"]
    assert kind(around, 1.9, 0.45) == "clear"


def test_an_obstacle_already_known_leaves_the_floor_behind_it_remembered(around):
    see(around, floor=AHEAD, obstacles=[(1.51, 0.01, 0.3)])
    see(around, obstacles=[(1.56, 0.01, 0.3)], sight_m=1.15)
    assert kind(around, 1.9) == "clear"
