import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.records import Sighting
from navmcp_edge.perception.relief import relief
from navmcp_edge.perception.second_opinion import opinion
from navmcp_edge.perception.sightings import Cloud
from tests.support.scenes import Rig, room


class Scores:
    """A classifier whose embedding is a table of scores."""

    def __init__(self):
        self.thresholds = {"agree": 0.25, "disagree": -2.25}

    def score(self, embedding, words):
        return np.array([embedding.get(word, -9.0) for word in words])


def judged(label, width_m, scores):
    return opinion(Scores(), scores, Sighting(label, 0.5, (0.3, 0.3, 0.7, 0.7), (2, 0, 1), width_m, 0.4, Pose(0, 0)))


@pytest.mark.parametrize(
    ("label", "width_m", "said"),
    [("tv", 0.6, "unsure"), ("tv", 1.2, "agrees"), ("monitor", 0.6, "agrees")],
)
def test_size_tells_apart_two_things_that_look_alike(label, width_m, said):
    assert judged(label, width_m, {"tv": 0.0, "monitor": 0.6}) == said


def test_size_does_not_overrule_a_clear_crop():
    assert judged("sofa", 1.5, {"sofa": 0.0, "armchair": 5.0}) == "disagrees"


@pytest.mark.parametrize(("left", "shape"), [(0.4, "flat"), (0.0, "unclear")])
def test_one_flat_face_at_the_side_of_the_picture_does_not_make_a_thing_a_poster(left, shape):
    cloud = Cloud.of(Rig(room(), Pose(3.2, 2, 0)).sim.robot.camera.view())
    assert relief(Sighting("chair", 0.5, (left, 0.1, left + 0.2, 0.6), (2, 0, 1), 0.4, 0.8, Pose()), cloud) == shape
