"""Shows that the models really work before the service says that it is ready.

An engine built for another GPU or driver can load, run, and give NaN or the same output for every picture.
"""

from __future__ import annotations

import cv2
import numpy as np

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.ports import Classifier, Detector, Summarizer, TextReader
from navmcp_edge.core.sensing import Image
from navmcp_edge.perception.text.signs import spelling

_COLOURS = {"red": (220, 0, 0), "blue": (0, 0, 220)}
_LEAST_DIFFERENCE = 0.1
"""In the probability of "red", between the red chair and the blue one."""
_TEXT_WORDS = "GATE 427"
_ADVICE = "Export it again with `navmcp export`, or run `navmcp doctor`."


def check_detector(detector: Detector) -> None:
    embeddings = []
    for colour in _COLOURS.values():
        patches = detector.encode(_chair(colour))
        scores = detector.score(patches, ["chair", "door"])
        shaped = len(scores) > 0 and scores.shape == (len(patches.boxes), 2) and patches.boxes.shape[1:] == (4,)
        if not (shaped and np.isfinite(patches.boxes).all() and ((scores >= 0) & (scores <= 1)).all()):
            raise ModelError(f"The detector failed its self-test: its boxes or scores are not valid. {_ADVICE}")
        embeddings.append(patches.embeddings)
    if np.array_equal(embeddings[0], embeddings[1]):
        raise ModelError(f"The detector failed its self-test: it sees two different pictures as one. {_ADVICE}")


def check_classifier(classifier: Classifier) -> None:
    red, blue = (classifier.encode(_chair(colour)) for colour in _COLOURS.values())
    # "red chair" is not embedded in advance, so this runs the text graph.
    logits = classifier.score(red, ["chair", "red chair"])
    if not (logits.shape == (2,) and all(np.isfinite(each).all() for each in (red, blue, logits))):
        raise ModelError(f"The classifier failed its self-test: its embeddings or logits are not valid. {_ADVICE}")
    if np.array_equal(red, blue):
        raise ModelError(f"The classifier failed its self-test: it sees two different pictures as one. {_ADVICE}")


def check_summarizer(summarizer: Summarizer) -> None:
    query = VisualQuestion("What color is the chair? Answer with one word.", tuple(_COLOURS))
    weights = [summarizer.read(_chair(colour), [query])[0].probabilities for colour in _COLOURS.values()]
    if not all(len(each) == len(_COLOURS) and abs(sum(each) - 1) < 1e-3 for each in weights):
        raise ModelError(f"The summarizer failed its self-test: its probabilities are not valid. {_ADVICE}")
    if weights[0][0] - weights[1][0] < _LEAST_DIFFERENCE:
        raise ModelError(f"The summarizer failed its self-test: it cannot tell a red chair from a blue one. {_ADVICE}")


def check_reader(reader: TextReader) -> None:
    picture = np.full((160, 480, 3), 235, np.uint8)
    cv2.putText(picture, _TEXT_WORDS, (70, 100), cv2.FONT_HERSHEY_SIMPLEX, 2, (0, 0, 0), 4)
    read = " ".join(line.text for line in reader.read(picture))
    if spelling(read) != spelling(_TEXT_WORDS):
        raise ModelError(f"The text reader failed its self-test: it read {read!r}. Install navmcp-edge again.")


def _chair(colour: tuple[int, int, int]) -> Image:
    picture = np.full((360, 640, 3), 235, np.uint8)
    picture[40:170, 250:390] = picture[170:215, 230:410] = colour
    picture[215:330, 235:260] = picture[215:330, 380:405] = colour
    return picture
