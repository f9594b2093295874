"""The usual names of objects and rooms, so that two wordings of one thing compare equal."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.rooms import ROOM_WORDS, room_called, split_room
from navmcp_edge.agent.language.tagging import is_noun, lemmas, singular
from navmcp_edge.agent.language.words import is_possessive, split, tokens, whole_number
from navmcp_edge.core.household import FURNISHINGS, PRIORS
from navmcp_edge.core.query import FOR_A_USE, REGIONS, Room, Thing
from navmcp_edge.core.vocabulary import OBJECTS

_USUAL = {name: name for name in FURNISHINGS} | lex.synonyms(
    "sofa couch settee loveseat sectional, armchair arm_chair easy_chair lounge_chair recliner, tv television telly "
    "tv_set television_set tv_screen, tv_stand television_stand tv_unit tv_console media_console, fridge refrigerator "
    "fridge_freezer fridge-freezer, stove cooker hob cooktop stovetop stove_top, microwave microwave_oven, "
    "kitchen_counter counter countertop counter_top worktop kitchen_countertop kitchen_worktop, sink basin washbasin "
    "wash_basin, dining_table dinner_table dining_room_table, toilet loo lavatory, bathtub bath tub bath_tub, desk "
    "office_desk writing_desk computer_desk, office_chair desk_chair swivel_chair computer_chair office_desk_chair, "
    "monitor computer_monitor computer_screen, bookshelf bookcase book_shelf book_case, nightstand bedside_table "
    "night_stand night_table bedside_cabinet bedstand, wardrobe armoire, dresser chest_of_drawers, washing_machine "
    "washer clothes_washer, laundry_basket hamper laundry_hamper washing_basket, pool_table billiard_table "
    "billiards_table snooker_table, plant houseplant house_plant potted_plant pot_plant, cabinet cupboard, stairs "
    "stair staircase stairway, fireplace fire_place, car automobile, bicycle bike pushbike, trash_can bin dustbin "
    "trashcan garbage_can garbage_bin trash_bin rubbish_bin waste_bin wastebasket, phone cellphone cell_phone mobile "
    "mobile_phone smartphone, laptop laptop_computer, backpack rucksack, teddy_bear teddy, remote_control remote "
    "tv_remote, vacuum_cleaner vacuum hoover, air_conditioner air_conditioning air_conditioning_unit aircon ac "
    "ac_unit, faucet tap, elevator lift, water_dispenser water_cooler"
)
_WHOLE_NAMES = lex.word_set(
    "kitchen_island garage_door patio_door garden_hose garden_gnome gym_bag lab_coat library_book kitchen_roll "
    "first_aid_kit first_aid_box hot_tub "
    "orange_juice olive_oil cream_cheese red_wine white_wine top_hat white_board glass_cleaner wood_stove"
)
"""Compounds whose first word neither describes the thing nor says where it is."""
_GENERAL = lex.synonyms(
    "chair armchair highchair, table nightstand, shelf bookshelf, light lamp, bag backpack handbag, computer laptop, "
    "screen tv monitor display, toy teddy_bear, stool footstool barstool"
)
"""From a name to the more general one."""
_NOT_ITS_HEAD = lex.word_set("teddy_bear hot_dog exercise_bike computer_mouse flower_bed")
_KNOWN = frozenset({*_USUAL, *_WHOLE_NAMES, *PRIORS, *OBJECTS, *REGIONS})
_SMALL_WORDS = ("the", "there", "where", "what", "which", "many", "how", "are", "did", "any", "leave", "colour")
_SPELLINGS = sorted({word for name in (*_KNOWN, *ROOM_WORDS, *OBJECTS) for word in name.split()})
_SPELLED_RIGHTLY = lex.FUNCTION_WORDS.union(lex.NUMBERS, _SPELLINGS)


def is_known(*words: str) -> bool:
    """Whether these words are a name in the vocabulary."""
    return singular(" ".join(words)) in _KNOWN


@lru_cache(maxsize=1024)
def respelled(word: str) -> str:
    """A word that no dictionary has, as the small word or the known name that is one slip away from it."""
    if len(word) < 3 or not word.isalpha() or lemmas(word) or word in _SPELLED_RIGHTLY:
        return word
    for small in _SMALL_WORDS:
        dropped = (small[:index] + small[index + 1 :] for index in range(len(small)))
        if sorted(word) == sorted(small) or word in dropped:
            return small
    stem = singular(word)
    close = (known for known in get_close_matches(stem, _SPELLINGS, cutoff=0.85) if abs(len(known) - len(stem)) < 2)
    return next((known + word[len(stem) :] for known in close if len(word) > 5), word)


def named(words: Sequence[str]) -> Thing:
    """The object that the words of a noun phrase name, and the room in "the kitchen sink"."""
    attributes: list[str] = []
    room: Room | None = None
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
        elif prefix:
            room, rest = room or prefix, list(after_room)
        else:
            break
    name = singular(" ".join(rest))
    if name.startswith("kitchen "):
        room = room or Room("kitchen")
    elsewhere = room and room.name != "kitchen" and _USUAL.get(name) == "kitchen counter"
    return Thing("counter" if elsewhere else _USUAL.get(name, name), tuple(attributes), room=room)


def _describes(word: str, following: str, more_follows: bool) -> bool:
    if word == "light":
        return more_follows and (following in lex.SHADES or following in ("coloured", "colored"))
    only_describes = not is_noun(word) and not word.endswith("ing")
    return word in lex.DESCRIBERS | lex.STOREYS or is_possessive(word) or "-" in word or only_describes


def describe_object(phrase: str) -> tuple[str, tuple[str, ...]]:
    """The name and the describing words: "my red couch" is ("sofa", ("red",)). The name of no words is ""."""
    words = [word for word in tokens(phrase.replace("_", " ")) if word not in lex.PUNCTUATION]
    if " ".join(words).startswith(FOR_A_USE):
        return " ".join(words), ()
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
    if words[-1:] in (["laundry"], ["toilet"], ["loo"]) and words[0] in ("in", "laundry"):
        return "laundry room" if words[-1] == "laundry" else "bathroom"
    runs = split(words, lex.FUNCTION_WORDS - {"a"})
    return next(filter(None, (room_called(run[run[0] == "a" :]) for run in runs)), None)


@lru_cache(maxsize=4096)
def is_kind_of(name: str, general: str) -> bool:
    """Whether whatever is called `name` may also be called `general`. A compound is a kind of its last word."""
    name, general = object_name(name), object_name(general)
    if name == general:
        return True
    if name in _NOT_ITS_HEAD or " of " in name:
        return general == _GENERAL.get(name) or name.startswith(f"{general} of ")
    words = name.split()
    tails = {" ".join(words[index:]) for index in range(len(words))}
    tails |= {_USUAL.get(tail, tail) for tail in tails}
    return general in tails or {"display": "screen"}.get(general, general) in map(_GENERAL.get, tails)
