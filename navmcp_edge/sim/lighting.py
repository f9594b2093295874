"""Fixed, even light with no shadows. It does not depend on the view, so it is worked out once."""

from __future__ import annotations

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.sim.scene import Part
from navmcp_edge.sim.triangles import area_normals

AMBIENT = 0.52
SUNS = (((0.35, 0.2, 0.91), 0.33), ((0.85, 0.45, -0.27), 0.24), ((-0.4, 0.9, 0.15), 0.16))
"""Direction and strength. Each lights both sides of a triangle."""
GLOW = 0.33
"""Brings the dimmest-lit surface up to its full colour."""
CREASE = 0.8
"""A corner is shaded smoothly if the cosine between its triangle and the mean of those that meet there is over this."""


def corner_colours(part: Part) -> Floats:
    """Faces x 3 corners x RGB."""
    normals = area_normals(part.triangles.astype(np.float32))
    meeting = [np.bincount(part.faces.ravel(), axis.repeat(3), len(part.vertices)) for axis in normals.T]
    flat, smooth = _unit(normals), _unit(np.stack(meeting, axis=1))
    rounded = np.einsum("fcx,fx->fc", smooth[part.faces], flat) > CREASE
    light = np.where(rounded, _sunlight(smooth)[part.faces], _sunlight(flat)[:, None]) + AMBIENT + GLOW * part.glows
    colours: Floats = np.minimum(light[..., None] * part.rgb, 1)
    return colours


def _sunlight(normals: Floats) -> Floats:
    directions, strengths = (np.array(each) for each in zip(*SUNS, strict=True))
    light: Floats = np.abs(normals @ _unit(directions).T) @ strengths
    return light


def _unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)
    return units
