"""Stands a scene file upright with the start's floor at height 0, however it was exported."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Floats, Mask, Point
from navmcp_edge.core.settings import SimSettings
from navmcp_edge.sim.gltf import Y_UP_TO_Z_UP, load_scene
from navmcp_edge.sim.scene import Scene, bounds

_log = logging.getLogger(__name__)

_AT_LEVEL_M = 0.15
"""A floor this near to the height given is the one meant."""
_HEADROOM_M = 1.5
_TALLEST_M, _NARROWEST_M = 50.0, 1.0
_LEVEL = 0.9
"""The least upward part of a floor's normal."""


def open_scene(path: Path, sim: SimSettings, start: Point) -> Scene:
    scene = load_scene(path, sim.scale)
    z_up = _moved(scene, Y_UP_TO_Z_UP.T)
    if sim.up_axis is None and _level_area(z_up) > _level_area(scene) and not _has_floor(scene, start, sim.floor_z):
        _log.warning(f"The scene {path} seems to have z up, and is read so. Give --up-axis to say which it has.")
        scene = z_up
    elif sim.up_axis == "z":
        scene = z_up
    low, high = bounds(scene.parts)
    if (size := high - low)[2] > _TALLEST_M or size.max() < _NARROWEST_M:
        raise BadInput(
            f"The scene {path} would be {size[0]:.3g} by {size[1]:.3g} m and {size[2]:.3g} m high. If it is not in "
            "metres, give --scale: 0.01 for centimetres. If it lies on its side, give --up-axis."
        )
    shift = np.eye(4)
    shift[2, 3] = -_floor_height(path, scene, start, sim.floor_z)
    return _moved(scene, shift)


def _floor_height(path: Path, scene: Scene, start: Point, given_m: float) -> float:
    if _has_floor(scene, start, given_m):
        return given_m
    heights = _heights(scene, start)
    # The top surface is a ceiling or a roof, unless it is the only one.
    floors = heights[:-1][np.diff(heights) > _HEADROOM_M] if len(heights) > 1 else heights
    if not len(floors):
        return given_m  # The simulator refuses a start that has no floor.
    listed = ", ".join(f"{height:.2f}" for height in floors)
    if given_m or len(floors) > 1:
        raise BadInput(
            f"The scene {path} has no floor under the start at height {given_m:g}. Give --floor-z as one of: {listed}."
        )
    _log.warning(f"The floor under the start is at height {listed} in {path}. Give --floor-z if another is meant.")
    return float(floors[0])


def _has_floor(scene: Scene, start: Point, height_m: float) -> bool:
    return bool((np.abs(_heights(scene, start) - height_m) <= _AT_LEVEL_M).any())


def _heights(scene: Scene, point: Point) -> Floats:
    """Of the level surfaces over and under a point, from the lowest."""
    corners = scene.triangles - (*point, 0)
    x, y = np.roll(corners[..., 0], -1, axis=1), np.roll(corners[..., 1], -1, axis=1)
    weights = x * np.roll(y, -1, axis=1) - y * np.roll(x, -1, axis=1)
    over = ((weights >= 0).all(axis=1) | (weights <= 0).all(axis=1)) & _are_level(_normals(corners))
    return np.sort((weights[over] * corners[over, :, 2]).sum(axis=1) / weights[over].sum(axis=1))


def _level_area(scene: Scene) -> float:
    normals = _normals(scene.triangles)
    return float(np.abs(normals[_are_level(normals), 2]).sum())


def _normals(corners: Floats) -> Floats:
    """Each as long as twice its triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _are_level(normals: Floats) -> Mask:
    return np.asarray(np.abs(normals[:, 2]) > _LEVEL * np.linalg.norm(normals, axis=1))


def _moved(scene: Scene, matrix: Floats) -> Scene:
    return replace(scene, parts=[part.transformed(matrix) for part in scene.parts])
