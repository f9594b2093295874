"""Ideal colour and depth pictures of a scene. `python -m navmcp_edge.sim.render` checks that this machine can."""

from __future__ import annotations

import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Floats, Ints, Mask
from navmcp_edge.core.sensing import Image, Intrinsics
from navmcp_edge.sim.figures import Stance, figure, limb_placings, stances_in_view
from navmcp_edge.sim.opengl import Context
from navmcp_edge.sim.scene import Scene, box
from navmcp_edge.sim.stage import NEAR_M, Mesh, Stage
from navmcp_edge.sim.stereo import MAX_RANGE_M

FAR_M = 60.0
"""The depth given where there is nothing."""
SCOUT_WIDTH = 212
"""Pixels across the depth picture that finds what is hidden from a colour picture."""


class _Studio:
    """A scene in OpenGL's memory. It needs the context to be current."""

    def __init__(self, gl: Context, scene: Scene) -> None:
        self._stage, self._mesh = Stage(gl), Mesh(gl, scene.parts)
        self._limbs = [[Mesh(gl, [limb]) for limb in figure(number)] for number in range(len(scene.people))]
        dark = [part for part in scene.parts if not part.gives_depth]
        self._dark = Mesh(gl, dark) if dark else None

    def depth(self, to_scene: Floats, lens: Intrinsics, people: Sequence[Stance]) -> Floats:
        self._draw_bare(to_scene, lens, MAX_RANGE_M)
        for limb in self._placed_limbs(people):
            limb.draw_bare(limb.whole)
        range_m = self._range_m()
        if self._dark:
            self._stage.begin(to_scene, lens, coloured=False)
            self._dark.draw_bare(self._dark.whole)
            range_m[self._range_m() < np.minimum(range_m + 1e-3, MAX_RANGE_M)] = 0
        return range_m

    def colour(self, to_scene: Floats, lens: Intrinsics, people: Sequence[Stance]) -> Image:
        width, height = SCOUT_WIDTH, max(round(lens.height * SCOUT_WIDTH / lens.width), 1)
        fx, fy = lens.fx * width / lens.width, lens.fy * height / lens.height
        shown = self._draw_bare(to_scene, Intrinsics(width, height, fx, fy, (width - 1) / 2, (height - 1) / 2), np.inf)
        self._stage.begin(to_scene, lens, coloured=True)
        self._mesh.draw_coloured(shown)
        for limb in self._placed_limbs(people):
            limb.draw_coloured(limb.whole)
        return self._stage.colour()

    def _draw_bare(self, to_scene: Floats, lens: Intrinsics, far_m: float) -> Ints:
        """Gives the chunks that were not hidden."""

        def open_to(range_m: float) -> Mask:
            return self._stage.nearness() * range_m <= NEAR_M

        self._stage.begin(to_scene, lens, coloured=False)
        shown = [np.empty(0, int)]
        for wave in self._mesh.chunks.waves(to_scene, lens, far_m, open_to):
            self._mesh.draw_bare(wave)
            shown.append(wave)
        return np.concatenate(shown)

    def _placed_limbs(self, people: Sequence[Stance]) -> Iterator[Mesh]:
        for stance in people:
            for limb, placing in zip(self._limbs[stance.number], limb_placings(stance), strict=True):
                self._stage.place(placing)
                yield limb

    def _range_m(self) -> Floats:
        return NEAR_M / np.maximum(self._stage.nearness(), NEAR_M / FAR_M)


class Renderer:
    """Opens OpenGL at the first picture, and holds it only while drawing, so any thread may draw or close.

    `to_scene` is the 4 x 4 transform from the camera's optical frame. Once closed, it gives None.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._lock = threading.Lock()
        self._opened: tuple[Context, _Studio] | None = None
        self._last: tuple[object, Floats] | None = None
        self._cleanup = ExitStack()
        self._finalize = weakref.finalize(self, _locked_close, self._lock, self._cleanup)

    def depth(self, to_scene: Floats, lens: Intrinsics, people: Sequence[Stance] = ()) -> Floats | None:
        """Metres along the optical axis. Beyond a depth camera's range, things may be left out."""
        with self._lock:
            if (opened := self._open()) is None:
                return None
            people = stances_in_view(people, to_scene, lens, MAX_RANGE_M)
            viewpoint = to_scene.tobytes(), lens, people
            if self._last is None or self._last[0] != viewpoint:  # Much of a mission is spent standing still.
                gl, studio = opened
                with gl.current():
                    self._last = viewpoint, studio.depth(to_scene, lens, people)
            return self._last[1].copy()

    def colour(self, to_scene: Floats, lens: Intrinsics, people: Sequence[Stance] = ()) -> Image | None:
        with self._lock:
            if (opened := self._open()) is None:
                return None
            gl, studio = opened
            with gl.current():
                return studio.colour(to_scene, lens, stances_in_view(people, to_scene, lens, np.inf))

    def close(self) -> None:
        self._finalize()
        self._opened = None

    def _open(self) -> tuple[Context, _Studio] | None:
        if not self._finalize.alive:
            return None
        if self._opened is None:
            gl = Context()
            self._cleanup.callback(gl.free)
            with gl.current():
                self._opened = gl, _Studio(gl, self._scene)
        return self._opened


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
