"""What is known of each scene: from an episode file and the files beside it, or from the generator."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import model_validator

from navmcp_edge.agent.language.lexicon import SHADES, STATES, STUFF, opposite
from navmcp_edge.agent.language.names import object_name, room_name
from navmcp_edge.bench.episodes import Episode, episode_file, read_episodes
from navmcp_edge.bench.perception.views import Details, Shot, Spot
from navmcp_edge.bench.rows import Row, convert, read_rows
from navmcp_edge.core.errors import BadInput
from navmcp_edge.sim.floorplan import LAYOUTS
from navmcp_edge.sim.gltf import load_scene
from navmcp_edge.sim.homes import generate_home
from navmcp_edge.sim.scene import Scene

R = TypeVar("R", bound=Row)
GENERATED = "generated"


class Room(Row):
    name: str
    box: tuple[float, float, float, float]

    @property
    def kind(self) -> str:
        return room_name(self.name) or self.name

    def holds(self, x: float, y: float, margin_m: float = 0.0) -> bool:
        left, near, right, far = self.box
        return left + margin_m <= x <= right - margin_m and near + margin_m <= y <= far - margin_m


class Solid(Details):
    """An object with its box in the scene."""

    label: str
    low: tuple[float, float, float]
    high: tuple[float, float, float]

    @model_validator(mode="before")
    @classmethod
    def _from_truth_file(cls, row: Any) -> Any:
        if isinstance(row, dict) and isinstance(row.get("colour"), str):
            row = row | {"colour": (row["colour"],)}
        return row | {"state": "on" if row["on"] else "off"} if isinstance(row, dict) and "on" in row else row


class _Truth(Row):
    rooms: list[Room]
    objects: list[Solid]


class _Marked(Row):
    room: Room | None = None
    targets: tuple[Solid, ...] = ()


class _SeenFrom(Row):
    id: str
    seen_from: Spot


@dataclass
class Site:
    source: str
    scene: str
    load: Callable[[], Scene]
    complete: bool = False
    rooms: list[Room] = field(default_factory=list)
    solids: list[Solid] = field(default_factory=list)
    shots: list[Shot] = field(default_factory=list)
    """Views that were chosen beforehand."""


def sites_named(files: Sequence[Path], generated: int, labels: Path | None) -> list[Site]:
    labelled = rows_of(labels, Shot) if labels else []
    sites = [site for file in files for site in sites_of(file, labelled)]
    if labels and not any(shot.scene == site.scene for shot in labelled for site in sites):
        raise BadInput(f"{labels} labels none of the scenes. Name the episode file that they belong to.")
    return sites + [generated_site(seed) for seed in range(generated)]


def generated_site(seed: int) -> Site:
    home = generate_home(seed, LAYOUTS[seed % len(LAYOUTS)], 5, tv_on=seed % 2 == 0)
    truth = _Truth.model_validate(home.truth())
    return Site(GENERATED, f"home{seed}", lambda: home.scene, True, truth.rooms, truth.objects)


def sites_of(source: Path, labelled: list[Shot]) -> list[Site]:
    file = episode_file(source)
    spots = file.with_name("views.jsonl")
    seen_from = {row.id: row.seen_from for row in rows_of(spots, _SeenFrom)} if spots.exists() else {}
    sites: dict[Path, Site] = {}
    for episode, marked in zip(read_episodes(file), rows_of(file, _Marked), strict=True):
        if episode.scene is None:
            raise BadInput(f"The episodes of {file} have no scenes to render.")
        if episode.scene not in sites:
            sites[episode.scene] = _site(file.parent.name, episode.scene, labelled)
        site = sites[episode.scene]
        if episode.id in seen_from:
            site.shots.append(Shot(scene=site.scene, spot=seen_from[episode.id]))
        if not site.complete:
            site.rooms += [marked.room] if marked.room and marked.room not in site.rooms else []
            known = [solid.low for solid in site.solids]
            site.solids += [solid for solid in _targets(episode, marked) if solid.low not in known]
    if not any(site.solids or site.shots for site in sites.values()):
        raise BadInput(f"{file} marks no `targets`, and has no views.jsonl or *.truth.json beside it to score against.")
    return list(sites.values())


def rows_of(file: Path, kind: type[R]) -> list[R]:
    return convert(file, read_rows(file, ()), lambda _, row: kind.model_validate(row))


def _site(source: str, scene: Path, labelled: list[Shot]) -> Site:
    site = Site(source, scene.name, partial(load_scene, scene))
    site.shots = [shot for shot in labelled if shot.scene == scene.name]
    if (file := scene.with_suffix(".truth.json")).exists():
        for truth in rows_of(file, _Truth):
            site.complete, site.rooms, site.solids = True, truth.rooms, truth.objects
    return site


def _targets(episode: Episode, marked: _Marked) -> Iterator[Solid]:
    """With the detail that the episode's answer gives."""
    question, answer = episode.question, (episode.answer or "").casefold()
    details: dict[str, Any] = {}
    if question.kind == "state" and question.aspect:
        details["state"] = {"yes": question.aspect, "no": opposite(question.aspect)}.get(answer, STATES.get(answer))
    elif answer in SHADES or answer in STUFF:
        details["colour" if answer in SHADES else "material"] = (answer,)
    return (target.model_copy(update=details | {"label": object_name(target.label)}) for target in marked.targets)
