"""Stand-ins for the models, for testing logic quickly. No accuracy figure may use them.

They know an object by its paint, and like the real models they get nothing but pixels.
Run this module to get the `navmcp` command with them in place of the models.
"""

import cv2
import numpy as np

from navmcp_edge.assembly.models import Models
from navmcp_edge.core.perception import Patches, Reply
from navmcp_edge.models.classifier import THRESHOLDS

PAINT = {
    "chair": ("red", 0),
    "bed": ("yellow", 30),
    "sofa": ("green", 60),
    "stove": ("blue", 90),
    "tv": ("blue", 120),
    "guitar": ("purple", 150),
}
"""Each label's colour word and hue, of 180."""


def paint(label):
    """The colour for a box that is to be taken for this object."""
    rgb = cv2.cvtColor(np.uint8([[[PAINT[label][1], 255, 230]]]), cv2.COLOR_HSV2RGB)[0, 0]
    return tuple((rgb / 255).tolist())


def _painted(image):
    hue, saturation, value = cv2.split(cv2.cvtColor(cv2.resize(image, (160, 90)), cv2.COLOR_RGB2HSV))
    vivid = (saturation > 200) & (value > 50)
    return {label: vivid & (np.abs((hue.astype(int) - own + 90) % 180 - 90) < 8) for label, (_, own) in PAINT.items()}


class PaintDetector:
    engine = "stand-in"
    threshold = 0.2

    def encode(self, image):
        boxes, kinds = [], []
        for kind, mask in enumerate(_painted(image).values()):
            for left, top, width, height, area in cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:]:
                if area >= 12:
                    boxes.append((left / 160, top / 90, (left + width) / 160, (top + height) / 90))
                    kinds.append(kind)
        embeddings = np.vstack([np.eye(len(PAINT))[kinds], np.zeros(len(PAINT))])
        ones = np.ones(len(embeddings))
        return Patches(np.array([*boxes, (0, 0, 1, 1)], float), embeddings, 0 * ones, ones)

    def score(self, patches, labels):
        return 0.6 * patches.embeddings @ np.array([[known == label for label in labels] for known in PAINT], float)


class PaintClassifier:
    """Takes a crop for the object whose paint fills most of it, or else for a wall. It cannot tell rooms apart."""

    thresholds = THRESHOLDS

    def encode(self, image):
        areas = [mask.sum() for mask in _painted(image).values()]
        return np.eye(len(PAINT) + 1)[np.argmax(areas) if max(areas) >= 12 else -1]

    def score(self, embedding, labels):
        seen = [*PAINT, "wall"][embedding.argmax()]
        colour = PAINT[seen][0] if seen in PAINT else None
        # The bare label beats a phrase that only holds it, such as "tv stand".
        return np.array(
            [
                4.0 * (label == seen) + 4 * (seen in label.split()) + 8 * (colour in label.split()) - 8
                for label in labels
            ]
        )

    def embed(self, phrases):
        return np.zeros((len(phrases), 1))


class PaintSummarizer:
    def __init__(self):
        self.pictures_read = 0

    def read(self, image, queries):
        self.pictures_read += 1
        areas = {label: mask.sum() for label, mask in _painted(image).items() if mask.sum() >= 12}
        return [self._reply(sorted(areas, key=areas.get, reverse=True), query) for query in queries]

    def interrupt(self):
        pass

    @staticmethod
    def _reply(seen, query):
        if not query.options:
            return Reply(f"A room with {' and '.join(seen) or 'bare walls'}.")
        named = [label for label in seen if label in query.text.lower()]
        true = ["yes", "on", PAINT[named[0]][0]] if named else ["no", *seen[:1]]
        best = next((option for option in query.options if option in true), None)
        if best is None:
            return Reply(query.options[0], (1 / len(query.options),) * len(query.options))
        rest = 0.02 / max(len(query.options) - 1, 1)
        return Reply(best, tuple(0.98 if option == best else rest for option in query.options))


def standin_models(settings=None):
    return Models(PaintDetector(), PaintSummarizer(), PaintClassifier())


def stand_in():
    from navmcp_edge.interfaces import startup

    startup.fetch_and_load_models, startup.fetch_models = standin_models, lambda _: None


if __name__ == "__mp_main__":  # A process of `bench run --jobs`.
    stand_in()
if __name__ == "__main__":
    from navmcp_edge.interfaces.cli import main as cli

    stand_in()
    cli.main()
