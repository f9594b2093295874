"""An OpenGL context from OSMesa, which needs no display and no GPU, and draws alike on every machine."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

import numpy as np

from navmcp_edge.core.errors import NavmcpError

LIBRARY = "libOSMesa.so.8"

_MISSING = "The simulator cannot start OpenGL. Install it with: sudo apt-get install libosmesa6"
_bound = threading.local()


class GL(IntEnum):
    """From `GL/gl.h` and `GL/glext.h`."""

    TRIANGLES = 0x4
    DEPTH_BUFFER_BIT = 0x100
    GEQUAL = 0x206
    DEPTH_TEST = 0xB71
    TEXTURE_2D = 0xDE1
    UNSIGNED_BYTE = 0x1401
    UNSIGNED_INT = 0x1405
    FLOAT = 0x1406
    DEPTH_COMPONENT = 0x1902
    RGB = 0x1907
    RGBA = 0x1908
    LINEAR = 0x2601
    LINEAR_MIPMAP_LINEAR = 0x2703
    TEXTURE_MIN_FILTER = 0x2801
    COLOR_BUFFER_BIT = 0x4000
    RGBA8 = 0x8058
    VERTEX_ARRAY = 0x8074
    COLOR_ARRAY = 0x8076
    TEXTURE_COORD_ARRAY = 0x8078
    ARRAY_BUFFER = 0x8892
    ELEMENT_ARRAY_BUFFER = 0x8893
    STATIC_DRAW = 0x88E4
    LOWER_LEFT = 0x8CA1
    READ_FRAMEBUFFER = 0x8CA8
    DEPTH_COMPONENT32F = 0x8CAC
    COLOR_ATTACHMENT0 = 0x8CE0
    DEPTH_ATTACHMENT = 0x8D00
    FRAMEBUFFER = 0x8D40
    RENDERBUFFER = 0x8D41
    ZERO_TO_ONE = 0x935F


class Context:
    """Freeing it frees all that was made in it."""

    def __init__(self) -> None:
        os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's own threads would compete with the models for cores.
        try:
            self._mesa = ctypes.CDLL(LIBRARY, ctypes.RTLD_GLOBAL)
        except OSError as error:
            raise NavmcpError(_MISSING) from error
        self._mesa.OSMesaCreateContextExt.restype = self._mesa.OSMesaGetProcAddress.restype = ctypes.c_void_p
        self._handle = ctypes.c_void_p(self._mesa.OSMesaCreateContextExt(GL.RGBA, 0, 0, 0, None))
        if not self._handle:
            raise NavmcpError(_MISSING)
        self._pixel = ctypes.create_string_buffer(4)  # Pictures are drawn into framebuffers of their own.
        self._functions: dict[str, Any] = {}

    def call(self, name: str, *arguments: object) -> None:
        """The OpenGL function `glNAME`. An array is passed as its address, and an `int` as 32 bits."""
        if name not in self._functions:
            if not (address := self._mesa.OSMesaGetProcAddress(f"gl{name}".encode())):
                raise NavmcpError(f"This OpenGL has no gl{name}. Install a newer libosmesa6.")
            self._functions[name] = ctypes.CFUNCTYPE(None)(address)
        self._functions[name](*(each.ctypes if isinstance(each, np.ndarray) else each for each in arguments))

    def make(self, kind: str, target: GL) -> int:
        """A new `Buffer`, `Texture`, `Renderbuffer` or `Framebuffer`, bound to `target`."""
        name = np.zeros(1, np.uint32)
        self.call(f"Gen{kind}s", 1, name)
        self.call(f"Bind{kind}", target, int(name[0]))
        return int(name[0])

    def upload(self, target: GL, values: np.ndarray[Any, Any]) -> int:
        name = self.make("Buffer", target)
        self.call("BufferData", target, ctypes.c_ssize_t(values.nbytes), np.ascontiguousarray(values), GL.STATIC_DRAW)
        return name

    @contextmanager
    def current(self) -> Iterator[None]:
        """Bind it to the calling thread meanwhile. This nests, as the collector may free one in another's frame."""
        outer = getattr(_bound, "context", None)
        _bound.context = self
        try:
            self._bind()
            yield
        finally:
            _bound.context = outer
            if outer is None:
                self._mesa.OSMesaMakeCurrent(None, None, GL.UNSIGNED_BYTE, 0, 0)
            else:
                outer._bind()

    def _bind(self) -> None:
        if not self._mesa.OSMesaMakeCurrent(self._handle, self._pixel, GL.UNSIGNED_BYTE, 1, 1):
            raise NavmcpError(_MISSING)

    def free(self) -> None:
        with self.current():  # Mesa would otherwise unbind whichever context this thread is drawing with.
            self.call("Finish")
        self._mesa.OSMesaDestroyContext(self._handle)
