"""The real shim, over its real socket, on the stand-in for habitat-sim."""

import math
from contextlib import contextmanager

import numpy as np
import pytest

from navmcp_edge.assembly.simulators import open_simulator
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Twist
from navmcp_edge.mapping.range_scan import scan_depth
from navmcp_edge.sim.scene import Scene, box
from tests.support.habitat import habitat_settings, running_shim
from tests.support.scenes import GREY, RED, WOOD, Rig, block, room

ROOM = room(4, 3)
UPSTAIRS_M = 1.8
STAIRS = [box((2 + 0.3 * n, 0, 0), (2.3 + 0.3 * n, 2, 0.15 * (n + 1)), GREY) for n in range(12)]
TWO_FLOORS = Scene([box((0, 0, -0.1), (2, 2, 0), WOOD), *STAIRS, box((5.6, 0, 1.7), (9.6, 2, UPSTAIRS_M), WOOD)])


class HabitatRig(Rig):
    def __init__(self):
        self.now = 0.0


@pytest.fixture(scope="module")
def socket():
    with running_shim() as path:
        yield path


@pytest.fixture
def agent(socket, tmp_path):
    @contextmanager
    def place(scene, start, profile="habitat-hm-eqa", **settings):
        rig = HabitatRig()
        given = habitat_settings(tmp_path, socket, scene, start, profile, **{"sim__drift": 0} | settings)
        with open_simulator(given, lambda: rig.now) as rig.sim:
            rig.body, rig.camera = rig.sim.robot.body, rig.sim.robot.camera
            yield rig

    return place


@pytest.mark.parametrize("profile", ["habitat-hm-eqa", "habitat-express", "go2"])
def test_a_thing_ahead_and_to_the_left_is_seen_there_in_depth_and_in_colour(agent, profile):
    with agent(room(4, 5, extras=[block(1.2, 3.7, (0.4, 0.4, 0.7), RED)]), (2, 1, math.pi / 2), profile) as rig:
        view = rig.camera.view()
        scan = scan_depth(view.depth, rig.sim.robot.profile)
    inside = scan.obstacles[(scan.obstacles[:, 0] < 3.5) & (np.abs(scan.obstacles[:, 1]) < 1.5)]
    assert inside[:, 0].min() == pytest.approx(2.5, abs=0.03)
    assert [inside[:, 1].min(), inside[:, 1].max()] == pytest.approx([0.6, 1.0], abs=0.06)
    assert len(scan.drops) == 0, "the navmesh floats above the floor, and the camera must not"

    x, y, z, _ = np.linalg.inv(view.to_body) @ (2.5, 0.8, 0.35, 1)
    lens = view.intrinsics
    red, green, _ = view.rgb[round(lens.cy + lens.fy * y / z), round(lens.cx + lens.fx * x / z)].astype(int)
    assert red > 4 * green


def test_a_still_has_its_own_size(agent):
    with agent(ROOM, (1, 1, 0), "go2") as rig:
        assert [rig.camera.view(still=still).rgb.shape for still in (False, True)] == [(360, 640, 3), (1080, 1920, 3)]


def test_it_walks_arcs_in_the_scenes_frame_and_knows_only_how_far_it_has_come(agent):
    with agent(ROOM, (3, 1, math.pi / 2)) as rig:
        rig.body.move(Twist(0.5, 0, 0.5))
        for _ in range(20):
            rig.wait(math.pi / 20)
            rig.body.move(Twist(0.5, 0, 0.5))
        true, felt = rig.sim.true_pose, rig.body.state().pose
        assert (*true.xy, abs(true.yaw)) == pytest.approx((2, 2, math.pi), abs=0.01)
        assert (*felt.xy, felt.yaw) == pytest.approx((1, 1, math.pi / 2), abs=0.01)
        assert rig.sim.trace[0] == pytest.approx((0, 3, 1, math.pi / 2), abs=1e-3)
        assert rig.sim.collisions == 0


def test_a_command_runs_out(agent):
    with agent(ROOM, (1, 1, 0)) as rig:
        rig.body.move(Twist(0, 0.2, 0))
        rig.wait(5)
        assert rig.camera.depth().pose.xy == pytest.approx((0, 0.2 * rig.sim.robot.profile.command_hold_s), abs=1e-3)


def test_each_separate_contact_is_one_collision(agent):
    with agent(ROOM, (3.5, 1, 0)) as rig:
        rig.drive(Twist(0.5, 0, 0), 4)
        assert (rig.sim.collisions, rig.sim.true_pose.x) == (1, pytest.approx(3.9, abs=0.03))
        rig.drive(Twist(-0.2, 0, 0), 2)
        assert rig.sim.collisions == 1
        rig.drive(Twist(0.5, 0, 0), 3)
        assert rig.sim.collisions == 2


@pytest.mark.parametrize(("x", "floor_z", "floor_m2"), [(1, 0, 4), (8, UPSTAIRS_M, 8)])
def test_the_area_is_of_the_starts_floor_with_its_first_stairs(agent, x, floor_z, floor_m2):
    with agent(TWO_FLOORS, (x, 1, 0), sim__floor_z=floor_z) as rig:
        assert floor_m2 < rig.sim.area_m2 < floor_m2 + 2.5
        assert rig.sim.bounds_m2 == pytest.approx(9.6 * 2)


def test_it_keeps_to_its_floor_though_the_navmesh_goes_upstairs(agent):
    with agent(TWO_FLOORS, (1.5, 1, 0)) as rig:
        rig.drive(Twist(0.6, 0, 0), 12)
        assert (rig.sim.collisions, rig.sim.true_pose.x) == (1, pytest.approx(2.9, abs=0.05))


def test_a_published_navmesh_serves_only_the_agent_that_it_was_made_for(agent, tmp_path):
    (tmp_path / "house.navmesh").write_text("0.5 1.5")  # Wider than it should be, to tell it from a computed one.
    with agent(ROOM, (2, 1.5, 0)) as rig:
        assert rig.sim.area_m2 == pytest.approx(3 * 2, rel=0.03)
    with agent(ROOM, (2, 1.5, 0), "go2") as rig:
        assert rig.sim.area_m2 == pytest.approx(3.7 * 2.7, rel=0.03)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"sim__start": (4.8, 1, 0)}, "not on walkable floor. The nearest is"),
        ({"sim__start": (40, 1, 0)}, "No navmesh is near"),
        ({"sim__floor_z": -1.0}, "at height -1 is not on walkable floor"),
        ({"sim__scene": "/nowhere/house.glb"}, "finds no scene file /nowhere/house.glb"),
        ({"sim__scene": __file__}, "Habitat cannot load the scene"),
        ({"sim__scene": None}, "Habitat needs a scene"),
        ({"robot__camera__depth_size": (200, 50)}, "depth_size makes a view 47 degrees high"),
        ({"robot__camera__still_size": (8000, 6000)}, "The most is 4096 a side"),
    ],
)
def test_what_cannot_be_used_is_refused_and_the_shim_serves_the_next(agent, settings, complaint):
    with pytest.raises(BadInput, match=complaint), agent(ROOM, (1, 1, 0), **settings):
        pass
    with agent(ROOM, (1, 1, 0)) as rig:
        assert rig.camera.depth().range_m.any()


def test_a_damaged_navmesh_is_named(agent, tmp_path):
    (tmp_path / "house.navmesh").write_text("torn")
    with pytest.raises(BadInput, match=r"house\.navmesh is damaged"), agent(ROOM, (1, 1, 0)):
        pass
