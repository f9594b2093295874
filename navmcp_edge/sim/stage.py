"""Meshes and pictures in OpenGL's memory. Everything here needs the context to be current."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from navmcp_edge.core.geometry import Floats, Ints
from navmcp_edge.core.sensing import Image, Intrinsics
from navmcp_edge.sim.chunks import Chunks
from navmcp_edge.sim.lighting import corner_colours
from navmcp_edge.sim.opengl import GL, Context
from navmcp_edge.sim.scene import Part

NEAR_M = 0.02
SAMPLES = 4
"""In each pixel of a colour picture, to smooth its edges."""


class Stage:
    """Where pictures are drawn. Its depth buffer holds nearness: `NEAR_M` over the range, so 0 for nothing."""

    def __init__(self, gl: Context) -> None:
        self._gl = gl
        self._framebuffers: dict[tuple[int, int, bool, int], int] = {}
        self._lens = Intrinsics(1, 1, 1, 1, 0, 0)
        self._projection = np.eye(4)
        gl.call("Enable", GL.DEPTH_TEST)
        gl.call("ClipControl", GL.LOWER_LEFT, GL.ZERO_TO_ONE)
        gl.call("DepthFunc", GL.GEQUAL)
        gl.call("ClearDepth", ctypes.c_double(0))
        gl.call("EnableClientState", GL.VERTEX_ARRAY)

    def begin(self, to_scene: Floats, lens: Intrinsics, *, coloured: bool) -> None:
        gl, self._lens = self._gl, lens
        gl.call("BindFramebuffer", GL.FRAMEBUFFER, self._framebuffer(coloured, SAMPLES * coloured))
        gl.call("Viewport", 0, 0, lens.width, lens.height)
        gl.call("Clear", GL.COLOR_BUFFER_BIT | GL.DEPTH_BUFFER_BIT)
        for array in (GL.COLOR_ARRAY, GL.TEXTURE_COORD_ARRAY):
            gl.call("EnableClientState" if coloured else "DisableClientState", array)
        gl.call("Disable", GL.TEXTURE_2D)
        # OpenGL counts rows from the bottom, so leaving y pointing down gives rows in a picture's order.
        x, y = 2 * lens.fx / lens.width, 2 * lens.fy / lens.height
        lensing = np.array([[x, 0, 0, 0], [0, y, 0, 0], [0, 0, 0, NEAR_M], [0, 0, 1, 0]])
        self._projection = lensing @ np.linalg.inv(to_scene)
        self.place(np.eye(4))

    def place(self, placing: Floats) -> None:
        """What is drawn next is moved by this 4 x 4 transform."""
        self._gl.call("LoadTransposeMatrixd", self._projection @ placing)

    def nearness(self) -> Floats:
        lens = self._lens
        nearness = np.empty((lens.height, lens.width), np.float32)
        self._gl.call("ReadPixels", 0, 0, lens.width, lens.height, GL.DEPTH_COMPONENT, GL.FLOAT, nearness)
        return nearness

    def colour(self) -> Image:
        gl, lens = self._gl, self._lens
        whole, drawn = (0, 0, lens.width, lens.height), self._framebuffer(True, SAMPLES)
        resolved, pixels = self._framebuffer(True, 0), np.empty((lens.height, lens.width, 4), np.uint8)
        gl.call("BindFramebuffer", GL.FRAMEBUFFER, resolved)
        gl.call("BindFramebuffer", GL.READ_FRAMEBUFFER, drawn)
        gl.call("BlitFramebuffer", *whole, *whole, GL.COLOR_BUFFER_BIT, GL.LINEAR)
        gl.call("BindFramebuffer", GL.READ_FRAMEBUFFER, resolved)
        gl.call("ReadPixels", *whole, GL.RGBA, GL.UNSIGNED_BYTE, pixels)
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), np.uint8)

    def _framebuffer(self, coloured: bool, samples: int) -> int:
        gl, size = self._gl, (self._lens.width, self._lens.height)
        if (key := (*size, coloured, samples)) not in self._framebuffers:
            self._framebuffers[key] = gl.make("Framebuffer", GL.FRAMEBUFFER)
            layers = [(GL.DEPTH_ATTACHMENT, GL.DEPTH_COMPONENT32F)] + [(GL.COLOR_ATTACHMENT0, GL.RGBA8)] * coloured
            for attachment, layout in layers:
                layer = gl.make("Renderbuffer", GL.RENDERBUFFER)
                gl.call("RenderbufferStorageMultisample", GL.RENDERBUFFER, samples, layout, *size)
                gl.call("FramebufferRenderbuffer", GL.FRAMEBUFFER, attachment, GL.RENDERBUFFER, layer)
        return self._framebuffers[key]


class Mesh:
    """Parts, drawn a chunk at a time. Colours and textures wait for the first picture that shows them."""

    def __init__(self, gl: Context, parts: Sequence[Part]) -> None:
        self._gl, self._parts = gl, parts
        offsets = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
        self._vertices = np.concatenate([part.vertices for part in parts]).astype(np.float32)
        faces = np.concatenate([part.faces + offset for part, offset in zip(parts, offsets, strict=True)])
        self.chunks = Chunks(self._vertices[faces])
        self._faces = faces[self.chunks.order].astype(np.uint32)
        self._vertex_buffer = gl.upload(GL.ARRAY_BUFFER, self._vertices)
        self._face_buffer = gl.upload(GL.ELEMENT_ARRAY_BUFFER, self._faces)
        self._textures: dict[int, int] = {}

    @property
    def whole(self) -> Ints:
        return np.arange(len(self.chunks.sizes))

    def draw_bare(self, chunks: Ints) -> None:
        gl = self._gl
        gl.call("BindBuffer", GL.ARRAY_BUFFER, self._vertex_buffer)
        gl.call("BindBuffer", GL.ELEMENT_ARRAY_BUFFER, self._face_buffer)
        gl.call("VertexPointer", 3, GL.FLOAT, 0, None)
        counts = (3 * self.chunks.sizes[chunks]).astype(np.int32)
        offsets = (self._faces.strides[0] * self.chunks.starts[chunks]).astype(np.intp)
        gl.call("MultiDrawElements", GL.TRIANGLES, counts, GL.UNSIGNED_INT, offsets, len(chunks))

    def draw_coloured(self, chunks: Ints) -> None:
        gl, (buffers, runs) = self._gl, self._painted
        for buffer, (name, width) in zip(buffers, (("Vertex", 3), ("Color", 3), ("TexCoord", 2)), strict=True):
            gl.call("BindBuffer", GL.ARRAY_BUFFER, buffer)
            gl.call(f"{name}Pointer", width, GL.FLOAT, 0, None)
        runs = runs[:, np.isin(runs[0], chunks)]
        for owner in np.unique(runs[1]).tolist():
            self._bind_texture(owner)
            firsts, counts = np.ascontiguousarray(runs[2:, runs[1] == owner])
            gl.call("MultiDrawArrays", GL.TRIANGLES, firsts, counts, len(firsts))

    @cached_property
    def _painted(self) -> tuple[list[int], Ints]:
        """Buffers of each corner's position, colour and place in its texture, and the runs of corners in them.

        A run is a column of four: its chunk, the first part with its texture, its first corner and how many it has.
        """
        parts, order = self._parts, self.chunks.order
        owners: dict[int, int] = {}
        textures = [owners.setdefault(id(part.texture), index) for index, part in enumerate(parts)]
        owner = np.repeat(textures, [len(part.faces) for part in parts])[order]
        chunk = np.repeat(self.whole, self.chunks.sizes)
        by_texture = np.argsort(owner, kind="stable")
        order, keys = order[by_texture], np.stack([chunk, owner])[:, by_texture]
        starts = np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0))
        runs = np.vstack([keys[:, starts], 3 * starts, 3 * np.diff(starts, append=len(order))]).astype(np.int32)
        uvs = [np.zeros((len(part.faces), 3, 2)) if part.uv is None else part.uv[part.faces] for part in parts]
        layers = [
            self._vertices[self._faces[by_texture]],
            np.concatenate([corner_colours(part) for part in parts], dtype=np.float32)[order],
            np.concatenate(uvs, dtype=np.float32)[order],
        ]
        return [self._gl.upload(GL.ARRAY_BUFFER, layer) for layer in layers], runs

    def _bind_texture(self, owner: int) -> None:
        gl, texture = self._gl, self._parts[owner].texture
        gl.call("Disable" if texture is None else "Enable", GL.TEXTURE_2D)
        if owner in self._textures:
            gl.call("BindTexture", GL.TEXTURE_2D, self._textures[owner])
        elif texture is not None:
            self._textures[owner] = gl.make("Texture", GL.TEXTURE_2D)
            gl.call("TexParameteri", GL.TEXTURE_2D, GL.TEXTURE_MIN_FILTER, GL.LINEAR_MIPMAP_LINEAR)
            pixels = cv2.cvtColor(np.ascontiguousarray(texture), cv2.COLOR_RGB2RGBA)
            for level in range(max(texture.shape[:2]).bit_length()):
                height, width = (max(side >> level, 1) for side in texture.shape[:2])
                pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
                gl.call(
                    "TexImage2D", GL.TEXTURE_2D, level, GL.RGBA8, width, height, 0, GL.RGBA, GL.UNSIGNED_BYTE, pixels
                )
