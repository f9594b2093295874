"""A place as coloured triangles: metres, z up, the floor at z = 0."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from navmcp_edge.core.geometry import Floats, Ints
from navmcp_edge.core.profile import Section
from navmcp_edge.core.sensing import Image

Rgb = tuple[float, float, float]
"""sRGB, each from 0 to 1."""

WHITE: Rgb = (1.0, 1.0, 1.0)
TEXTURE_SIDE = 1024
"""Larger textures in a file are shrunk to this."""
MAX_REACH_M = 1000.0
_Metres = Annotated[float, Field(ge=-MAX_REACH_M, le=MAX_REACH_M)]

# Corner i of a box has its x, y and z high where bits 2, 1 and 0 of i are set. Each side is anticlockwise from outside.
_BOX_SIDES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles of one material, visible from both sides."""

    vertices: Floats
    faces: Ints
    rgb: Rgb = WHITE
    texture: Image | None = None
    """Multiplied by `rgb`."""
    uv: Floats | None = None
    """Each vertex's place in the texture, from its top left corner. The texture repeats."""
    glows: bool = False
    """Shown at full brightness whatever the light, as a screen is."""
    gives_depth: bool = True
    """If not, a depth camera has no reading there, as on a black mat."""

    def __post_init__(self) -> None:
        if not all(0 <= channel <= 1 for channel in self.rgb):
            raise ValueError(f"A colour's channels run from 0 to 1, unlike {self.rgb}.")

    @property
    def triangles(self) -> Floats:
        """Faces x 3 corners x 3."""
        return self.vertices[self.faces]

    def transformed(self, matrix: Floats) -> Part:
        mirrored = np.linalg.det(matrix[:3, :3]) < 0
        vertices = self.vertices @ matrix[:3, :3].T + matrix[:3, 3]
        return replace(self, vertices=vertices, faces=self.faces[:, ::-1] if mirrored else self.faces)


class Person(Section):
    """Someone who walks round and round a route."""

    route: tuple[tuple[_Metres, _Metres], ...] = Field(min_length=2, max_length=1000)
    speed_mps: float = Field(1.2, ge=0, le=2)
    berth_m: float = Field(0.3, ge=0, le=2)
    """How far they try to keep from the robot. With 0 they are not looking, and walk into it."""


@dataclass(frozen=True, eq=False)
class Scene:
    parts: Sequence[Part]
    people: Sequence[Person] = ()

    @property
    def triangles(self) -> Floats:
        return np.concatenate([part.triangles for part in self.parts])


def box(low: Sequence[float], high: Sequence[float], rgb: Rgb) -> Part:
    """A solid between two opposite corners."""
    xs, ys, zs = np.sort(np.array([low, high], dtype=float), axis=0).T
    corners = np.array([(x, y, z) for x in xs for y in ys for z in zs])
    return Part(corners, _BOX_SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), rgb)


def bounds(parts: Iterable[Part]) -> tuple[Floats, Floats]:
    """The low and high corners of the box around them."""
    vertices = np.concatenate([part.vertices for part in parts])
    return vertices.min(axis=0), vertices.max(axis=0)
