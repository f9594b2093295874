"""Text detections to rows, and back."""

from __future__ import annotations

import json

from navmcp_edge.core.records import Json, Keyframe
from navmcp_edge.core.text_detection import TextDetection

_AS_THEY_ARE = ("keyframe", "text", "score", "epoch", "facing_rad", "width_m", "height_m", "walked_m", "from_start_m")


def text_detection_row(seen: TextDetection) -> Json:
    lists = {name: json.dumps(getattr(seen, name)) for name in ("box", "places", "door_of")}
    plain = {name: getattr(seen, name) for name in (*_AS_THEY_ARE, "obscured")}
    return plain | lists | dict(zip("xyz", seen.position, strict=True))


def text_detection_of(row: Json, keyframe: Keyframe) -> TextDetection:
    return TextDetection(
        **{name: row[name] for name in _AS_THEY_ARE},
        box=tuple(json.loads(row["box"])),
        position=(row["x"], row["y"], row["z"]),
        viewpoint=keyframe.pose,
        obscured=bool(row["obscured"]),
        places=tuple(json.loads(row["places"])),
        door_of=tuple(json.loads(row["door_of"])),
    )
