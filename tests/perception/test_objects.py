import math
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.household import ROOM_KINDS
from navmcp_edge.core.records import Sighting
from navmcp_edge.perception.objects import ObjectMap
from navmcp_edge.perception.room_names import count_votes, odds, piece_to_read, room_names, zone_names


class Cloud:
    """A view in which everything near is either in plain sight or hidden."""

    def __init__(self, pose, clear):
        self.pose, self.shows = pose, lambda *_: clear


class Tour:
    def __init__(self):
        self.objects, self.frames = ObjectMap("epoch", 1), 0

    def see(self, viewpoint, *things, score=0.5, width_m=0.45, walked_m=0.0, clear=False):
        self.frames += 1
        box, pose = (0.3, 0.2, 0.6, 0.9), Pose(*viewpoint)
        found = [Sighting(label, score, box, (x, y, 0.4), width_m, 0.9, pose, walked_m) for label, x, y in things]
        named = [replace(sighting, keyframe=f"k{self.frames}") for sighting in self.objects.identify(found)]
        self.objects.absorb(float(self.frames), named, Cloud(pose, clear))
        return [(instance.label, instance.status) for instance in self.objects.instances]


def test_one_viewpoint_is_not_enough_however_often_it_agrees():
    tour = Tour()
    for _ in range(5):
        assert tour.see((0, 0), ("sofa", 3, 0)) == [("sofa", "candidate")]
    assert tour.see((0.6, 0), ("sofa", 3, 0)) == [("sofa", "confirmed")]


@pytest.mark.parametrize(
    ("opinion", "status"), [("agrees", "confirmed"), ("unsure", "candidate"), ("disagrees", "rejected")]
)
def test_the_summarizer_can_second_or_veto_a_sighting(opinion, status):
    tour = Tour()
    tour.see((0, 0), ("sofa", 3, 0))
    tour.objects.inspect(1, opinion, {})
    assert tour.objects.instances[0].status == status


@pytest.mark.parametrize("seed", range(5))
def test_four_chairs_seen_from_six_sides_are_four(seed):
    tour, chance = Tour(), np.random.default_rng(seed)
    chairs = np.array([(-0.35, -0.6), (0.35, -0.6), (-0.35, 0.6), (0.35, 0.6)])
    for side in np.arange(6) * math.pi / 3:
        toward = np.array([math.cos(side), math.sin(side)])
        visible = chance.permutation(chairs)[:3] + 0.15 * toward + chance.normal(0, 0.04, (3, 2))
        seen = tour.see(2.5 * toward, *(("chair", x, y) for x, y in visible))
    assert seen == [("chair", "confirmed")] * 4


def test_an_object_met_again_after_a_long_walk_is_the_same_object_where_it_is_now():
    tour = Tour()
    tour.see((0, 0), ("plant", 2, 0))
    assert tour.see((1, 1), ("plant", 2.9, 0), walked_m=60) == [("plant", "confirmed")]
    assert tour.objects.instances[0].position[0] == pytest.approx(2.9)


def test_a_weak_wrong_name_yields_to_the_strong_right_one():
    tour = Tour()
    for x in (0, 1):
        tour.see((x, 0), ("chair", 3, 0), score=0.2)
        seen = tour.see((x, 1), ("toilet", 3, 0.05), score=0.6)
    assert seen == [("chair", "rejected"), ("toilet", "confirmed")]


def test_what_is_missed_again_and_again_in_plain_view_is_dropped_but_a_sought_thing_is_looked_at_first():
    tour = Tour()
    tour.see((0, 0), ("desk", 2, 0), ("kite", 0, 2))
    assert [tour.see((0, 0), clear=True) for _ in range(4)][-1] == [("desk", "rejected"), ("kite", "candidate")]
    tour.objects.inspect(2, "unsure", {})
    assert tour.objects.instances[1].status == "rejected"


@pytest.mark.parametrize(("score", "status"), [(0.16, "candidate"), (0.4, "confirmed")])
def test_what_neither_model_is_sure_of_stays_a_candidate_from_any_number_of_sides(score, status):
    tour = Tour()
    for x in (0, 1, 2):
        tour.see((x, 0), ("tv", 4, 0), score=score)
    tour.objects.inspect(1, "unsure", {})
    assert tour.objects.instances[0].status == status


def test_a_new_mission_keeps_confirmed_objects_only_as_memories_with_an_age():
    tour = Tour()
    tour.see((0, 0), ("sofa", 3, 0), ("cat", 1, 1))
    tour.see((1, 0), ("sofa", 3, 0))
    tour.objects.age()
    assert tour.see((9, 9)) == [("sofa", "remembered")]
    assert (tour.objects.instances[0].sightings, tour.objects.instances[0].age_s) == ((), 1)


def furnished(*things, score=0.5):
    tour = Tour()
    for x in (0, 1):
        tour.see((x, 9), *things, score=score)
    return tour.objects.instances


def test_a_room_is_named_by_its_furniture_not_by_a_stray_or_a_doubtful_glimpse():
    bathroom = furnished(("toilet", 0, 0), ("guitar", 2, 0), ("chair", 4, 0)) + furnished(("bed", 3, 3), score=0.2)
    votes = count_votes(bathroom)
    assert room_names(votes, 20) == ("bathroom",)
    assert odds(votes, ["bathroom"]) > 1 > odds(votes, ["bedroom"])
    assert room_names(count_votes(furnished(("guitar", 2, 0))), 20) == ()


def read_as(instance, kind, likelihood=0.7):
    rest = (1 - likelihood) / (len(ROOM_KINDS) - 1)
    return replace(instance, setting=dict.fromkeys(ROOM_KINDS, rest) | {kind: likelihood})


def test_the_summarizer_renames_a_kitchen_whose_furniture_the_detector_mistook():
    chair, stove = furnished(("office chair", 0, 0), ("dresser", 3, 0))
    assert room_names(count_votes([chair, stove]), 20) == ("office",)
    assert room_names(count_votes([read_as(chair, "living room"), stove]), 20) == ()
    assert room_names(count_votes([read_as(chair, "living room"), read_as(stove, "kitchen")]), 20) == ("kitchen",)


def test_pieces_are_read_one_to_a_spot_and_only_while_the_name_is_in_doubt():
    dresser, same, desk, plant = furnished(("dresser", 0, 0), ("cabinet", 0.5, 0), ("desk", 3, 0), ("plant", 5, 0))
    assert piece_to_read([read_as(dresser, "living room"), same, desk, plant]) == desk
    assert piece_to_read([desk, plant], spared={"desk"}) is None
    assert piece_to_read(furnished(("toilet", 0, 0), ("cabinet", 2, 0))) is None


def test_a_faint_table_names_a_dining_room_only_with_a_chair_drawn_up():
    def names(chair_x):
        return room_names(count_votes(furnished(("dining table", 0, 0), ("chair", chair_x, 0), score=0.25)), 20)

    assert (names(0.8), names(3)) == (("dining room",), ())


def test_each_end_of_an_open_plan_has_its_own_name():
    contents = furnished(("sofa", 0, 0), ("tv", 0, 3), ("stove", 9, 0), ("fridge", 9, 3))
    names = room_names(count_votes(contents), 50)
    assert set(names) == {"kitchen", "living room"}
    assert [zone_names((x, 1), names, contents, 50) for x in (1, 8)] == [("living room",), ("kitchen",)]


def test_the_far_end_of_an_open_plan_is_not_the_kitchen_for_want_of_a_sofa():
    contents = furnished(("tv stand", 0, 3.1), ("tv", 0, 3), ("armchair", 1, 0), ("stove", 9, 0), ("fridge", 9, 3))
    assert [zone_names((x, 1), ("kitchen",), contents, 50) for x in (1, 8)] == [("living room",), ("kitchen",)]


@pytest.mark.parametrize(("opinion", "status"), [("agrees", "confirmed"), ("unsure", "rejected")])
def test_a_sought_thing_that_is_mostly_taken_for_furniture_is_left_to_the_summarizer(opinion, status):
    tour = Tour()
    for x in (0, 1):
        tour.see((x, 0), ("backpack", 3, 0), score=0.2)
        seen = tour.see((x, 1), ("chair", 3, 0.05), score=0.4)
    assert seen == [("backpack", "candidate"), ("chair", "confirmed")]
    tour.objects.inspect(1, opinion, {})
    assert tour.objects.instances[0].status == status
