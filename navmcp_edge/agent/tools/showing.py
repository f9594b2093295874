"""The tools that send a picture. One leaves the robot only when it is asked for."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import timedelta

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.core.records import Json
from navmcp_edge.perception.map_picture import LEGEND

_MAX_TILES = 12
_SHEET_PX = 1280
_LEAST_CROP_PX = 640


async def show_crop(evidence: Evidence, keyframe: str, box: Sequence[float]) -> Json:
    whole = PIL.Image.fromarray(await evidence.picture(keyframe))
    left, top, right, bottom = np.multiply(box, whole.size * 2).tolist()
    part = whole.crop((math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)))
    zoom = max(1.0, _LEAST_CROP_PX / max(part.size))
    enlarged = part.resize((round(part.width * zoom), round(part.height * zoom)), PIL.Image.Resampling.BICUBIC)
    return evidence.offer_picture(keyframe, np.asarray(enlarged))


async def show_earlier(evidence: Evidence, keyframe: str) -> Json | None:
    """None if no earlier mission has left such a picture."""
    if (found := await evidence.earlier_picture(keyframe)) is None:
        return None
    picture, age_s = found
    labelled = _labelled(
        PIL.Image.fromarray(picture), f"{keyframe}: an earlier mission, {timedelta(seconds=round(age_s))} ago"
    )
    about = {"keyframe": keyframe, "age_s": round(age_s), "caution": "from an earlier mission; it cannot be cited"}
    return about | evidence.offer_picture("earlier", np.asarray(labelled))


async def show_map(evidence: Evidence, robot: RobotActions) -> Json:
    return {"legend": LEGEND} | evidence.offer_picture("map", await robot.draw_map())


async def show_walk(evidence: Evidence) -> Json:
    """Of a long walk, the keyframes that show the most objects in each stretch."""
    turns = (turn for turn in reversed(evidence.turns) if "stop_reason" in turn.result)
    if (walk := next(turns, None)) is None:
        raise Refusal("The robot has not walked yet. Call look_around(show=true).")
    taken = [view.id for view in evidence.keyframes.values() if walk.started_s <= view.t <= walk.ended_s]
    stretches = np.array_split(np.array(taken or list(evidence.keyframes)[-1:]), _MAX_TILES)
    chosen = [str(max(views, key=lambda view: len(evidence.sightings[view]))) for views in stretches if len(views)]
    if not chosen:
        raise Refusal("That walk took no picture. Call look_around(show=true).")
    return await show_sheet(evidence, {keyframe: keyframe for keyframe in chosen})


async def show_sheet(evidence: Evidence, labels: Mapping[str, str]) -> Json:
    """The keyframes, each with its label. They are too small there to count as seen."""
    columns = math.ceil(math.sqrt(len(labels)) - 0.5)
    tiles = [PIL.Image.fromarray(await evidence.picture(keyframe)) for keyframe in labels]
    width = _SHEET_PX // columns
    height = round(width * tiles[0].height / tiles[0].width)
    sheet = PIL.Image.new("RGB", (width * columns, height * math.ceil(len(tiles) / columns)))
    for index, (tile, label) in enumerate(zip(tiles, labels.values(), strict=True)):
        sheet.paste(
            _labelled(tile.resize((width, height)), label), (index % columns * width, index // columns * height)
        )
    return {"sheet": list(labels)} | evidence.offer_picture("sheet", np.asarray(sheet))


def _labelled(picture: PIL.Image.Image, words: str) -> PIL.Image.Image:
    font = ImageFont.load_default(max(picture.width // 24, _SHEET_PX // 48))
    ImageDraw.Draw(picture).text((4, 2), words, "yellow", font, stroke_width=2, stroke_fill="black")
    return picture
