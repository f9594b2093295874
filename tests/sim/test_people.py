import json
import math
import struct

import numpy as np
import pytest

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.sim.gltf import MAX_PEOPLE, PEOPLE_KEY, load_scene, save_scene
from navmcp_edge.sim.people import gap_m
from navmcp_edge.sim.scene import Person, Scene
from tests.support.scenes import Rig, room

START = Pose(3, 1.2)
HEAD_ON = ((7, 1.2), (0.6, 1.2))


def corridor(*people, width=2.4):
    return Scene(room(8, width).parts, people)


def follow(rig, seconds):
    """Where the first person is, ten times a second."""
    return [rig.wait(0.1) and rig.sim.people[0].pose for _ in range(round(10 * seconds))]


def test_someone_walking_nearer_shows_in_depth_and_in_colour():
    rig, empty = Rig(corridor(Person(route=HEAD_ON, speed_mps=1, berth_m=0)), START), Rig(corridor(), START)
    for ahead_m in (2.66, 1.66):
        rig.wait(1)
        empty.wait(1)  # The same moment has the same grain.
        view, bare = rig.camera.view(), empty.camera.view()
        legs_m = view.depth.range_m[30:50, 95:117]
        assert np.percentile(legs_m[legs_m > 0], 10) == pytest.approx(ahead_m, abs=0.25)
        changed = (view.rgb != bare.rgb).any(axis=2)
        assert changed[:, 280:360].mean() > 0.15 and not changed[:, :150].any()


def test_people_step_round_a_robot_and_stay_inside_the_walls():
    rig = Rig(corridor(Person(route=HEAD_ON)), START)
    walked = follow(rig, 12)
    assert min(pose.x for pose in walked) < 1 and walked[-1].x > 4
    assert min(gap_m(START, RobotProfile(), pose.xy) for pose in walked) > 0.2
    assert all(0.2 < pose.y < 2.2 for pose in walked)
    assert (rig.sim.collisions, rig.sim.bumped) == (0, 0)


def test_someone_with_no_room_to_pass_turns_back():
    rig = Rig(corridor(Person(route=((7, 0.5), (0.6, 0.5))), width=1), Pose(3, 0.5))
    along = [pose.x for pose in follow(rig, 10)]
    assert 3.6 < min(along) < 5.5 and max(along[40:]) > 6.5


@pytest.mark.parametrize(
    ("speed_mps", "velocity", "collisions", "bumped"),
    [
        (1.2, STILL, 0, 1),
        (2.0, Twist(-0.2), 0, 1),
        (1.2, Twist(0.2), 1, 0),
        (1.9, Twist(0.05), 1, 0),
        (0.0, Twist(0.6), 1, 0),
    ],
)
def test_a_contact_is_the_robots_only_if_it_was_moving_towards_the_person(speed_mps, velocity, collisions, bumped):
    rig = Rig(corridor(Person(route=((5, 1.2), (0.6, 1.2)), speed_mps=speed_mps, berth_m=0)), START)
    for _ in range(80):
        if not rig.sim.collisions + rig.sim.bumped:
            rig.drive(velocity, 0.05)
    assert (rig.sim.collisions, rig.sim.bumped) == (collisions, bumped)
    assert [each.kind for each in rig.sim.contacts] == ["person"] * collisions
    assert 0 <= gap_m(rig.sim.true_pose, RobotProfile(), rig.sim.people[0].pose.xy) < 0.05


def test_turning_into_someone_is_the_robots_doing():
    rig = Rig(corridor(Person(route=((3, 1.7), (3.1, 1.7)), speed_mps=0)), START)
    rig.drive(Twist(wz=0.9), 2)
    assert (rig.sim.collisions, rig.sim.bumped) == (1, 0)


def test_nobody_starts_on_top_of_the_robot():
    rig = Rig(corridor(Person(route=(START.xy, (7, 1.2)))), START)
    assert rig.sim.people[0].pose.xy == (7, 1.2)


def test_people_are_kept_in_a_scene_file(tmp_path):
    scene = corridor(Person(route=HEAD_ON, speed_mps=0.9, berth_m=0.1))
    save_scene(scene, tmp_path / "scene.glb")
    assert load_scene(tmp_path / "scene.glb").people == list(scene.people)


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ([{"route": [[0, 0]]}], r"navmcp_people\.0\.route"),
        ([{"route": [[0, 0], [1, math.nan]]}], r"navmcp_people\.0\.route\.1\.1"),
        ([{"route": HEAD_ON, "speed": 1}], r"navmcp_people\.0\.speed"),
        ("many", "bad navmcp_people"),
        ([{"route": HEAD_ON}] * (MAX_PEOPLE + 1), "51 people"),
    ],
)
def test_badly_described_people_are_refused(tmp_path, people, message):
    path = tmp_path / "scene.glb"
    save_scene(corridor(), path)
    data = path.read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    header = json.loads(data[20:end])
    header["scenes"][0]["extras"] = {PEOPLE_KEY: people}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 4)
    rest = struct.pack("<I", len(text)) + b"JSON" + text + data[end:]
    path.write_bytes(data[:8] + struct.pack("<I", 12 + len(rest)) + rest)
    with pytest.raises(BadInput, match=message):
        load_scene(path)
