"""A site as files to take elsewhere: for ROS's `map_server`, and for another robot."""

from __future__ import annotations

import json
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from navmcp_edge.core.errors import BadInput
from navmcp_edge.mapping.canvas import CELL_M, EVIDENCE, FREE
from navmcp_edge.runtime.sites.folder import SUFFIX
from navmcp_edge.runtime.sites.site import Site, write_site

_OCCUPIED, _UNKNOWN, _FREE = 0, 205, 254
_YAML = """image: {image}
mode: trinary
resolution: {cell_m}
origin: [{x:.3f}, {y:.3f}, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""


def export(site: Site, name: str, folder: Path) -> list[Path]:
    """Keep-out lines are drawn as walls, since another stack would otherwise walk into the glass behind them."""
    layers, corner = site.occupancy.layers, np.array(site.occupancy.corner)
    cells = np.select([layers[EVIDENCE] > 0, layers[FREE] > 0], [_OCCUPIED, _FREE], _UNKNOWN).astype(np.uint8)
    cells = np.pad(cells, 1, constant_values=_UNKNOWN)
    for line in site.contents.lines:
        start, end = (np.floor(np.array([line.start, line.end]) / CELL_M).astype(int) - corner + 1).tolist()
        cv2.line(cells, start, end, _OCCUPIED, 2)
    picture, yaml, copy = files = [folder / f"{name}{suffix}" for suffix in (".pgm", ".yaml", SUFFIX)]
    x, y = ((corner - 1) * CELL_M).tolist()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(cells[::-1]).save(picture)
        yaml.write_text(
            _YAML.format(image=json.dumps(picture.name, ensure_ascii=False), cell_m=CELL_M, x=x, y=y), "utf-8"
        )
        with copy.open("wb") as file:
            write_site(site.for_another_robot(), file)
    except OSError as error:
        raise BadInput(f"{folder} cannot be written: {error.strerror}.") from None
    return files
