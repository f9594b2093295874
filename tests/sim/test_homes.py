import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.sim.episodes import write_set
from navmcp_edge.sim.floorplan import LAYOUTS
from navmcp_edge.sim.gltf import load_scene
from navmcp_edge.sim.homes import builtin_home, generate_home
from tests.support.scenes import Rig

SHARED = Path(__file__).parents[3] / "shared" / "homes"
ESSENTIALS = {
    "living room": {"sofa", "tv", "tv stand", "plant", "floor lamp"},
    "kitchen": {"fridge", "stove", "sink", "dining table", "chair"},
    "bedroom": {"bed", "wardrobe"},
    "bathroom": {"toilet", "bathtub", "sink"},
    "office": {"desk", "office chair", "monitor", "bookshelf"},
    "laundry room": {"washing machine"},
    "dining room": {"dining table", "chair"},
}


@pytest.fixture(scope="module", params=[(layout, rooms) for layout in LAYOUTS for rooms in (2, 5, 10)], ids=str)
def home(request):
    layout, rooms = request.param
    home = generate_home(rooms + len(layout), layout, rooms)
    assert len(home.rooms) == rooms
    return home


def test_each_room_has_its_furniture_inside_its_own_walls(home):
    for room in home.rooms:
        things = [thing for thing in home.objects if thing.room is room]
        assert {thing.label for thing in things} >= ESSENTIALS[room.name]
        assert all(room.holds(*thing.low[:2]) and room.holds(*thing.high[:2]) for thing in things)


def test_only_chairs_are_tucked_into_other_things(home):
    for a, b in combinations([thing for thing in home.objects if "chair" not in thing.label], 2):
        assert min(np.minimum(a.high, b.high) - np.maximum(a.low, b.low)) < 0.02, (a, b)


def test_everything_can_be_walked_up_to(home):
    start = home.floor.cell(home.start.xy)
    for room in home.rooms:
        connected = np.isfinite(home.walk_m(room, room.centre))
        assert connected[start]
        connected &= home.floor.within([room.box])
        for thing in (thing for thing in home.objects if thing.room is room):
            assert np.hypot(home.floor.x - thing.centre[0], home.floor.y - thing.centre[1])[connected].min() < 2


def test_the_body_itself_gets_through_every_doorway(home):
    for door in home.plan.openings:
        assert not door.doorway or 0.799 < door.high - door.low < 1.001
        near, far = door.approaches(0.6)
        rig = Rig(home.scene, Pose(*near, Pose(*near).heading_to(far)))
        rig.drive(Twist(0.5), 2.7)
        assert rig.sim.collisions == 0
        assert rig.sim.true_pose.distance_to(far) < 0.1


def test_the_layouts_differ_in_how_rooms_join():
    def joins(layout):
        plan = generate_home(0, layout, 4).plan
        return [(gap.doorway, {room.name for room in plan.rooms if gap.serves(room)}) for gap in plan.openings]

    assert all(doorway and "hallway" in names for doorway, names in joins("corridor"))
    assert all(doorway and len(names - {"hallway"}) == 2 for doorway, names in joins("through"))
    assert [names for doorway, names in joins("open") if not doorway] == [{"living room", "kitchen"}]


def test_a_seed_gives_one_home():
    first, again, other = (generate_home(seed, "through", 3) for seed in (1, 1, 2))
    assert np.array_equal(first.scene.triangles, again.scene.triangles)
    assert first.truth() == again.truth() != other.truth()


@pytest.mark.parametrize("options", [{"layout": "maze"}, {"rooms": 1}, {"rooms": 11}, {"door_m": 0.2}])
def test_an_impossible_home_is_refused(options):
    with pytest.raises(BadInput, match="Choose from"):
        generate_home(0, **options)


def test_the_demo_starts_a_walk_away_from_a_green_sofa_and_a_tv_that_is_on():
    home = builtin_home()
    sofa, tv = (next(thing for thing in home.objects if thing.label == label) for label in ("sofa", "tv"))
    assert (len(home.rooms), sofa.colour, tv.on) == (4, "green", True)
    assert not tv.room.holds(*home.start.xy)
    assert all(6 <= home.walk_m(a.room, a.centre)[home.floor.cell(home.start.xy)] <= 8.5 for a in (sofa, tv))
    assert Rig(home.scene, home.start).sim.collisions == 0


def truth_of(episode, truth):
    """The answer, worked out afresh from the truth file."""
    question, room = episode["question"].replace("bike", "bicycle"), episode["room"]["name"]
    inside = [thing for thing in truth["objects"] if thing["room"] == room]
    if episode["category"] == "existence":
        return "yes" if any(re.search(rf"\b{thing['label']}\b", question) for thing in inside) else "no"
    alike = [thing for thing in inside if thing["label"] == episode["targets"][0]["label"]]
    if episode["category"] == "count":
        return ["one", "two", "three", "four"][len(alike) - 1]
    if episode["category"] == "state":
        return "yes" if alike[0]["on"] != (" off" in question.replace("office", "")) else "no"
    return alike[0]["colour" if episode["category"] == "colour" else "room"]


def test_written_episodes_start_on_open_floor_and_agree_with_their_truth_files(tmp_path):
    write_set(tmp_path, seed=0, homes=3)
    episodes = [json.loads(line) for line in (tmp_path / "episodes.jsonl").read_text().splitlines()]
    assert len({episode["id"] for episode in episodes}) == len(episodes)
    assert {episode["tier"] for episode in episodes} == {"room", "across", "far"}
    assert {episode["category"] for episode in episodes} == {"existence", "colour", "location", "count", "state"}
    scenes = {path.name: load_scene(path) for path in tmp_path.glob("*.glb")}
    for episode in episodes:
        truth = json.loads((tmp_path / episode["scene"]).with_suffix(".truth.json").read_text())
        assert episode["answer"] == truth_of(episode, truth), episode
        assert episode["choices"].count(episode["answer"]) == 1 < len(episode["choices"])
        (x0, y0, x1, y1), (x, y, yaw) = episode["room"]["box"], episode["start"]
        assert (x0 < x < x1 and y0 < y < y1) == (episode["tier"] == "room")
        least_m, most_m = {"room": (0, 8), "across": (6, 14), "far": (20, 99)}[episode["tier"]]
        assert least_m <= episode["shortest_m"] <= most_m
        assert Rig(scenes[episode["scene"]], Pose(x, y, yaw)).sim.collisions == 0


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared/homes")
def test_homes_made_elsewhere_load_and_their_starts_are_accepted():
    scenes = {path.name: load_scene(path) for path in SHARED.glob("*.glb")}
    for episode in map(json.loads, (SHARED / "episodes.jsonl").read_text().splitlines()):
        rig = Rig(scenes[episode["scene"]], Pose(*episode["start"]))
        rig.drive(Twist(wz=0.9), 4)
        assert rig.sim.collisions == 0
