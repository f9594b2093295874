"""The usual names of objects and rooms, so that two wordings of one thing compare equal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.inflection import plural, singular
from navmcp_edge.agent.language.lexicon import COLOURS
from navmcp_edge.agent.language.phrases import noun_phrases
from navmcp_edge.agent.language.rooms import room_called, split_room
from navmcp_edge.agent.language.words import is_possessive, tokens, whole_number
from navmcp_edge.core.household import FURNISHINGS

__all__ = ["COLOURS", "Named", "describe_object", "is_kind_of", "named", "object_name", "plural", "room_name"]

_USUAL = lex.synonyms(
    dict.fromkeys(FURNISHINGS, "")
    | {
        "sofa": "couch settee loveseat sectional",
        "armchair": "arm_chair easy_chair lounge_chair recliner",
        "tv": "television telly tv_set television_set tv_screen",
        "tv stand": "television_stand tv_unit tv_console media_console",
        "fridge": "refrigerator fridge_freezer fridge-freezer",
        "stove": "cooker hob cooktop stovetop stove_top",
        "microwave": "microwave_oven",
        "kitchen counter": "counter countertop counter_top worktop kitchen_countertop kitchen_worktop",
        "sink": "basin washbasin wash_basin",
        "dining table": "dinner_table dining_room_table",
        "toilet": "loo lavatory",
        "bathtub": "bath tub bath_tub",
        "desk": "office_desk writing_desk computer_desk",
        "office chair": "desk_chair swivel_chair computer_chair office_desk_chair",
        "monitor": "computer_monitor computer_screen",
        "bookshelf": "bookcase book_shelf book_case",
        "nightstand": "bedside_table night_stand night_table bedside_cabinet bedstand",
        "wardrobe": "armoire",
        "dresser": "chest_of_drawers",
        "washing machine": "washer clothes_washer",
        "laundry basket": "hamper laundry_hamper washing_basket",
        "pool table": "billiard_table billiards_table snooker_table",
        "plant": "houseplant house_plant potted_plant pot_plant",
        "cabinet": "cupboard",
        "stairs": "stair staircase stairway",
        "fireplace": "fire_place",
        "car": "automobile",
        "bicycle": "bike pushbike",
        "trash can": "bin dustbin trashcan garbage_can garbage_bin trash_bin rubbish_bin waste_bin wastebasket",
        "phone": "cellphone cell_phone mobile mobile_phone smartphone",
        "laptop": "laptop_computer",
        "backpack": "rucksack",
        "teddy bear": "teddy",
        "remote control": "remote tv_remote",
        "vacuum cleaner": "vacuum hoover",
        "air conditioner": "air_conditioning air_conditioning_unit aircon ac ac_unit",
        "faucet": "tap",
        "elevator": "lift",
        "water dispenser": "water_cooler",
    }
)
_WHOLE_NAMES = lex.word_set(
    "kitchen_island garage_door patio_door garden_hose garden_gnome gym_bag lab_coat library_book kitchen_roll "
    "first_aid_kit first_aid_box hot_tub "
    "orange_juice olive_oil cream_cheese red_wine white_wine top_hat white_board glass_cleaner wood_stove"
)
"""Compounds whose first word neither describes the thing nor says where it is."""
_GENERAL = {
    "armchair": ("chair",),
    "highchair": ("chair",),
    "nightstand": ("table",),
    "bookshelf": ("shelf",),
    "lamp": ("light",),
    "backpack": ("bag",),
    "handbag": ("bag",),
    "laptop": ("computer",),
    "tv": ("screen", "display"),
    "monitor": ("screen", "display"),
    "teddy bear": ("toy",),
    "footstool": ("stool",),
    "barstool": ("stool",),
}
_NOT_ITS_HEAD = lex.word_set("teddy_bear hot_dog exercise_bike computer_mouse flower_bed")


@dataclass(frozen=True)
class Named:
    name: str
    attributes: tuple[str, ...] = ()
    room: str | None = None
    """The room that the name itself gives: "kitchen" in "the kitchen sink"."""


def named(words: Sequence[str]) -> Named:
    """The object that the words of a noun phrase name."""
    attributes: list[str] = []
    room = None
    # No name is longer, and the bound keeps the work on a run of unknown words in proportion to its length.
    rest = list(words[-12:])
    while len(rest) > 1 and (whole := singular(" ".join(rest))) not in _USUAL and whole not in _WHOLE_NAMES:
        first = rest[0]
        prefix, after_room = split_room(rest)
        if rest[1] == "of" and len(rest) > 2:
            if singular(first) not in lex.PORTIONS | lex.ABSTRACT and first not in lex.PROPERTIES:
                break
            rest = rest[2:]
        elif _describes(first, rest[1], len(rest) > 2):
            attributes.append("gray" if first == "grey" else first)
            rest = rest[1:]
        elif first in ("and", "or") or first in lex.DETERMINERS or whole_number(first) is not None:
            rest = rest[1:]
        elif prefix and singular(" ".join(rest[len(rest) - len(after_room) - 1 :])) in _USUAL:
            # In "corner office desk" the room's word belongs to the name.
            rest = rest[len(rest) - len(after_room) - 1 :]
        elif prefix:
            room, rest = room or prefix, list(after_room)
        else:
            break
    name = singular(" ".join(rest))
    if name == "glasses" and attributes and attributes[-1] in ("empty", "full", "dirty", "clean"):
        name = "glass"
    if name.startswith("kitchen "):
        room = room or "kitchen"
    if room not in (None, "kitchen") and _USUAL.get(name) == "kitchen counter":
        return Named("counter", tuple(attributes), room)
    return Named(_USUAL.get(name, name), tuple(attributes), room)


def _describes(word: str, following: str, more_follows: bool) -> bool:
    if word == "light":
        return more_follows and (following in lex.SHADES or following in ("coloured", "colored"))
    return word in lex.DESCRIBERS or is_possessive(word) or ("-" in word and word.split("-")[-1] in lex.DESCRIBERS)


def describe_object(phrase: str) -> tuple[str, tuple[str, ...]]:
    """The name and the describing words: "my red couch" is ("sofa", ("red",)). The name of no words is ""."""
    words = [word for word in tokens(phrase.replace("_", " ")) if word not in lex.PUNCTUATION]
    while len(words) > 1 and (words[0] in lex.DETERMINERS or words[0] in lex.RELATIONS):
        words.pop(0)
    ends = lex.RELATIONS.keys() | {"with", "that", "which"}
    end = next((index for index, word in enumerate(words) if index and word in ends), len(words))
    found = named(words[:end])
    return found.name, found.attributes


def object_name(phrase: str) -> str:
    return describe_object(phrase)[0]


def room_name(phrase: str) -> str | None:
    """The usual name of the first room that the phrase names."""
    words = tokens(phrase.replace("_", " "))
    if not lex.FUNCTION_WORDS.intersection(words[:-1]) and (room := room_called(words)):
        return room
    if words in (["laundry"], ["in", "the", "laundry"], ["in", "the", "toilet"], ["in", "the", "loo"]):
        return "laundry room" if words[-1] == "laundry" else "bathroom"
    if words and words[0] not in lex.FUNCTION_WORDS:
        words.insert(0, "the")
    return next(filter(None, (room_called(found.words) for found in noun_phrases(words))), None)


def is_kind_of(name: str, general: str) -> bool:
    """Whether whatever is called `name` may also be called `general`. A compound is a kind of its last word."""
    name, general = object_name(name), object_name(general)
    if name == general:
        return True
    if name in _NOT_ITS_HEAD or " of " in name:
        return general in _GENERAL.get(name, ()) or name.startswith(f"{general} of ")
    words = name.split()
    tails = {" ".join(words[index:]) for index in range(len(words))}
    tails |= {_USUAL.get(tail, tail) for tail in tails}
    return general in tails or any(general in _GENERAL.get(tail, ()) for tail in tails)
