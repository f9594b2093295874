"""Writes episodes that ask for an object in a room that has none, to measure how often one is confirmed all the same.

`python -m navmcp_edge.bench.absences EPISODES OUT.jsonl`
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from navmcp_edge.agent.evaluator import phrases
from navmcp_edge.agent.language.names import is_kind_of
from navmcp_edge.bench.episodes import read_episodes, select
from navmcp_edge.bench.rows import read_rows
from navmcp_edge.core.household import FURNISHINGS, PRIORS
from navmcp_edge.core.records import Json
from navmcp_edge.sim.episodes import run_writer

_UNLISTED = ("door", "cabinet", "kitchen counter", "tv stand", "stairs", "table", "box", "bag", "toy")
"""A truth file may have these under another name or not at all, so their absence cannot be told from it."""
_STRAYS = tuple(name for name, prior in PRIORS.items() if not (prior.common or prior.flush) and prior.usual_m > 0.3)


def absences(episodes: Path, each: int, chance: Random) -> Iterator[Json]:
    """From the start of every `room` episode. Half ask for furniture, which has look-alikes, and half for strays."""
    rooms = {row["id"]: row.get("room", {}).get("name") for _, row in read_rows(episodes, ("question",))}
    for episode in select(read_episodes(episodes), ["room"]):
        assert episode.scene is not None
        scene, room = episode.scene.resolve(), rooms[episode.id]
        truth = json.loads(scene.with_suffix(".truth.json").read_text(encoding="utf-8"))
        there = [thing["label"] for thing in truth["objects"] if thing["room"] == room]
        for number in range(each):
            names = (FURNISHINGS, _STRAYS)[number % 2]
            absent = [n for n in names if not any(is_kind_of(n, one) or is_kind_of(one, n) for one in there)]
            name = chance.choice([name for name in absent if name not in _UNLISTED])
            there.append(name)
            yield {
                "id": f"{episode.id}-{name.replace(' ', '-')}",
                "scene": str(scene),
                "start": episode.start,
                "question": f"Is there {phrases.a(name)} in the {room}?",
                "choices": ["yes", "no"],
                "answer": "no",
                "category": ("furniture", "stray")[number % 2],
                "time_limit_s": episode.time_limit_s,
            }


def write_absences(
    episodes: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    out: Path,
    each: Annotated[int, typer.Option(min=1, max=20)] = 4,
    seed: int = 0,
) -> None:
    """Write EACH questions for every `room` episode in a set that has truth files beside its scenes."""
    lines = [json.dumps(episode) + "\n" for episode in absences(episodes, each, Random(seed))]
    out.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    run_writer(write_absences)
