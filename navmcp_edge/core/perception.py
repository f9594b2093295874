"""What goes into and comes out of the detector, the summarizer and the text reader."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from navmcp_edge.core.geometry import Floats


@dataclass(frozen=True, eq=False)
class Patches:
    """A picture as the detector encoded it. It can be scored against any words later, with no second pass."""

    boxes: Floats
    """N x 4, each a `Box`."""
    embeddings: Floats
    shift: Floats
    scale: Floats


@dataclass(frozen=True, eq=False)
class TextLine:
    text: str
    score: float
    """The confidence in its least certain character."""
    corners: Floats
    """4 x 2, clockwise from the top left, as fractions of the picture."""


@dataclass(frozen=True, slots=True)
class VisualQuestion:
    """One question about a picture. With options the model weighs them; without, it writes a short reply."""

    text: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    """The likeliest option, or what the model wrote."""
    probabilities: tuple[float, ...] = ()
    """One for each option, summing to 1."""


Opinion = Literal["agrees", "unsure", "disagrees", "picture", "marked"]
"""Of the classifier, on what the detector took something for. `picture`: depth shows it to be flat.
`marked`: a planner drew the box."""

YES_NO = ("yes", "no")
