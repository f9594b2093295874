"""HM-EQA, MT-HM3D and EXPRESS-Bench, as published. An episode's id is its row, from 0, as in their authors' code."""

from __future__ import annotations

import math
import re
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.rows import TABLE_SUFFIXES, Decimal, Listed, Metres, Number, Row, Rows, convert, read_rows
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import wrap
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.profiles import merge, shipped_robot

POSES = "scene_init_poses"
_MT_COLUMNS = {"source_image", "target_objects", "contextual_descriptions", "enriched_question"}
_MT_NAME = re.compile(r"mt[-_ ]?hm3d", re.I)
_LETTER = re.compile(r"\(?([A-Z])(?:[).:]\s*(.*))?", re.I)
_ON_THE_WAY = re.compile(r"hm3d|train|val|test|example|scene|data", re.I)
"""The folders that HM3D's archives and Habitat's downloader put above a scene's."""
_MAX_DEPTH = 5

_Scene = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class _Choice(Row):
    scene: _Scene
    floor: Number
    question: str
    choices: Annotated[tuple[str, ...], Field(min_length=2), Listed]
    answer: str
    label: str = "all"


class _Pose(Row):
    scene_floor: str
    init_x: Metres
    init_y: Metres
    init_z: Metres
    init_angle: Number


class _Express(Row):
    scene_id: _Scene
    question: str
    answer: str
    type: str = "all"
    start_position: Annotated[tuple[Metres, Metres, Metres], Listed]
    start_rotation: Annotated[tuple[Number, Number, Number, Number], Listed]
    goal_position: Annotated[tuple[Metres, Metres, Metres] | None, Listed] = None
    geodesic_distance: Annotated[float, Field(ge=0, allow_inf_nan=True), Decimal]


def read_published(file: Path, rows: Rows, scenes: Path) -> list[Episode] | None:
    """None if the rows are none of the three."""
    columns = {name for _, row in rows for name in row}
    if "scene_id" in columns:
        found = _scene_folders(scenes)
        return convert(file, rows, lambda index, row: _express(index, _Express.model_validate(row), scenes, found))
    if "start" in columns or not columns & {"floor", "question_formatted"} or "scene" not in columns:
        return None
    is_mt = bool(columns & _MT_COLUMNS or _MT_NAME.search(file.name) or _MT_NAME.fullmatch(file.parent.name))
    poses_file, found = _poses_file(file, is_mt), _scene_folders(scenes)
    poses = _read_poses(poses_file)

    def episode(index: int, given: Json) -> Episode:
        row = _Choice.model_validate(given)
        # MT-HM3D's own code starts every question on floor 0, whatever its row says.
        keys = [f"{row.scene}_{floor:g}" for floor in ((0, row.floor) if is_mt else (row.floor,))]
        if not (pose := next((poses[key] for key in keys if key in poses), None)):
            raise BadInput(f"{poses_file.name} has no start for {keys[0]!r}.")
        return Episode(
            str(index),
            _scene_file(row.scene, scenes, found),
            _z_up(pose.init_x, pose.init_z, pose.init_angle),
            understand(row.question, _distinct(row.choices)),
            None,
            _chosen(row.answer, row.choices),
            "mt-hm3d" if is_mt else "hm-eqa",
            row.label,
            floor_z=pose.init_y,
            profile="habitat-hm-eqa",
        )

    return convert(file, rows, episode)


def with_profile(settings: Settings, profile: str) -> Settings:
    """The benchmark's own robot, under any `[robot]` settings, unless the user has named another."""
    given = settings.robot.model_dump(exclude_unset=True)
    if "name" in given or (given and settings.profiles):
        return settings
    robot = shipped_robot(profile)
    return settings.model_copy(update={"robot": robot.model_validate(merge(robot.model_dump(), given))})


def _express(index: int, row: _Express, scenes: Path, found: dict[str, Path]) -> Episode:
    (x, height, z), (w, _, about_y, _) = row.start_position, row.start_rotation
    if not math.isclose(math.hypot(*row.start_rotation), 1, abs_tol=0.05):
        raise BadInput("start_rotation is not a unit quaternion (w, x, y, z).")
    return Episode(
        str(index),
        _scene_file(row.scene_id, scenes, found),
        _z_up(x, z, 2 * math.atan2(about_y, w)),
        understand(row.question),
        None,
        row.answer,
        "express-bench",
        row.type,
        shortest_m=row.geodesic_distance if math.isfinite(row.geodesic_distance) else None,
        floor_z=height,
        profile="habitat-express",
        needs_judge=True,
        goal=row.goal_position and (row.goal_position[0], -row.goal_position[2], row.goal_position[1]),
    )


def _z_up(x: float, z: float, angle_rad: float) -> tuple[float, float, float]:
    """Habitat has y up, and its agent faces -z at an angle of 0."""
    return x, -z, wrap(angle_rad + math.pi / 2)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _distinct(choices: Sequence[str]) -> list[str]:
    """The answer is kept as text, so a choice that a published row repeats is needed only once."""
    first: dict[str, str] = {}
    for choice in choices:
        first.setdefault(_plain(choice), choice)
    return list(first.values())


def _chosen(answer: str, choices: Sequence[str]) -> str:
    """From a letter, a letter with its choice, or the choice itself."""
    lettered = dict(zip(string.ascii_uppercase, choices, strict=False))
    if (match := _LETTER.fullmatch(answer.strip())) and (choice := lettered.get(match[1].upper())):
        answer = choice if _plain(match[2] or choice) == _plain(choice) else answer
    for choice in choices:
        if _plain(choice) == _plain(answer):
            return choice
    raise BadInput(f"the answer {answer[:60]!r} is none of the choices, which are A to {max(lettered)}.")


def _poses_file(file: Path, is_mt: bool) -> Path:
    """MT-HM3D keeps its poses one folder up, and only the `_all` file has all of them."""
    stems = (f"{POSES}_all", POSES) if is_mt else (POSES, f"{POSES}_all")
    for folder in (file.parent, file.parent.parent):
        there = {path.name.lower(): path for path in folder.glob("*")}
        for name in (stem + suffix for stem in stems for suffix in TABLE_SUFFIXES):
            if name in there:
                return there[name]
    raise BadInput(f"{file} needs its start poses. Put {stems[0]}.csv beside it.")


def _read_poses(file: Path) -> dict[str, _Pose]:
    poses: dict[str, _Pose] = {}

    def add(_: int, row: Json) -> None:
        pose = _Pose.model_validate(row)
        if poses.setdefault(pose.scene_floor, pose) != pose:
            raise BadInput(f"{pose.scene_floor!r} has another start above.")

    convert(file, read_rows(file, tuple(_Pose.model_fields)), add)
    return poses


def _scene_folders(root: Path) -> dict[str, Path]:
    """By name, from whichever split: a question file does not say which holds its scene."""
    found: dict[str, Path] = {}
    level = [root]
    for _ in range(_MAX_DEPTH):
        inside = [path for folder in level for path in sorted(folder.glob("*")) if path.is_dir()]
        found = {path.name: path for path in inside if next(path.glob("*.glb"), None)} | found
        level = [path for path in inside if _ON_THE_WAY.search(path.name)]
    return found


def _scene_file(scene: str, root: Path, found: dict[str, Path]) -> Path:
    """`00004-VqCaAuuoeWk` is in a folder of that name, as `VqCaAuuoeWk.basis.glb`."""
    path = Path(scene)
    name = path.parent.name if path.suffix == ".glb" else path.name
    folder, stem = found.get(name, root / name), name.partition("-")[2] or name
    files = [folder / f"{stem}.basis.glb", folder / f"{stem}.glb"]
    return next((file for file in files if file.is_file()), files[0])
