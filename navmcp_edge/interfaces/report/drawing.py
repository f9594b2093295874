"""A sketch of the map, laid out for `templates/map.html`. SVG's y runs down, so every y is negated here."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from navmcp_edge.core.records import Json, is_room

_LEAST_SPAN_M = 5.0
_BORDER_M = 0.5
_WIDTH_PX = 640
"""At which a drawing's pins and words have their natural size."""
_TALLEST = 0.85
"""As a share of the width."""
_LETTER_PX, _LINE_PX = 6.4, 14
_MAX_LABEL_CHARACTERS = 24
_SCALES = (1.0, 1.15, 1.7)
"""The values of `--pin` in `story.css`, by which pins and words grow as the drawing shrinks."""
_DISC_PX = 22
_AROUND = [
    (0, 0),
    (0, -1),
    (0, 1),
    (-1, 0),
    (1, 0),
    (-1, -1),
    (1, 1),
    (1, -1),
    (-1, 1),
    (0, -2),
    (0, 2),
    (-2, 0),
    (2, 0),
]

Spot = tuple[float, float]
_Box = tuple[float, float, float, float]
"""Its middle, its width and its height."""


@dataclass(frozen=True)
class Pin:
    kind: str
    at: Spot
    label: str = ""
    """Empty where it would run into another."""
    title: str = ""
    turn_deg: float = 0.0
    link: str = ""
    offset: Spot = (0, 0)
    """Of its label's middle, in pixels."""


@dataclass(frozen=True)
class Drawing:
    bounds: tuple[float, float, float, float]
    """Left, top, width and height."""
    pixel_m: float
    cells: str
    """The transform from the columns and rows of `layers`."""
    layers: dict[str, str]
    paths: list[str]
    lines: list[Json]
    pins: list[Pin]


def draw(sketch: Json, views: Sequence[Json] = (), cited: Collection[int] = (), pixel_m: float = 0.0) -> Drawing:
    """`views` are the citations taken in this frame, and `cited` the ids of the objects that they show."""
    (left, bottom), cell_m = sketch.get("origin", (0, 0)), sketch.get("cell_m", 1)
    outlines = {name: sketch.get(name, []) for name in ("floor", "searched", "obstacles", "walls")}
    outlines["rooms"] = [outline for room in sketch.get("rooms", []) for outline in room["outlines"]]
    lines = [line | {"ends": (*_spot(line["start"]), *_spot(line["end"]))} for line in sketch.get("lines", [])]
    points = [
        (left + extreme(outline[0::2]) * cell_m, bottom + extreme(outline[1::2]) * cell_m)
        for outline in (*outlines["floor"], *outlines["obstacles"], *outlines["walls"])
        for extreme in (min, max)
    ]
    paths = sketch.get("earlier_path", []), sketch["path"]
    points += [*paths[0], *paths[1], *(thing["at"] for thing in (*sketch["objects"], *sketch.get("places", [])))]
    points += [line[end] for line in lines for end in ("start", "end")]
    bounds = _bounds([_spot(point) for point in (*points, sketch["pose"])])
    pixel_m = pixel_m or bounds[2] / _WIDTH_PX
    return Drawing(
        bounds,
        round(pixel_m, 5),
        f"translate({left + cell_m / 2:.3f} {-bottom - cell_m / 2:.3f}) scale({cell_m} {-cell_m})",
        {name: "".join(f"M{' '.join(map(str, ring))}z" for ring in rings) for name, rings in outlines.items()},
        [" ".join("{},{}".format(*_spot(point)) for point in path) for path in paths if path],
        lines,
        _pins(sketch, views, cited, _Crowd(pixel_m)),
    )


def _pins(sketch: Json, views: Sequence[Json], cited: Collection[int], crowd: _Crowd) -> list[Pin]:
    """From the least to the most important, which is drawn last. The most important get their words first."""
    robot = Pin("robot", _spot(sketch["pose"]), title="The robot", turn_deg=_turn_deg(sketch["pose"]))
    things = sorted(sketch["objects"], key=lambda thing: (thing["id"] not in cited, thing["status"] != "confirmed"))
    numbered = [line for line in sketch.get("lines", []) if line.get("number")]
    pins = [robot, *(Pin("line-number", _spot(line["start"]), str(line["number"])) for line in numbered)]
    for at in (*(pin.at for pin in pins), *(_spot(thing["at"]) for thing in things if thing["id"] in cited)):
        crowd.take(at, (14, 14), [(0, 0)], forced=True)
    for view in views:
        at, discs = _spot(view["pose"]), [(x * _DISC_PX, y * _DISC_PX) for x, y in _AROUND]
        offset = crowd.take(at, (_DISC_PX - 1, _DISC_PX - 1), discs) or (0, 0)
        pins.append(
            Pin("view", at, str(view["number"]), view["claim"], _turn_deg(view["pose"]), view["anchor"], offset)
        )
    for place in sketch.get("places", []):
        pins.append(_labelled(Pin("place", _spot(place["at"]), _short(place["name"]), place["name"]), crowd, -30))
    pins += [_labelled(_thing(thing, "cited"), crowd, 16) for thing in things if thing["id"] in cited]
    for room in sketch.get("rooms", []):
        if is_room(room["name"], room["area_m2"]):
            label = f"{_short(room['name'].removeprefix('unidentified '))} {room['coverage']:.0%}"
            title = f"{room['name']}: {room['coverage']:.0%} examined"
            pins.append(_labelled(Pin("room", _spot(room["at"]), label, title), crowd, 0))
    for thing in (thing for thing in things if thing["id"] not in cited):
        pin = _thing(thing, thing["status"])
        size = len(pin.label) * _LETTER_PX, _LINE_PX
        # A narrow drawing shows none of these labels, so they need no room at its scale.
        fits = thing["status"] != "candidate" and crowd.take(pin.at, size, [(0, 12)], _SCALES[:-1])
        pins.append(replace(pin, offset=(0, 12), label=pin.label if fits else ""))
    pins += [Pin("frontier", _spot(point), title="Unexplored beyond here") for point in sketch.get("frontiers", [])]
    pins += [Pin("start", _spot(point), title="Start") for point in (sketch.get("earlier_path") or sketch["path"])[:1]]
    return pins[::-1]


def _thing(thing: Json, kind: str) -> Pin:
    return Pin(f"object {kind}", _spot(thing["at"]), _short(thing["label"]), f"{thing['label']} ({thing['status']})")


def _labelled(pin: Pin, crowd: _Crowd, below_px: float) -> Pin:
    """With its bold label in the nearest free place, or with none."""
    width_px = len(pin.label) * 1.25 * _LETTER_PX
    offsets = [(round(x * (width_px / 2 + 8)), below_px + y * (_LINE_PX + 3)) for x, y in _AROUND if abs(x) < 2]
    offset = crowd.take(pin.at, (width_px, _LINE_PX + 2), offsets)
    return replace(pin, offset=offset) if offset else replace(pin, label="")


class _Crowd:
    """The boxes that words and pins already take up, at each scale."""

    def __init__(self, pixel_m: float) -> None:
        self._pixel_m = pixel_m
        self._boxes: dict[float, list[_Box]] = {scale: [] for scale in _SCALES}

    def take(
        self, at: Spot, size: Spot, offsets: Iterable[Spot], scales: Sequence[float] = _SCALES, *, forced: bool = False
    ) -> Spot | None:
        """The first offset at which a box of this size is free."""
        for right, down in offsets:
            boxes = {s: (at[0] / self._pixel_m / s + right, at[1] / self._pixel_m / s + down, *size) for s in scales}
            if forced or not any(_overlap(box, other) for scale, box in boxes.items() for other in self._boxes[scale]):
                for scale, box in boxes.items():
                    self._boxes[scale].append(box)
                return right, down
        return None


def _overlap(one: _Box, other: _Box) -> bool:
    return all(2 * abs(one[axis] - other[axis]) < one[axis + 2] + other[axis + 2] for axis in (0, 1))


def _bounds(spots: Iterable[Spot]) -> tuple[float, float, float, float]:
    xs, ys = zip(*spots, strict=True)
    height = max(max(ys) - min(ys) + 2 * _BORDER_M, _LEAST_SPAN_M * _TALLEST)
    width = max(max(xs) - min(xs) + 2 * _BORDER_M, height / _TALLEST)
    left, top = (min(xs) + max(xs) - width) / 2, (min(ys) + max(ys) - height) / 2
    return round(left, 2), round(top, 2), round(width, 2), round(height, 2)


def _spot(point: Sequence[float]) -> Spot:
    return round(point[0], 2), round(-point[1], 2)


def _turn_deg(pose: Sequence[float]) -> float:
    return round(-math.degrees(pose[2]), 1)


def _short(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_CHARACTERS else label[: _MAX_LABEL_CHARACTERS - 1] + "…"
