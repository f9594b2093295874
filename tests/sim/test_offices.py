import json
from pathlib import Path

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.sim.gltf import load_scene
from navmcp_edge.sim.offices.__main__ import place, write_set
from navmcp_edge.sim.offices.building import generate_office
from navmcp_edge.sim.offices.tasks import walk_to_door_m
from navmcp_edge.sim.scene import Scene
from tests.support.scenes import Rig

EXAMPLES = Path(__file__).parents[2] / "examples" / "offices"


@pytest.fixture(scope="module", params=[(1, 0), (2, 1)], ids=str)
def made(request):
    _, office, episodes = place(*request.param)
    return office, {episode["category"]: episode for episode in episodes}


def test_meeting_rooms_differ_only_in_their_numbers_and_codes(made):
    office, _ = made
    rooms = office.bays("meeting room")
    assert len({tuple(a.label for a in office.objects if a.room == bay.room) for bay in rooms}) == 1
    for label in ("door sign", "screen"):
        assert len({office.things(label, bay)[0].text for bay in rooms}) == len(rooms) == 4
    assert all(bay.name.endswith(office.things("door sign", bay)[0].text) for bay in rooms)


def test_the_nearest_coffee_shop_is_the_shorter_walk_and_not_the_shorter_line(made):
    office, episodes = made
    start, shops = Pose(*episodes["nearest"]["start"]), office.bays("coffee shop")
    on_foot = min(shops, key=lambda bay: walk_to_door_m(office, bay)[office.floor.cell(start.xy)])
    assert on_foot != min(shops, key=lambda bay: start.distance_to(bay.door))
    assert episodes["nearest"]["answer"] == office.things("shop sign", on_foot)[0].text


def test_the_body_gets_through_every_door_but_a_closed_shops(made):
    office, _ = made
    empty = Scene(office.scene.parts)
    for bay in office.bays("kitchen") + office.bays("post office") + office.bays("shop") + office.bays("elevator hall"):
        rig = Rig(empty, bay.at(bay.door_x, -0.7).compose(Pose(yaw=np.pi / 2)))
        rig.drive(Twist(0.5), 3)
        assert rig.sim.collisions == len(office.things("shutter", bay))


def test_everyone_keeps_walking_and_visits_the_whole_of_their_route(made):
    office, _ = made
    rig = Rig(office.scene, office.bays("office")[0].at(1, 2))
    walked = np.array([rig.wait(0.5) and [each.pose.xy for each in rig.sim.people] for _ in range(220)])
    for number, person in enumerate(office.scene.people):
        assert np.linalg.norm(walked[:, number, None] - person.route, axis=2).min(axis=0).max() < 0.7


def test_a_seed_gives_one_office():
    first, again, other = (generate_office(seed) for seed in (1, 1, 2))
    assert (first.truth(), first.scene.people) == (again.truth(), again.scene.people)
    assert first.truth() != other.truth()


def test_the_example_file_is_what_the_generator_writes_and_agrees_with_the_truth(tmp_path):
    write_set(tmp_path)
    text = (tmp_path / "episodes.jsonl").read_text()
    assert text == (EXAMPLES / "episodes.jsonl").read_text()
    scenes = {path.name: load_scene(path) for path in tmp_path.glob("*.glb")}
    for episode in map(json.loads, text.splitlines()):
        truth = json.loads((tmp_path / episode["scene"]).with_suffix(".truth.json").read_text())
        place = episode["targets"][0]["label"], episode["room"]["name"]
        alike = [thing for thing in truth["objects"] if (thing["label"], thing["room"]) == place]
        answers = {
            "colour": [alike[0].get("colour")],
            "count": ["one", "two", "three", "four", "five"][len(alike) - 1 : len(alike)],
            "open": ["yes" if alike[0].get("text") == "OPEN" else "no"],
        }
        assert episode["answer"] in answers.get(episode["category"], [thing.get("text") for thing in alike])
        assert len(Rig(scenes[episode["scene"]], Pose(*episode["start"])).sim.people) == 4
