"""The mapper on made-up scans of walls, with odometry that drifts."""

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.mapping.slam.mapper import Closure, Mapper
from navmcp_edge.mapping.slam.nodes import NodeBuilder, PlanarScan, newest_of
from navmcp_edge.mapping.slam.pose_graph import PoseGraph
from navmcp_edge.mapping.slam.scan_matcher import Match
from tests.support.lasers import RING, lap, laser, walls_of

CORRIDOR = walls_of((-50, -1, 100, 1))


def mapped(walls, path, *, scale=1.0, bias_rad_per_m=0.0, range_m=4.0):
    builder, mapper, odometry, chance = NodeBuilder(), Mapper(), Pose(), np.random.default_rng(0)
    truth = []
    for index, (before, pose) in enumerate(zip([path[0], *path], path, strict=False)):
        step = before.relative(pose)
        odometry = odometry.compose(Pose(step.x * scale, step.y * scale, step.yaw + bias_rad_per_m * step.x))
        points = odometry.to_parent(laser(walls, pose, range_m, chance))
        if node := builder.add(PlanarScan(float(index), odometry, points, index * 0.4)):
            mapper.add(node)
            truth.append(path[0].relative(pose))
    return mapper, truth, odometry


def errors_m(mapper, truth):
    return [node.pose.distance_to(pose.xy) for node, pose in zip(mapper.nodes, truth, strict=True)]


def test_a_loop_is_closed_where_odometry_ends_metres_off():
    mapper, truth, odometry = mapped(RING, lap(1.3), scale=1.05, bias_rad_per_m=0.01)
    assert odometry.distance_to(truth[-1].xy) > 2 and max(errors_m(mapper, truth)) < 0.6
    assert errors_m(mapper, truth)[-1] < 3 * mapper.uncertainty_m(0.4)
    first, second = (
        node.pose for node, pose in zip(mapper.nodes, truth, strict=True) if pose.distance_to((2, 0)) < 0.1
    )
    assert first.distance_to(second.xy) < 0.05


def test_a_bare_corridor_is_crossed_on_odometry_and_the_doubt_grows():
    path = [Pose(0.4 * step) for step in range(80)]
    mapper, truth, odometry = mapped(CORRIDOR, path, scale=1.02, bias_rad_per_m=0.005)
    end = mapper.nodes[-1].pose
    assert abs(odometry.y) > 2 and abs(end.y) < 0.15 * abs(odometry.y)
    assert end.x == pytest.approx(1.02 * truth[-1].x, abs=0.2)
    assert errors_m(mapper, truth)[-1] < 3 * mapper.uncertainty_m(0.4)
    assert mapper.uncertainty_m(0.4) > 2 * mapper.uncertainty_m(mapper.nodes[-6].walked_m)


def test_with_nothing_in_range_it_follows_odometry():
    mapper, _, odometry = mapped(CORRIDOR, [Pose(0.4 * step) for step in range(40)], range_m=0.5)
    assert mapper.nodes[-1].pose.distance_to(odometry.xy) < 1e-6


def test_one_wrong_loop_closure_moves_nothing():
    mapper, truth, _ = mapped(RING, lap(0.6))
    here, wrong = mapper.nodes[-1].pose, Pose(1.5, -1.0, 0.2)
    mapper.offer(Closure(1, len(mapper.nodes), Match(wrong.compose(here), np.eye(3) * 1e4, 0.9), wrong))
    assert mapper.nodes[-1].pose == here and max(errors_m(mapper, truth)) < 0.1


def test_the_graph_gives_up_a_closure_that_others_contradict():
    graph, sure = PoseGraph(), np.eye(3) * 1e4
    for step in range(30):
        graph.add(Pose(float(step)), sure if step == 0 else np.eye(3) * 400)
    for end in (26, 28, 30):
        graph.close(1, end, Pose(end - 1.0), sure)
    graph.close(1, 29, Pose(26.0, 1.0), sure)
    assert np.abs(graph.poses[1:, :2] - [(step, 0) for step in range(30)]).max() < 0.05


def test_walking_the_same_way_again_adds_few_nodes_to_keep():
    nodes = mapped(RING, lap(3))[0].nodes
    once, twice, thrice = (len(newest_of(nodes[: len(nodes) * laps // 3])) for laps in (1, 2, 3))
    assert once > 40 and thrice - twice < once / 3
