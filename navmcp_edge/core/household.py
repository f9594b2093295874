"""Common knowledge of buildings, as one table: how big things are, where they stand, and which rooms they are in.

It guides the search, names rooms, and says what a "no" must have looked at. Any other object can still be sought.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

HALLWAY = "hallway"


@dataclass(frozen=True)
class Prior:
    size_m: tuple[float, float]
    """The least and the most that its longest side measures."""
    rooms: dict[str, float] = field(default_factory=dict)
    """How strongly it speaks for each kind of room: 1 settles the matter unless something else disagrees."""
    also: tuple[str, ...] = ()
    """Other words for it, which a model may know better."""
    raised: bool = False
    """Whether it may be on a table, a shelf or a wall, and not only on the floor."""
    flush: bool = False
    """Whether a real one may be flat against a wall or built into one. Any other that is flat is a picture."""
    common: bool = False
    """Whether the detector looks for it unasked."""
    shines: Literal["screen", "lamp"] | None = None
    """How it gives light when it is on."""

    @property
    def usual_m(self) -> float:
        return math.sqrt(self.size_m[0] * self.size_m[1])


PRIORS: dict[str, Prior] = {
    "sofa": Prior((1.2, 3.5), {"living room": 1.0}, ("couch",), common=True),
    "armchair": Prior((0.6, 1.3), {"living room": 0.3}, common=True),
    "coffee table": Prior((0.5, 1.5), {"living room": 0.1}, common=True),
    "tv": Prior((0.5, 2.0), {"living room": 0.5, "bedroom": 0.1}, ("television",), True, True, True, "screen"),
    "tv stand": Prior((0.8, 2.4), {"living room": 0.2}, flush=True, common=True),
    "fireplace": Prior((0.8, 2.2), {"living room": 0.4}, flush=True, common=True),
    "piano": Prior((1.0, 2.4), {"living room": 0.2}, common=True),
    "bed": Prior((1.2, 2.6), {"bedroom": 1.2}, common=True),
    "nightstand": Prior((0.3, 0.9), {"bedroom": 0.2}, common=True),
    "wardrobe": Prior((1.2, 2.8), {"bedroom": 0.3}, flush=True, common=True),
    "dresser": Prior((0.6, 1.9), {"bedroom": 0.1}, flush=True, common=True),
    "fridge": Prior((0.7, 2.2), {"kitchen": 0.9}, flush=True, common=True),
    "stove": Prior((0.5, 1.5), {"kitchen": 1.0}, ("oven",), flush=True, common=True),
    "microwave": Prior((0.3, 0.8), {"kitchen": 0.4}, raised=True, flush=True, common=True),
    "dishwasher": Prior((0.5, 1.0), {"kitchen": 0.3}, flush=True, common=True),
    "kitchen counter": Prior((0.8, 4.5), {"kitchen": 0.4}, flush=True, common=True),
    "sink": Prior((0.3, 1.4), {"kitchen": 0.25, "bathroom": 0.3, "laundry room": 0.1}, ("washbasin",), common=True),
    "dining table": Prior((0.8, 3.0), {"dining room": 0.7, "kitchen": 0.5}, common=True),
    "chair": Prior((0.4, 1.3), {"dining room": 0.15, "kitchen": 0.1, "office": 0.1}, common=True),
    "toilet": Prior((0.4, 1.1), {"bathroom": 1.2}, common=True),
    "bathtub": Prior((0.7, 2.2), {"bathroom": 1.0}, flush=True, common=True),
    "shower": Prior((0.8, 2.4), {"bathroom": 0.5}, flush=True, common=True),
    "desk": Prior((0.8, 2.4), {"office": 0.5}, common=True),
    "office chair": Prior((0.6, 1.4), {"office": 0.7}, common=True),
    "monitor": Prior((0.3, 0.8), {"office": 0.4}, raised=True, flush=True, common=True, shines="screen"),
    "bookshelf": Prior((0.7, 2.8), {"office": 0.5, "living room": 0.2}, flush=True, common=True),
    "washing machine": Prior((0.5, 1.2), {"laundry room": 1.0}, flush=True, common=True),
    "laundry basket": Prior((0.3, 0.9), {"laundry room": 0.3}, common=True),
    "pool table": Prior((1.4, 3.0), {"game room": 1.0}, common=True),
    "car": Prior((1.5, 5.5), {"garage": 1.0}, common=True),
    "plant": Prior((0.15, 2.4), also=("houseplant",), raised=True, common=True),
    "lamp": Prior((0.2, 2.1), also=("floor lamp",), raised=True, common=True, shines="lamp"),
    "cabinet": Prior((0.4, 3.0), raised=True, flush=True, common=True),
    "door": Prior((0.7, 2.6), flush=True, common=True),
    "stairs": Prior((0.8, 5.0), common=True),
    "elevator": Prior((1.0, 2.8), {"elevator hall": 1.0}, ("elevator door", "elevator doors"), flush=True),
    "water dispenser": Prior((0.4, 1.6), also=("water cooler", "water machine"), raised=True),
    "table": Prior((0.4, 5.0)),
    "stool": Prior((0.3, 1.2)),
    "bench": Prior((0.8, 3.0)),
    "bicycle": Prior((0.9, 2.0)),
    "exercise bike": Prior((0.9, 1.6)),
    "treadmill": Prior((1.2, 2.3)),
    "stroller": Prior((0.7, 1.3)),
    "wheelchair": Prior((0.7, 1.3)),
    "ironing board": Prior((0.9, 1.7)),
    "ladder": Prior((0.6, 3.0)),
    "vacuum cleaner": Prior((0.3, 1.3)),
    "trash can": Prior((0.25, 1.2)),
    "person": Prior((0.6, 2.1)),
    "dog": Prior((0.3, 1.3)),
    "rug": Prior((0.5, 5.0), flush=True),
    "laptop": Prior((0.25, 0.8), raised=True, shines="screen"),
    **dict.fromkeys(("screen", "display"), Prior((0.15, 2.5), raised=True, flush=True, shines="screen")),
    **dict.fromkeys(("light", "chandelier"), Prior((0.1, 2.1), raised=True, flush=True, shines="lamp")),
    "radiator": Prior((0.4, 2.5), flush=True),
    **dict.fromkeys(("suitcase", "guitar", "fan", "umbrella"), Prior((0.3, 1.5), raised=True)),
    **dict.fromkeys(("backpack", "bag", "bucket", "fire extinguisher"), Prior((0.25, 0.8), raised=True)),
    **dict.fromkeys(("ball", "box", "cat", "flower", "kettle", "toy", "vase"), Prior((0.12, 0.9), raised=True)),
    **dict.fromkeys(("book", "bottle", "shoe"), Prior((0.12, 0.4), raised=True)),
    **dict.fromkeys(("cup", "glasses", "key", "phone", "remote control", "wallet"), Prior((0.05, 0.22), raised=True)),
    **dict.fromkeys(("blind", "curtain", "shelf", "whiteboard", "window"), Prior((0.4, 5.0), raised=True, flush=True)),
    **dict.fromkeys(
        ("clock", "mirror", "painting", "picture", "poster", "sign", "towel"),
        Prior((0.15, 2.5), raised=True, flush=True),
    ),
}
FURNISHINGS = tuple(name for name, prior in PRIORS.items() if prior.common)
ROOM_KINDS = tuple(dict.fromkeys(room for name in FURNISHINGS for room in PRIORS[name].rooms))
"""The rooms that can be recognised from their furniture."""
