"""What is kept of a building, and its form on disk: a NumPy archive that holds no code."""

from __future__ import annotations

import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Floats, Point, Pose
from navmcp_edge.core.map_shift import FIXED
from navmcp_edge.core.marks import KeepOutLine, NamedPlace
from navmcp_edge.core.records import Instance, Json
from navmcp_edge.core.text_detection import TextDetection
from navmcp_edge.mapping.canvas import CELL_M, LAYERS, MAX_SPAN_M, Patch
from navmcp_edge.mapping.slam.nodes import Node
from navmcp_edge.perception.room_views import RoomView

FORMAT = 1
MAX_BYTES = 400 * 10**6
"""Unpacked. The widest map takes less than half of it."""


class Contents(BaseModel):
    """All but the large arrays."""

    model_config = ConfigDict(allow_inf_nan=False)

    format: int = FORMAT
    epoch: str
    """Names its frame."""
    saved_at: float = Field(ge=0, le=1e11)
    """In seconds since 1970, by the robot's clock."""
    mission: str | None = None
    """The one that its examined cells were examined in."""
    corner: tuple[int, int]
    objects: list[Instance]
    signs: list[TextDetection]
    room_views: list[tuple[Point, Point, dict[str, float]]]
    places: list[NamedPlace]
    lines: list[KeepOutLine]
    sketch: Json


@dataclass(frozen=True, eq=False)
class Site:
    contents: Contents
    nodes: list[Node]
    colours: Floats
    occupancy: Patch
    embeddings: Floats
    """One for each room view."""

    @property
    def room_views(self) -> list[RoomView]:
        views = zip(self.contents.room_views, self.embeddings, strict=True)
        return [RoomView(focus, viewpoint, embedding, sureness) for (focus, viewpoint, sureness), embedding in views]

    def for_another_robot(self) -> Site:
        """Without what refers to this robot's ledger."""
        objects = [replace(instance, earlier_keyframe=None) for instance in self.contents.objects]
        return replace(self, contents=self.contents.model_copy(update={"objects": objects, "mission": None}))


def write_site(site: Site, file: BinaryIO) -> None:
    np.savez_compressed(
        file,
        contents=np.frombuffer(site.contents.model_dump_json().encode(), np.uint8),
        poses=np.array([(node.pose.x, node.pose.y, node.pose.yaw) for node in site.nodes]),
        counts=np.array([len(node.points) for node in site.nodes]),
        points=np.concatenate([node.points for node in site.nodes], dtype=np.float32),
        colours=site.colours.astype(np.float32),
        cells=site.occupancy.layers,
        embeddings=site.embeddings,
    )


def read_site(path: Path) -> Site:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise BadInput(f"{path} unpacks to over {MAX_BYTES // 10**6} MB, which no site does.")
        with np.load(path) as arrays:
            written = json.loads(arrays["contents"].tobytes())
            if written["format"] != FORMAT:
                raise BadInput(f"{path} is a site of format {written['format']!r:.20}. Use a newer navmcp-edge.")
            return _site(Contents.model_validate(written), dict(arrays))
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RecursionError, MemoryError):
        raise BadInput(
            f"{path} is not a site's file, or is damaged. Import a copy that `navmcp sites export` wrote, "
            "after `navmcp sites forget`."
        ) from None


def _site(contents: Contents, arrays: dict[str, Floats]) -> Site:
    poses, points, colours = (
        arrays[name].astype(float).reshape(-1, n) for name, n in (("poses", 3), ("points", 2), ("colours", 6))
    )
    cells, embeddings = arrays["cells"].astype(np.uint8), arrays["embeddings"]
    spread = np.concatenate([poses.ravel(), points.ravel(), colours.ravel(), np.multiply(contents.corner, CELL_M)])
    whole = cells.ndim == 3 and len(cells) == LAYERS and len(embeddings) == len(contents.room_views)
    if not (whole and np.abs(spread).max() < 10 * MAX_SPAN_M):
        raise ValueError
    clouds = np.split(points, arrays["counts"].astype(int).cumsum()[:-1])
    nodes = [Node(Pose(*pose), cloud) for pose, cloud in zip(poses.tolist(), clouds, strict=True)]
    return Site(contents, nodes, colours, Patch.of(np.array(contents.corner), cells, FIXED, 0), embeddings)
