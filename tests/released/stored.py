"""What `make_fixtures.py` and the tests share."""

from pathlib import Path

from navmcp_edge.core.perception import VisualQuestion
from tests.support.checkpoints import noise

ARCHIVE, SURFACE = (Path(__file__).with_name(name) for name in ("stored.tar.xz", "surface.json"))
NOTE = "The cushions are missing."


def model_outputs(models):
    picture = noise(90, 160)
    scores = models.detector.score(models.detector.encode(picture), ["sofa", "bed"])
    (reply,) = models.summarizer.read(picture, [VisualQuestion("Is it on?", ("yes", "no"))])
    return {"detector": scores.ravel().tolist(), "summarizer": list(reply.probabilities)}
