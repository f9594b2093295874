"""Episode files, our own or a published benchmark's, and the choice of which episodes to run."""

from __future__ import annotations

import difflib
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.published import POSES, read_published
from navmcp_edge.bench.rows import Decimal, Listed, Metres, Number, Row, convert, read_rows
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import MAX_TIME_LIMIT_S

__all__ = ["Episode", "episode_file", "read_episodes", "select", "shard"]

_log = logging.getLogger(__name__)

_USUAL_NAMES = (
    "episodes.jsonl",
    "questions.csv",
    "MT-HM3D-contextual.csv",
    "MT-HM3D-filtered-new.csv",
    "express-bench.json",
)
_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv")
_Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


def _yes_or_no(value: Any) -> Any:
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else value


def _unambiguous(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[1-9][.,]\d{3}", value):
        raise ValueError(f"{value} may or may not be over a thousand; write it without a separator")
    return value


class _Trial(Row):
    id: _Label
    start: Annotated[tuple[Number, Number, Number] | _Words | None, Listed] = None
    question: str
    choices: Annotated[tuple[str, ...] | None, Listed] = None
    answer: Annotated[_Words | None, BeforeValidator(_yes_or_no)] = None
    time_limit_s: Annotated[float | None, Field(gt=0, le=MAX_TIME_LIMIT_S), Decimal, BeforeValidator(_unambiguous)] = (
        None
    )
    shortest_m: Annotated[float | None, Field(ge=0), Decimal] = None
    tier: _Label = "all"
    category: _Label = "all"
    floor_z: Metres = 0.0


class _Simulated(_Trial):
    scene: Path
    start: Annotated[tuple[Number, Number, Number], Listed]
    answer: Annotated[_Words, BeforeValidator(_yes_or_no)]


def read_episodes(source: Path, scenes: Path | None = None) -> list[Episode]:
    """`source` is a file, or a folder with one. Scenes are looked for under `scenes`, or else beside it."""
    if scenes and not scenes.is_dir():
        raise BadInput(f"The folder of scenes {scenes} does not exist.")
    file = episode_file(source)
    folder = scenes.absolute() if scenes else file.parent
    if not (rows := read_rows(file, ("question",))):
        raise BadInput(f"The episode file {file} holds no episodes.")
    if published := read_published(file, rows, folder):
        return _regrouped(published)
    _warn_of_misspelt_fields(file, {name for _, row in rows for name in row})
    # One row with a scene makes it a file for the simulator, so that a slip in another never walks a real robot.
    kind = _Simulated if any("scene" in row for _, row in rows) else _Trial
    ids: set[str] = set()

    def make(_: int, row: Json) -> Episode:
        episode = _episode(kind.model_validate(row), folder)
        if episode.id in ids:
            raise BadInput(f"the id {episode.id!r} is used twice.")
        ids.add(episode.id)
        return episode

    return _regrouped(convert(file, rows, make))


def episode_file(source: Path) -> Path:
    return (_file_in(source) if source.is_dir() else source).absolute()


def select(episodes: Sequence[Episode], only: Sequence[str]) -> list[Episode]:
    """Those whose id or tier is named; all if none is."""
    wanted = {name.casefold() for name in only}
    if strange := wanted - {name.casefold() for episode in episodes for name in (episode.id, episode.tier)}:
        raise BadInput(f"No episode has the id or tier {min(strange)!r}.")
    return [episode for episode in episodes if not wanted or wanted & {episode.id.casefold(), episode.tier.casefold()}]


def shard(episodes: Sequence[Episode], which: str) -> list[Episode]:
    """Every Nth from the Ith. Dealt like cards, since neighbours in a file tend to take equally long."""
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", which)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadInput(f"--shard takes I/N with I from 1 to N, such as 1/4; got {which[:60]!r}.")
    if int(match[1]) > len(episodes):
        raise BadInput(f"Shard {which} is empty, as there are only {len(episodes)} episodes.")
    return list(episodes[int(match[1]) - 1 :: int(match[2])])


def _warn_of_misspelt_fields(file: Path, given: Set[str]) -> None:
    """Warn of a field that is close to a known one, such as `time_limit`. Files may have fields of their own."""
    fields = _Simulated.model_fields.keys()
    for name in sorted(given - fields):
        for meant in difflib.get_close_matches(name, fields - given, n=1, cutoff=0.8):
            _log.warning("In %s, %r is ignored. Did you mean %s?", file, name, meant)


def _regrouped(episodes: Sequence[Episode]) -> list[Episode]:
    """`Far`, `far.` and `far` are one group, under its commonest spelling."""
    spellings = Counter(name for episode in episodes for name in (episode.tier, episode.category))
    usual = {_bare(name): name.strip() for name, _ in reversed(spellings.most_common())}
    return [replace(one, tier=usual[_bare(one.tier)], category=usual[_bare(one.category)]) for one in episodes]


def _bare(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(". ")


def _file_in(folder: Path) -> Path:
    usual = [file for name in _USUAL_NAMES for file in (folder / name, folder / "MT-HM3D" / name) if file.is_file()]
    files = usual or sorted(
        file for file in folder.glob("*") if file.suffix.lower() in _SUFFIXES and POSES not in file.name.lower()
    )
    if len(files) != 1:
        found = f"several episode files ({', '.join(file.name for file in files[:5])})" if files else "no episode file"
        raise BadInput(f"{folder} holds {found}. Name the file to run.")
    return files[0]


def _episode(row: _Trial, folder: Path) -> Episode:
    question = understand(row.question, row.choices or ())
    choices = {choice.strip().casefold() for choice in question.choices}
    if choices and row.answer and row.answer.casefold() not in choices:
        raise BadInput(f"the answer {row.answer!r} is none of the choices.")
    scene = folder / row.scene if isinstance(row, _Simulated) else None
    return Episode(
        row.id,
        scene,
        row.start,
        question,
        row.time_limit_s,
        row.answer,
        row.tier,
        row.category,
        row.shortest_m,
        row.floor_z,
    )
