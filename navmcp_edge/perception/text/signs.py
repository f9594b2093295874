"""Text as evidence: lines read in one picture, the same line over several pictures, and the signs they make."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from navmcp_edge.core.geometry import Point, Pose, distinct_views
from navmcp_edge.core.text_detection import TextDetection
from navmcp_edge.perception.text.room_numbers import DOTS

_SAME_SPOT_M, _RANGE_SHARE, _DRIFT_SHARE, _MOST_DRIFT_M = 0.35, 0.06, 0.02, 0.8
_MISREADING = 0.6
"""Two texts in one spot that are this alike are readings of the same line."""
_MARGIN_M = 0.15
_RAISED_DOT = re.compile(rf"(?<=\d)[{DOTS}:](?=\d{{3}})")
"""As in a room's number, where the reader makes a different mark of it from view to view."""


def spelling(text: str) -> str:
    """What two readings must share to agree. Where there are digits it may be a code, so case and marks count."""
    if any(character.isdigit() for character in text):
        return _RAISED_DOT.sub(".", "".join(text.split())).strip(".,:")
    return "".join(filter(str.isalnum, text.casefold())) or text


def _distinct(one: TextDetection, other: TextDetection) -> bool:
    return distinct_views(one.viewpoint, one.position[:2], other.viewpoint, other.position[:2])


@dataclass(frozen=True)
class Line:
    """One line on one sign, by the spelling that most views give it."""

    readings: tuple[TextDetection, ...]
    """Those with that spelling, the best first."""
    agreed: bool
    """Whether two distinct views have it, and no other spelling has as many."""

    @property
    def best(self) -> TextDetection:
        return self.readings[0]

    @property
    def text(self) -> str:
        """Readings that agree may still differ in their blanks."""
        return Counter(seen.text for seen in self.readings).most_common(1)[0][0]

    @property
    def distinct_readings(self) -> list[TextDetection]:
        return _distinct_readings(self.readings)


@dataclass(frozen=True)
class Sign:
    """Lines that stand together, from the top down: a plate, a screen, a label, a logo."""

    lines: tuple[Line, ...]

    @cached_property
    def chief(self) -> TextDetection:
        """The reading that represents the sign: that of its largest agreed line, or else of its largest line."""
        return max(self.lines, key=lambda line: (line.agreed, bool(line.best.keyframe), line.best.height_m)).best

    @property
    def readings(self) -> list[TextDetection]:
        return [seen for line in self.lines for seen in line.readings]

    @property
    def tallest(self) -> Line:
        return max(self.lines, key=lambda line: (line.best.legible, line.best.height_m))

    @property
    def xy(self) -> Point:
        return self.chief.position[:2]

    @cached_property
    def text(self) -> str:
        """All of it, agreed or not: good for deciding where to look."""
        return "\n".join(line.text for line in self.lines)

    @property
    def legible_text(self) -> str:
        return "\n".join(line.text for line in self.lines if line.best.legible)

    @property
    def cut_off(self) -> bool:
        return any(line.best.cut_off for line in self.lines)

    @property
    def unclear(self) -> bool:
        """Whether its largest line has yet to be made out."""
        return not max(self.lines, key=lambda line: (line.agreed, line.best.height_m)).best.legible

    @cached_property
    def agreed(self) -> tuple[Line, ...]:
        return tuple(line for line in self.lines if line.agreed)

    @cached_property
    def agreed_text(self) -> str:
        return "\n".join(line.text for line in self.agreed)

    @property
    def settled(self) -> bool:
        """Whether every line that was legible in a still has been agreed on."""
        return bool(self.agreed) and all(line.agreed or not line.distinct_readings for line in self.lines)


def gather(text_detections: Iterable[TextDetection]) -> tuple[Sign, ...]:
    """The signs that these readings are of."""
    groups: list[list[Line]] = []
    for line in _lines(text_detections):
        touching = [group for group in groups if any(_adjoin(line.best, other.best) for other in group)]
        groups = [group for group in groups if not any(group is other for other in touching)]
        groups.append([*itertools.chain.from_iterable(touching), line])
    return tuple(Sign(_top_down(group)) for group in groups)


def _lines(text_detections: Iterable[TextDetection]) -> list[Line]:
    spellings: dict[str, list[list[TextDetection]]] = {}
    for seen in sorted(text_detections, key=_quality, reverse=True):
        alike = spellings.setdefault(spelling(seen.text), [])
        for readings in alike:
            if _same_spot(seen, readings[0]) and not _in_one_picture([seen], readings):
                readings.append(seen)
                break
        else:
            alike.append([seen])
    variants = [
        (key, readings, len(_distinct_readings(readings))) for key, alike in spellings.items() for readings in alike
    ]
    variants.sort(key=lambda variant: (variant[2], _quality(variant[1][0])), reverse=True)
    kept: list[tuple[str, list[TextDetection], int]] = []
    disputed: set[int] = set()
    for key, readings, views in variants:
        rival = next((i for i, other in enumerate(kept) if _rivals(key, readings, other[0], other[1])), None)
        if rival is None:
            kept.append((key, readings, views))
        elif views and _extends(key, kept[rival][0]):
            # Something may have hidden the end of a code from both of the views that agree.
            disputed.add(rival)
            if views >= 2:
                kept[rival] = key, readings, views
                disputed.discard(rival)
        elif views >= kept[rival][2] and not _extends(kept[rival][0], key):
            disputed.add(rival)
    return [Line(tuple(readings), views >= 2 and i not in disputed) for i, (_, readings, views) in enumerate(kept)]


def _extends(longer: str, shorter: str) -> bool:
    return shorter in longer and sum(map(str.isalnum, longer)) > sum(map(str.isalnum, shorter))


def _quality(seen: TextDetection) -> tuple[bool, bool, float]:
    return bool(seen.keyframe), not seen.cut_off, seen.score / max(seen.range_m, 2.0)


def _distinct_readings(readings: Sequence[TextDetection]) -> list[TextDetection]:
    """Legible readings from stills, each from a view distinct from the others'."""
    usable = [seen for seen in readings if seen.keyframe and seen.legible and not seen.askew]
    pair = next((pair for pair in itertools.combinations(usable, 2) if _distinct(*pair)), usable[:1])
    chosen = list(pair)
    for seen in usable:
        if all(_distinct(seen, other) for other in chosen):
            chosen.append(seen)
    return chosen


def _slack_m(one: TextDetection, other: TextDetection) -> float:
    drift_m = min(_DRIFT_SHARE * abs(one.walked_m - other.walked_m), _MOST_DRIFT_M)
    return _RANGE_SHARE * max(one.range_m, other.range_m) + drift_m


def _same_face(one: TextDetection, other: TextDetection) -> bool:
    return one.epoch == other.epoch and math.cos(one.facing_rad - other.facing_rad) > -0.3


def _same_spot(one: TextDetection, other: TextDetection) -> bool:
    reach_m = _SAME_SPOT_M + abs(one.width_m - other.width_m) / 2 + _slack_m(one, other)
    level = abs(one.position[2] - other.position[2]) < _SAME_SPOT_M
    return level and math.dist(one.position[:2], other.position[:2]) < reach_m and _same_face(one, other)


def _in_one_picture(these: Sequence[TextDetection], those: Sequence[TextDetection]) -> bool:
    pictures = {(seen.keyframe, seen.viewpoint) for seen in these}
    return any((seen.keyframe, seen.viewpoint) in pictures for seen in those)


def _rivals(key: str, readings: Sequence[TextDetection], other_key: str, others: Sequence[TextDetection]) -> bool:
    """Whether two spellings are of one line. Two that appear in one picture are two lines."""
    one, other = readings[0], others[0]
    if not _same_spot(one, other) or _in_one_picture(readings, others):
        return False
    # What was illegible may have been read as anything, and what is only remembered may have changed.
    if (
        not _distinct_readings(readings)
        and _adjoin(one, other)
        and abs(one.position[2] - other.position[2]) < other.height_m
    ):
        return True
    key, other_key = key.casefold(), other_key.casefold()
    return key in other_key or other_key in key or SequenceMatcher(None, key, other_key).ratio() >= _MISREADING


def _adjoin(one: TextDetection, other: TextDetection) -> bool:
    across_m = math.dist(one.position[:2], other.position[:2]) - (one.width_m + other.width_m) / 2
    down_m = abs(one.position[2] - other.position[2]) - one.height_m - other.height_m
    return across_m < _MARGIN_M + _slack_m(one, other) / 2 and down_m < _MARGIN_M and _same_face(one, other)


def _top_down(lines: Sequence[Line]) -> tuple[Line, ...]:
    """Boxes that are level with each other go from left to right."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line.best.position[2]):
        if rows and _side_by_side(rows[-1][0].best, line.best):
            rows[-1].append(line)
        else:
            rows.append([line])
    return tuple(line for row in rows for line in sorted(row, key=lambda line: _right_of_m(row[0].best, line.best)))


def _side_by_side(one: TextDetection, other: TextDetection) -> bool:
    level = abs(one.position[2] - other.position[2]) < min(one.height_m, other.height_m) / 2
    return level and abs(_right_of_m(one, other)) > (one.width_m + other.width_m) / 4


def _right_of_m(one: TextDetection, other: TextDetection) -> float:
    """How far the other is to the right of the one, for a reader who faces them."""
    return Pose(*one.position[:2], one.facing_rad).relative(Pose(*other.position[:2])).y
