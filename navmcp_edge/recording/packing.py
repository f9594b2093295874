"""Events as JSON, and back. A frame's pixels are not in it: they go just before it, on topics that Foxglove shows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from typing import cast

import cv2
import numpy as np
from pydantic import TypeAdapter

from navmcp_edge.core import recorded_events
from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.recorded_events import Filmed, RecordedEvent, Sensed, Shown
from navmcp_edge.core.records import Json
from navmcp_edge.core.sensing import DepthFrame, Image, Intrinsics, View
from navmcp_edge.recording.topics import COLOUR, DEPTH, EXAMINED

_KINDS = {
    name: kind
    for name, kind in vars(recorded_events).items()
    if isinstance(kind, type) and issubclass(kind, RecordedEvent)
}
_JPEG_QUALITY = 85
_MILLIMETRES = np.dtype("<u2")


def picture_topic(event: RecordedEvent) -> str:
    return COLOUR if isinstance(event, Filmed) else EXAMINED


def encode_picture(shown: Shown) -> tuple[str, bytes]:
    """Its format and its bytes. What a model was shown is kept without loss, or a replay would score it otherwise."""
    bgr = cv2.cvtColor(shown.view.rgb, cv2.COLOR_RGB2BGR)
    if isinstance(shown.event, Filmed):
        return "jpeg", cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()
    return "png", cv2.imencode(".png", bgr)[1].tobytes()


def encode_depth(range_m: Floats) -> bytes:
    """In whole millimetres, as the camera measures it. What does not fit is unknown."""
    millimetres = np.rint(range_m * 1000)
    return np.where((millimetres > 0) & (millimetres < 2**16), millimetres, 0).astype(_MILLIMETRES).tobytes()


def pack(event: RecordedEvent) -> tuple[str, Json]:
    """Its kind and its fields."""
    match event:
        case Sensed(frame):
            fields = _place(frame)
        case Shown(view, still, inner):
            optics = {"lens": asdict(view.intrinsics), "to_body": view.to_body.tolist()}
            fields = optics | {"depth": _place(view.depth), "still": still, "cue": pack(inner)}
        case _:
            fields = asdict(event)
    return type(event).__name__, fields


def unpack(kind: str, fields: Json, pixels: Mapping[str, bytes]) -> RecordedEvent:
    """`pixels` has the latest of each image topic. A kind from a later version becomes a bare `RecordedEvent`."""
    if kind == Sensed.__name__:
        return Sensed(_frame(fields, pixels[DEPTH]))
    if kind == Shown.__name__:
        inner = unpack(fields["cue"][0], fields["cue"][1], pixels)
        rgb = cv2.imdecode(np.frombuffer(pixels[picture_topic(inner)], np.uint8), cv2.IMREAD_COLOR_RGB)
        if rgb is None:
            raise ValueError("a picture cannot be decoded")
        depth = _frame(fields["depth"], pixels[DEPTH])
        view = View(cast(Image, rgb), Intrinsics(**fields["lens"]), np.array(fields["to_body"]), depth)
        return Shown(view, fields["still"], inner)
    return _adapter(kind).validate_python(fields) if kind in _KINDS else RecordedEvent()


@cache
def _adapter(kind: str) -> TypeAdapter[RecordedEvent]:
    return TypeAdapter(_KINDS[kind])


def _place(frame: DepthFrame) -> Json:
    optics = {"lens": asdict(frame.intrinsics), "to_body": frame.to_body.tolist()}
    return optics | {"t": frame.t, "pose": asdict(frame.pose)}


def _frame(place: Json, data: bytes) -> DepthFrame:
    lens = Intrinsics(**place["lens"])
    range_m = np.frombuffer(data, _MILLIMETRES).reshape(lens.height, lens.width).astype(np.float32) / 1000
    return DepthFrame(place["t"], Pose(**place["pose"]), range_m, lens, np.array(place["to_body"]))
