"""The names of rooms."""

from __future__ import annotations

from collections.abc import Sequence

from navmcp_edge.agent.language.lexicon import DESCRIBERS, synonyms, word_set
from navmcp_edge.agent.language.tagging import singular_word
from navmcp_edge.agent.language.words import is_possessive
from navmcp_edge.core.query import Room

ROOM_WORDS = synonyms(
    "living_room lounge livingroom sitting_room family_room front_room lounge_room tv_room drawing_room den parlour "
    "parlor living_area living_space lounge_area, bedroom bed_room guest_room guestroom spare_room master_suite "
    "kid_room child_room baby_room, kitchen kitchenette kitchen_area, dining_room diningroom dining_area "
    "dining_space, bathroom bath_room restroom washroom powder_room shower_room ensuite en-suite en_suite wc lavatory "
    "man_room woman_room lady_room, office study study_room office_room office_area office_space, hallway hall "
    "corridor passage passageway entryway foyer landing entrance_hall, laundry_room utility_room laundry_area, "
    "game_room games_room gameroom rec_room recreation_room billiard_room, storage_room storeroom store_room "
    "box_room, elevator_hall elevator_lobby elevator_hallway elevator_bank elevator_area lift_hall lift_lobby "
    "lift_area, meeting_room conference_room boardroom board_room seminar_room, coffee_shop, post_office, basement "
    "cellar, garden yard backyard, garage, attic, pantry, porch, patio, balcony, terrace, nursery, gym, library, "
    "lobby, conservatory, workshop, studio, lab, laboratory, cafeteria, canteen, reception, warehouse"
)
_NOT_ROOMS = word_set("broom mushroom groom vroom")
_VAGUE_QUALIFIERS = DESCRIBERS | word_set("current whole entire adjacent adjoining previous back front far")
_MAX_NAME_WORDS = 4


def _is_label(word: str) -> bool:
    return any(character.isdigit() for character in word) or (len(word) == 1 and word.isalpha() and word != "i")


def room_called(words: Sequence[str]) -> str | None:
    """The room that these words, and no fewer, name."""
    if not words:
        return None
    if len(words) > 1 and _is_label(words[-1]):
        unlabelled = words[:-1]
        if unlabelled[-1] in ROOM_WORDS and ROOM_WORDS[unlabelled[-1]] in ("bedroom", "bathroom"):
            return ROOM_WORDS[unlabelled[-1]]
        return " ".join(words) if unlabelled[-1] in ROOM_WORDS or unlabelled[-1].endswith("room") else None
    bare = [singular_word(word.removesuffix("'s").removesuffix("'")) for word in words[-2:]]
    for name in (" ".join(bare), bare[-1]):
        if name in ROOM_WORDS:
            return ROOM_WORDS[name]
    if bare[-1] == "room":
        qualifiers = [word for word in words[:-1] if word not in _VAGUE_QUALIFIERS]
        if qualifiers and is_possessive(qualifiers[-1]):
            return "bedroom"
        return " ".join([*qualifiers, "room"]) if qualifiers else None
    return bare[-1] if bare[-1].endswith("room") and bare[-1] not in _NOT_ROOMS else None


def room_described(words: Sequence[str]) -> Room | None:
    """With the words that its usual name leaves out: a "master bedroom" is not any bedroom."""
    if (name := room_called(words)) is None:
        vague = singular_word(words[-1]) == "room"
        return Room(attributes=tuple(words[:-1]), here=list(words) == ["room"]) if vague else None
    bare = [singular_word(word) for word in words]
    own = next((n for n in (2, 1) if " ".join(bare[-n:]) in ROOM_WORDS and not _is_label(words[-1])), len(name.split()))
    own = 1 if name == "bedroom" and bare[-1] == "room" and bare[-2] != "bed" else own
    numbered = name in ("bedroom", "bathroom") and _is_label(words[-1])
    rest = words[-1:] if numbered else words[: len(words) - own]
    return Room(name, tuple(word for word in rest if word not in ("home", "and")))


def split_room(words: Sequence[str]) -> tuple[Room | None, Sequence[str]]:
    """The room with which a compound begins, and the rest: "kitchen sink" is a sink in the kitchen."""
    for length in range(min(_MAX_NAME_WORDS, len(words) - 1), 0, -1):
        if room_called(words[:length]):
            return room_described(words[:length]), words[length:]
    return None, words
