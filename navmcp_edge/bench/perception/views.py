"""Views with the truth about them, and the folder that stores them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from navmcp_edge.agent.language.names import is_kind_of
from navmcp_edge.bench.rows import Row, convert, read_rows
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import Box, DepthFrame, Image, Intrinsics, View

INDEX = "index.jsonl"
Spot = tuple[float, float, float, float]
"""The body's x, y, yaw and upward pitch."""


class Details(Row):
    """Where people would differ, each of the words that they might use is right."""

    colour: tuple[str, ...] = ()
    material: tuple[str, ...] = ()
    state: str | None = None


class Thing(Details):
    """An object as one view shows it."""

    label: str
    also: tuple[str, ...] = ()
    """Other names that some people would give it. A box under one of them is neither true nor false."""
    box: Box
    id: str = ""
    """The same in every view of it, within its scene."""
    clear: bool = True
    """Whether enough of it shows for a miss to count."""
    proposed: bool = False
    """A detector drew the box, so finding it again proves nothing."""

    def is_a(self, label: str) -> bool:
        return is_kind_of(self.label, label)

    def may_be(self, label: str) -> bool:
        return any(is_kind_of(name, label) or is_kind_of(label, name) for name in (self.label, *self.also))


class Shot(Row):
    scene: str
    spot: Spot
    room: str | None = None
    room_id: str = ""
    things: tuple[Thing, ...] = ()


class StoredView(Shot):
    name: str
    source: str
    """The set of scenes that it is reported with."""
    complete: bool
    """Whether `things` lists all the furniture in view, so that any other box is false."""
    profile: RobotProfile

    @property
    def building(self) -> str:
        """`hotel-ground` and `hotel-lower` are storeys of one."""
        return f"{self.source}/{Path(self.scene).stem.split('-')[0]}"


def as_view(rgb: Image, range_m: Floats, spot: Spot, profile: RobotProfile) -> View:
    """The depth is aligned with the colour picture."""
    to_body = profile.camera_to_body(0, -spot[3])
    colour, depth = (lens(profile, (each.shape[1], each.shape[0])) for each in (rgb, range_m))
    return View(rgb, colour, to_body, DepthFrame(0.0, Pose(*spot[:3]), range_m, depth, to_body))


def lens(profile: RobotProfile, size: tuple[int, int]) -> Intrinsics:
    return Intrinsics.from_fov(size, profile.camera.colour_fov_deg)


class ViewStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def listed(self) -> list[StoredView]:
        if not (index := self.folder / INDEX).exists():
            return []
        return convert(index, read_rows(index, ()), lambda _, row: StoredView.model_validate(row))

    def put_pictures(self, name: str, view: View) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        millimetres = np.rint(view.depth.range_m * 1000).astype(np.uint16)
        for file, pixels in ((f"{name}.png", view.rgb[..., ::-1]), (f"{name}.depth.png", millimetres)):
            (self.folder / file).write_bytes(cv2.imencode(".png", pixels)[1].tobytes())

    def put_index(self, views: Sequence[StoredView]) -> None:
        lines = (view.model_dump_json(exclude_defaults=True) + "\n" for view in views)
        (self.folder / INDEX).write_text("".join(lines), "utf-8")

    def load(self, stored: StoredView) -> View:
        bgr = cv2.imread(str(self.folder / f"{stored.name}.png"))
        millimetres = cv2.imread(str(self.folder / f"{stored.name}.depth.png"), cv2.IMREAD_UNCHANGED)
        if bgr is None or millimetres is None:
            raise BadInput(f"The view {stored.name} in {self.folder} is damaged. Remove the folder and render again.")
        rgb = np.ascontiguousarray(bgr[..., ::-1], np.uint8)
        return as_view(rgb, millimetres.astype(np.float32) / 1000, stored.spot, stored.profile)
