"""Questions about generated homes, with their answers: `python -m navmcp_edge.sim.episodes OUT_DIR`."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Annotated, Any

import numpy as np
import typer

from navmcp_edge.sim.floorplan import LAYOUTS, ROOM_NAMES, Room
from navmcp_edge.sim.furniture.paint import FABRICS
from navmcp_edge.sim.furniture.strays import STRAYS
from navmcp_edge.sim.gltf import save_scene
from navmcp_edge.sim.homes import Home, Thing, generate_home, room_record

TIERS = {"room": (0.0, np.inf, 300), "across": (6.0, 14.0, 600), "far": (20.0, np.inf, 900)}
"""The least and most metres of walking, and the time limit in seconds. Only `room` starts in the subject's room."""
HOME_SIZES = (4, 6, 10, 5, 9, 8, 7)

NUMBERS = ("one", "two", "three", "four", "five")
Place = tuple[str, Home, list[dict[str, Any]]]
"""A name for its files, the place, and its episodes."""

_OTHER_NAMES = {
    "sofa": "couch",
    "tv": "television",
    "bicycle": "bike",
    "monitor": "computer monitor",
    "plant": "potted plant",
}
_WORDINGS = {
    "existence": (
        "Is there {a} {thing} in the {room}?",
        "Can you check whether the {thing} is in the {room}?",
        "Does the {room} have {a} {thing} in it?",
        "I think my {thing} is in the {room}. Is it there?",
    ),
    "colour": (
        "What colour is the {thing} in the {room}?",
        "Which color is the {room} {thing}?",
        "Tell me the colour of the {thing} in the {room}.",
    ),
    "location": (
        "Where is the {thing}?",
        "In which room did I put the {thing}?",
        "I can't find my {thing}. Which room is it in?",
    ),
    "count": (
        "How many {thing}s are there in the {room}?",
        "Count the {thing}s in the {room}.",
        "How many {thing}s does the {room} have?",
    ),
    "on": ("Is the {thing} in the {room} switched on?", "Has someone left the {room} {thing} on?"),
    "off": ("Is the {thing} in the {room} turned off?", "Did I switch off the {thing} in the {room}?"),
}


@dataclass(frozen=True)
class _Ask:
    category: str
    wording: str
    label: str
    room: Room
    targets: list[Thing]
    answer: str
    wrong: list[str]


def episodes(home: Home, scene_file: str, seed: int) -> list[dict[str, Any]]:
    """For each tier that the home is large enough for: one question of each category, and two of existence."""
    chance = Random(seed)
    found: list[dict[str, Any]] = []
    for tier, (least_m, most_m, limit_s) in TIERS.items():
        for candidates in _asks(home, chance):
            for ask in chance.sample(candidates, len(candidates)):
                walk_m = home.walk_m(ask.room, ask.targets[0].centre if ask.targets else ask.room.centre)
                placed_well = home.floor.within([ask.room.box]) == (tier == "room")
                start = home.pick_start(placed_well & (walk_m >= least_m) & (walk_m < most_m), chance)
                if start is None:
                    continue
                choices = [ask.answer, *chance.sample(ask.wrong, min(3, len(ask.wrong)))]
                found.append(
                    {
                        "id": f"{tier}-{Path(scene_file).stem}-{len(found):02}",
                        "scene": scene_file,
                        "start": [start.x, start.y, start.yaw],
                        "tier": tier,
                        "time_limit_s": limit_s,
                        "shortest_m": round(float(walk_m[home.floor.cell(start.xy)]), 1),
                        "question": _worded(ask, chance),
                        "choices": chance.sample(choices, len(choices)),
                        "answer": ask.answer,
                        "category": ask.category,
                        "room": room_record(ask.room),
                        "targets": [{"label": a.label, "low": list(a.low), "high": list(a.high)} for a in ask.targets],
                    }
                )
                break
    return found


def _asks(home: Home, chance: Random) -> Iterator[list[_Ask]]:
    """Each kind of question in turn, with all that could be asked of that kind."""
    names = [room.name for room in home.rooms]
    rooms = [room for room in home.rooms if names.count(room.name) == 1]  # "The bedroom" must mean one room.
    things = [thing for thing in home.objects if thing.room in rooms]
    strays = [thing for thing in things if thing.label in STRAYS]

    yield [_Ask("existence", "existence", a.label, a.room, [a], "yes", ["no"]) for a in strays]
    absent = [(room, [label for label in STRAYS if not _find(things, label, room)]) for room in rooms]
    yield [_Ask("existence", "existence", chance.choice(labels), room, [], "no", ["yes"]) for room, labels in absent]
    yield [
        _Ask("colour", "colour", a.label, a.room, [a], a.colour, [name for name in FABRICS if name != a.colour])
        for a in things
        if a.colour
    ]
    kinds = list(dict.fromkeys(names if len(set(names)) >= 4 else ROOM_NAMES[:4]))
    yield [
        _Ask("location", "location", a.label, a.room, [a], a.room.name, [name for name in kinds if name != a.room.name])
        for a in home.objects
        if a.label in STRAYS
    ]
    yield [
        _Ask("count", "count", label, room, alike, answer, [number for number in NUMBERS[:4] if number != answer])
        for room in rooms
        for label in ("chair", "plant")
        if (alike := _find(things, label, room)) and (answer := NUMBERS[len(alike) - 1])
    ]
    yield [
        _Ask("state", state, a.label, a.room, [a], *(("yes", ["no"]) if a.on == (state == "on") else ("no", ["yes"])))
        for a in things
        for state in ("on", "off")
        if a.on is not None
    ]


def _find(things: list[Thing], label: str, room: Room) -> list[Thing]:
    return [thing for thing in things if (thing.label, thing.room) == (label, room)]


def _worded(ask: _Ask, chance: Random) -> str:
    thing = chance.choice([ask.label.replace("tv", "TV"), _OTHER_NAMES.get(ask.label, ask.label)])
    article = "an" if thing[0] in "aeiou" else "a"
    return chance.choice(_WORDINGS[ask.wording]).format(a=article, thing=thing, room=ask.room.name)


def write_set(
    out_dir: Path,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    homes: Annotated[int, typer.Option(min=1, max=100)] = 3,
) -> None:
    """Write homes of each layout in turn, their truth files, and episodes.jsonl."""

    def places() -> Iterator[Place]:
        for index in range(homes):
            name, home_seed = f"home{index + 1}", seed * 1000 + index
            layout, rooms = LAYOUTS[(seed + index) % len(LAYOUTS)], HOME_SIZES[index % len(HOME_SIZES)]
            home = generate_home(home_seed, layout, rooms)
            yield name, home, episodes(home, f"{name}.glb", home_seed)

    write_places(out_dir, places())


def write_places(out_dir: Path, places: Iterable[Place]) -> None:
    out_dir.mkdir(parents=True, exist_ok=True)
    lines = []
    for name, place, its_episodes in places:
        save_scene(place.scene, out_dir / f"{name}.glb")
        (out_dir / f"{name}.truth.json").write_text(json.dumps(place.truth()))
        lines += [json.dumps(episode) + "\n" for episode in its_episodes]
    (out_dir / "episodes.jsonl").write_text("".join(lines))
    print(f"Wrote {len(lines)} episodes to {out_dir / 'episodes.jsonl'}")


def run_writer(command: Callable[..., None]) -> None:
    try:
        typer.run(command)
    except OSError as error:
        print(f"The episodes could not be written: {error}. Choose another folder.", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    run_writer(write_set)
