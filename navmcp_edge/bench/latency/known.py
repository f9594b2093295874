"""Pictures with known answers, on which a faster model must be no worse than its peer. The answers are model-labelled.

The photographs come with scikit-image, which credits each.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import skimage.data

from navmcp_edge.agent import visual_questions
from navmcp_edge.bench.latency.treadmill import picture
from navmcp_edge.core.perception import YES_NO, VisualQuestion
from navmcp_edge.core.sensing import Image

SUBJECTS = {
    "astronaut": "astronaut",
    "chelsea": "cat",
    "coffee": "cup of coffee",
    "rocket": "rocket launch site",
    "brick": "brick wall",
    "grass": "lawn",
    "gravel": "gravel path",
    "coins": "coin collection",
    "camera": "photographer",
    "page": "page of a book",
}
"""By the photograph's name."""
_CROPS, _CROP_SHARE = 5, 0.3
"""A small part of a photograph is hard to name, so the measure has room to fall."""


@dataclass(frozen=True, eq=False)
class Quiz:
    image: Image
    answers: Mapping[VisualQuestion, str]


def drawing_quiz(size: tuple[int, int]) -> Quiz:
    return _quiz(picture(size), "sofa,ball", "person,dog,car", sofa="green", ball="red", wall="white")


def quizzes(size: tuple[int, int]) -> list[Quiz]:
    """Five, of eight questions each."""
    return [
        drawing_quiz(size),
        _quiz(_photograph("astronaut"), "person,flag,helmet", "dog,sofa,bicycle", suit="orange", helmet="black"),
        _quiz(_photograph("chelsea"), "cat,nose,pet", "person,car,lamp,book,bicycle"),
        _quiz(_photograph("coffee"), "cup,spoon,saucer,table", "cat,laptop,bed,phone"),
        _quiz(_photograph("rocket"), "rocket,tower,light", "cow,chair,bed,guitar", sky="blue"),
    ]


def crops() -> Iterator[tuple[Image, str]]:
    """Seeded parts of the photographs, each with its subject."""
    chance = np.random.default_rng(0)
    for name, subject in SUBJECTS.items():
        image = _photograph(name)
        side = round(_CROP_SHARE * min(image.shape[:2]))
        for top, left in chance.integers(0, np.subtract(image.shape[:2], side), (_CROPS, 2)):
            yield np.ascontiguousarray(image[top : top + side, left : left + side]), subject


def _quiz(image: Image, present: str, absent: str, **colours: str) -> Quiz:
    answers = {
        VisualQuestion(f"Is there a {label} in this picture? Answer yes or no.", YES_NO): answer
        for labels, answer in ((present, "yes"), (absent, "no"))
        for label in labels.split(",")
    }
    return Quiz(image, answers | {visual_questions.colour(label): colour for label, colour in colours.items()})


def _photograph(name: str) -> Image:
    image: Image = getattr(skimage.data, name)()
    return image if image.ndim == 3 else np.dstack([image] * 3)
