import math
from dataclasses import replace

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.records import Sighting
from navmcp_edge.perception.objects import ObjectMap
from navmcp_edge.perception.room_names import count_votes, names_at, odds, room_names
from navmcp_edge.perception.room_views import RoomView


class Cloud:
    """A view in which everything near is either in plain sight or hidden."""

    def __init__(self, pose, clear):
        self.pose, self.shows = pose, lambda *_: clear


class Tour:
    def __init__(self):
        self.objects, self.frames = ObjectMap("epoch", 1), 0

    def see(self, viewpoint, *things, score=0.5, width_m=0.45, walked_m=0.0, clear=False, opinion=None):
        self.frames += 1
        boxes, pose = ((left, 0.2, left + 0.1, 0.9) for left in np.arange(0.1, 0.9, 0.1)), Pose(*viewpoint)
        found = [Sighting(name, score, next(boxes), (x, y, 0.4), width_m, 0.9, pose, walked_m) for name, x, y in things]
        named = [
            replace(sighting, keyframe=f"k{self.frames}", opinion=opinion) for sighting in self.objects.identify(found)
        ]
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
def test_the_classifier_can_second_or_veto_a_sighting(opinion, status):
    tour = Tour()
    tour.see((0, 0), ("sofa", 3, 0))
    tour.objects.inspect(1, {}, opinion)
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


@pytest.mark.parametrize(("width_m", "count"), [(0.4, 1), (0.6, 2)])
def test_a_chair_seen_under_a_table_and_placed_too_near_is_no_second_chair(width_m, count):
    tour = Tour()
    tour.see((3, 2), ("chair", 3, 0), width_m=0.6, opinion="agrees", score=0.9)
    seen = tour.see((0, 0), ("chair", 2, 0), width_m=width_m, opinion="agrees")
    assert seen.count(("chair", "confirmed")) == count


def test_two_boxes_in_one_picture_that_would_stand_inside_each_other_are_one_object():
    seen = Tour().see((0, 0), ("chair", 2, 0), ("chair", 2.1, 0.1), opinion="agrees")
    assert seen.count(("chair", "confirmed")) == 1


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


def test_what_is_missed_again_and_again_in_plain_view_is_dropped_unless_the_classifier_saw_it_too():
    tour = Tour()
    tour.see((0, 0), ("desk", 2, 0))
    tour.see((0, 0), ("kite", 0, 2), opinion="agrees")
    assert [tour.see((0, 0), clear=True) for _ in range(4)][-1] == [("desk", "rejected"), ("kite", "confirmed")]


@pytest.mark.parametrize(
    ("opinions", "status"),
    [
        ("unsure unsure unsure", "candidate"),
        ("agrees agrees disagrees", "confirmed"),
        ("disagrees agrees agrees", "confirmed"),
        ("agrees disagrees", "candidate"),
        ("agrees disagrees disagrees", "rejected"),
        ("unsure picture", "rejected"),
    ],
)
def test_crops_from_different_sides_add_up(opinions, status):
    tour = Tour()
    for y, opinion in enumerate(opinions.split()):
        seen = tour.see((1, y), ("tv", 3, 0), opinion=opinion)
    assert seen == [("tv", status)]


def test_a_poor_crop_counts_only_from_near_by_and_does_not_alone_overrule_a_sure_detector():
    def status(x, score):
        tour = Tour()
        tour.objects.sure_score = 0.4
        return tour.see((x, 0), ("tv", 5, 0), score=score, opinion="disagrees")[0][1]

    assert [status(0, 0.2), status(3, 0.2), status(3, 0.5)] == ["candidate", "rejected", "candidate"]


def test_a_doubtful_thing_that_a_close_look_does_not_find_is_rejected():
    tour = Tour()
    tour.see((0, 0), ("kite", 3, 0), opinion="unsure")
    tour.see((1.5, 0), clear=True)
    tour.objects.inspect(1, {})
    assert tour.objects.instances[0].status == "rejected"


def test_a_new_mission_keeps_confirmed_objects_only_as_memories_with_an_age():
    tour = Tour()
    tour.see((0, 0), ("sofa", 3, 0), ("cat", 1, 1))
    tour.see((1, 0), ("sofa", 3, 0))
    tour.objects.age()
    assert tour.see((9, 9)) == [("sofa", "remembered")]
    assert (tour.objects.instances[0].sightings, tour.objects.instances[0].age_s) == ((), 1)


def furnished(*things, opinion="agrees"):
    tour = Tour()
    for x in (0, 1):
        tour.see((x, 9), *things, opinion=opinion)
    return tour.objects.instances


def views(focus=(0, 0), **sureness):
    return [RoomView(focus, (0, 0), np.zeros(1), sureness)] * 2


def test_a_room_is_named_by_its_furniture_not_by_a_stray_or_a_doubtful_glimpse():
    bathroom = furnished(("toilet", 0, 0), ("guitar", 2, 0), ("chair", 4, 0))
    votes = count_votes(bathroom + furnished(("bed", 3, 3), opinion="unsure"))
    assert room_names(votes) == ("bathroom",)
    assert odds(votes, ["bathroom"]) > 1 > odds(votes, ["bedroom"])
    assert room_names(count_votes(furnished(("guitar", 2, 0)))) == ()


def test_views_name_a_room_that_furniture_does_not_but_never_outvote_a_bed():
    assert room_names(count_votes(furnished(("dresser", 3, 0)), views(kitchen=1.2))) == ("kitchen",)
    assert room_names(count_votes(furnished(("bed", 3, 0)), views(kitchen=2.0))) == ("bedroom",)
    assert room_names(count_votes([], views(kitchen=1.2)[:1])) == ()


def test_a_name_that_every_view_allows_beats_one_that_half_of_them_are_sure_of():
    mixed = views(kitchen=1.1, garage=0.6) + views(kitchen=0.01, garage=0.7, office=1.0)
    assert room_names(count_votes([], mixed)) == ("garage",)


def test_a_name_that_no_furniture_tells_is_given_only_when_it_is_asked_about():
    assert room_names(count_votes([], views(basement=1.5))) == ()
    assert room_names(count_votes([], views(basement=1.5), ["basement"])) == ("basement",)


def test_the_far_end_of_an_open_plan_is_not_the_kitchen_for_want_of_a_sofa():
    contents = furnished(("tv stand", 0, 3.1), ("tv", 0, 3), ("armchair", 1, 0), ("stove", 9, 0), ("fridge", 9, 3))
    assert [names_at((x, 1), ("kitchen",), contents, (), 50) for x in (1, 8)] == [(), ("kitchen",)]


def test_in_a_small_room_of_two_kinds_a_spot_by_the_sofa_is_not_in_the_kitchen():
    contents, names = furnished(("sofa", 1, 3), ("stove", 5, 3)), ("living room", "kitchen")
    assert [names_at((x, 1), names, contents, (), 25) for x in (2, 4)] == [("living room",), ("kitchen",)]


def test_a_spot_by_the_table_of_an_eat_in_kitchen_has_both_names():
    contents, names = furnished(("dining table", 1, 3), ("stove", 5, 3)), ("kitchen", "dining room")
    assert names_at((2, 1), names, contents, (), 25) == names


@pytest.mark.parametrize(("opinion", "status"), [("agrees", "confirmed"), ("disagrees", "rejected")])
def test_a_sought_thing_that_is_mostly_taken_for_furniture_is_left_to_the_classifier(opinion, status):
    tour = Tour()
    for x in (0, 1):
        tour.see((x, 0), ("backpack", 3, 0), score=0.2, opinion="unsure")
        seen = tour.see((x, 1), ("chair", 3, 0.05), score=0.4)
    assert seen == [("backpack", "candidate"), ("chair", "confirmed")]
    tour.objects.inspect(1, {}, opinion)
    assert tour.objects.instances[0].status == status


def test_one_object_under_two_names_of_its_kind_is_counted_once():
    tour = Tour()
    for x in (0, 1):
        tour.see((x, 0), ("chair", 3, 0), opinion="agrees")
        seen = tour.see((x, 1), ("armchair", 3, 0.05), score=0.4, opinion="agrees")
    assert seen == [("chair", "confirmed"), ("armchair", "rejected")]
