"""Ideal colour and depth pictures of a scene. `python -m navmcp_edge.sim.render` checks that this machine can."""

from __future__ import annotations

import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Floats, Ints
from navmcp_edge.core.sensing import Image, Intrinsics
from navmcp_edge.sim.batches import Culler, batched
from navmcp_edge.sim.figures import Stance, figure, limb_placings, stances_in_view
from navmcp_edge.sim.opengl import Context
from navmcp_edge.sim.scene import Part, Scene, box
from navmcp_edge.sim.stereo import MAX_RANGE_M

if TYPE_CHECKING:
    from navmcp_edge.sim.stage import Stage

SCOUT_WIDTH = 128
"""Pixels across the depth picture that finds what the walls hide from a colour picture."""
WORTH_CULLING = 3000
"""Fewer triangles than this are drawn sooner than they are found to be hidden."""


class _Set:
    """A stage, with what is needed to draw only part of it."""

    def __init__(self, parts: list[Part], people: int, *, lit: bool) -> None:
        try:
            from navmcp_edge.sim.stage import Stage  # Imports MuJoCo, which must wait for the OpenGL context.
        except ModuleNotFoundError as error:
            raise NavmcpError(f"The simulator needs {error.name}. Run: pip install 'navmcp-edge[sim]'") from error

        batches = batched(parts)
        meshes = [mesh for mesh, _ in batches]
        limbs = [limb for number in range(people) for limb in figure(number)]
        self.stage: Stage = Stage(meshes + limbs, lit=lit)
        self._limbs = np.split(len(meshes) + np.arange(len(limbs)), people or 1)
        self.culler = Culler(meshes)
        self.large = np.flatnonzero([large for _, large in batches])
        self.sizes = np.array([0 if large else len(mesh.faces) for mesh, large in batches])

    def peopled(self, shown: Ints, stances: Sequence[Stance]) -> Ints:
        """Put people in their places, and add them to what is shown."""
        for stance in stances:
            self.stage.place(self._limbs[stance.number], limb_placings(stance))
        return np.concatenate([shown, *(self._limbs[stance.number] for stance in stances)])


class _Studio:
    """The OpenGL context and all that lives in it."""

    def __init__(self, scene: Scene) -> None:
        self.context = Context()
        with self.context.current():
            self.bare = _Set([Part(part.vertices, part.faces) for part in scene.parts], len(scene.people), lit=False)
            dark = [Part(part.vertices, part.faces) for part in scene.parts if not part.gives_depth]
            self.dark = _Set(dark, 0, lit=False) if dark else None
        self._scene = scene
        self._lit: _Set | None = None

    @property
    def lit(self) -> _Set:
        """Made at the first colour picture, which a walk on depth alone never takes. Needs the context current."""
        self._lit = self._lit or _Set(list(self._scene.parts), len(self._scene.people), lit=True)
        return self._lit

    def free(self) -> None:
        with self.context.current():
            self.bare.stage.free()
            for each in filter(None, (self.dark, self._lit)):
                each.stage.free()
        self.context.free()

    def visible(self, among: _Set, to_scene: Floats, lens: Intrinsics, far_m: float) -> Ints:
        shown = among.culler.in_view(to_scene, lens, far_m)
        if among.sizes[shown].sum() < WORTH_CULLING:
            return shown
        scale = SCOUT_WIDTH / lens.width
        width, height = SCOUT_WIDTH, round(lens.height * scale)
        fy = lens.fy * height / lens.height
        robot = Intrinsics(width, height, lens.fx * scale, fy, (width - 1) / 2, (height - 1) / 2)
        return among.culler.unhidden(shown, to_scene, robot, self.bare.stage.depth(self.bare.large, to_scene, robot))


class Renderer:
    """Opens OpenGL at the first picture, and holds it only while drawing, so any thread may draw or close.

    `to_scene` is the 4 x 4 transform from the camera's optical frame. Once closed, it gives None.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._lock = threading.Lock()
        self._studio: _Studio | None = None
        self._last: tuple[object, Floats] | None = None
        self._cleanup = ExitStack()
        # Left to the collector, MuJoCo would delete its buffers from whichever context was current then.
        self._finalize = weakref.finalize(self, _locked_close, self._lock, self._cleanup)

    def depth(self, to_scene: Floats, lens: Intrinsics, people: Sequence[Stance] = ()) -> Floats | None:
        """Metres along the optical axis. Beyond a depth camera's range, things may be left out."""
        with self._lock:
            if (studio := self._open()) is None:
                return None
            people = stances_in_view(people, to_scene, lens, MAX_RANGE_M)
            viewpoint = to_scene.tobytes(), lens, people
            if self._last is None or self._last[0] != viewpoint:  # Much of a mission is spent standing still.
                with studio.context.current():
                    shown = studio.bare.peopled(studio.visible(studio.bare, to_scene, lens, MAX_RANGE_M), people)
                    range_m = studio.bare.stage.depth(shown, to_scene, lens)
                    if dark := studio.dark:
                        range_m[dark.stage.depth(np.arange(len(dark.sizes)), to_scene, lens) < range_m + 1e-3] = 0
                    self._last = viewpoint, range_m
            return self._last[1].copy()

    def colour(self, to_scene: Floats, lens: Intrinsics, people: Sequence[Stance] = ()) -> Image | None:
        with self._lock:
            if (studio := self._open()) is None:
                return None
            with studio.context.current():
                shown = studio.visible(studio.lit, to_scene, lens, np.inf)
                shown = studio.lit.peopled(shown, stances_in_view(people, to_scene, lens, np.inf))
                return studio.lit.stage.colour(shown, to_scene, lens)

    def close(self) -> None:
        self._finalize()
        self._studio = None

    def _open(self) -> _Studio | None:
        if not self._finalize.alive:
            return None
        if self._studio is None:
            self._studio = _Studio(self._scene)
            self._cleanup.callback(self._studio.free)
        return self._studio


def _locked_close(lock: threading.Lock, cleanup: ExitStack) -> None:
    with lock:
        cleanup.close()


def check_rendering() -> None:
    """Draw a wall and measure it. Raises `NavmcpError`, naming what to install, if that fails."""
    renderer = Renderer(Scene([box((-5, -5, 2), (5, 5, 3), (0.5, 0.5, 0.5))]))
    depth_m = renderer.depth(np.eye(4), Intrinsics.from_fov((16, 16), (60, 60)))
    renderer.close()
    if depth_m is None or not np.allclose(depth_m, 2, atol=0.01):
        raise NavmcpError("OpenGL draws wrong depths here. Reinstall libosmesa6.")


if __name__ == "__main__":
    try:
        check_rendering()
    except NavmcpError as failure:
        sys.exit(str(failure))
