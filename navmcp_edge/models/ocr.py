"""The text-reader port on RapidOCR, with the PP-OCR models that come in its wheel."""

from __future__ import annotations

import math
import os
from functools import cached_property
from importlib.resources import files
from typing import Any

import cv2
import numpy as np

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.perception import TextLine
from navmcp_edge.core.sensing import Image
from navmcp_edge.models.right_of_way import RIGHT_OF_WAY

_MODELS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}
_FINDING_WIDTH = 960
"""Lines are found in a picture this wide, which is enough for any that is legible at full resolution."""
_MAX_LINES = 24
"""The largest are read. A page of small print would take seconds."""
_MAX_CHARACTERS = 120
_RECOGNISER_INPUT = [3, 48, 96]
"""Its default pads every line to 320 pixels, and most on signs are short."""
_SURE = 0.9
_WIDENING = 2.0
"""Undoes a slant of 60 degrees. A line that is read with less than `_SURE` is tried so too."""


class RapidOcrReader:
    """Loads on first use, so that a mission with nothing to read pays nothing. Use it from one thread."""

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads

    def read(self, image: Image) -> list[TextLine]:
        try:
            with RIGHT_OF_WAY.taken():
                return self._read(np.ascontiguousarray(image[..., ::-1]))  # The models were trained on BGR.
        except Exception as error:  # The library's errors share no narrower base.
            cause = " ".join(str(error).split())[-300:]
            raise ModelError(f"The text reader failed ({cause}). Install navmcp-edge again.") from error

    def _read(self, picture: Image) -> list[TextLine]:
        from rapidocr.utils.process_img import get_rotate_crop_image

        height, width = picture.shape[:2]
        scale = min(1.0, _FINDING_WIDTH / max(width, height))
        reduced = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        found = self._engine(reduced, use_det=True, use_rec=False).boxes
        if found is None:
            return []
        lines = []
        for outline in sorted((np.asarray(found) / scale).astype(np.float32), key=cv2.contourArea)[-_MAX_LINES:]:
            score, text = self._recognise(get_rotate_crop_image(picture, outline))
            if score < _SURE or len(text) < 2:
                again = self._recognise(_as_if_square_on(picture, outline))
                score, text = max((score, text), again, key=lambda read: (len(read[1]) > 1, read[0]))
            if text:
                lines.append(TextLine(text, score, outline / (width, height)))
        return lines

    def _recognise(self, crop: Image) -> tuple[float, str]:
        self._engine.update_params(return_word_box=True)  # For each character's confidence.
        read = self._engine.recognize_txt([crop])
        text, confidences = read.txts[0], read.word_results[0].confs
        scores = [score for character, score in zip(text, confidences, strict=False) if character.isalnum()]
        return min(scores, default=0.0), " ".join("".join(filter(str.isprintable, text)).split())[:_MAX_CHARACTERS]

    @cached_property
    def _engine(self) -> Any:
        import onnxruntime
        from rapidocr import RapidOCR

        onnxruntime.disable_telemetry_events()
        # Without a path it checks its model against a download, and fetches that if they differ.
        paths = {f"{part}.model_path": str(files("rapidocr") / "models" / name) for part, name in _MODELS.items()}
        return RapidOCR(
            params=paths
            | {
                "Global.log_level": "critical",
                "Global.use_cls": False,
                "EngineConfig.onnxruntime.intra_op_num_threads": min(self._threads, os.cpu_count() or 1),
                "Det.limit_type": "max",
                "Det.limit_side_len": _FINDING_WIDTH,
                "Rec.rec_batch_num": 1,
                "Rec.rec_img_shape": _RECOGNISER_INPUT,
            }
        )


def _as_if_square_on(picture: Image, outline: Floats) -> Image:
    """The line cut out and sheared level. Perspective slopes a line but keeps its letters upright, so no rotation."""
    left, right = outline[[0, 3]].mean(axis=0), outline[[1, 2]].mean(axis=0)
    (across, down), thickness = right - left, float(np.linalg.norm(outline[3] - outline[0]))
    across = max(float(across), 1.0)
    tall = max(thickness * math.hypot(1, min(abs(down / across), 1)), 1.0)
    margin = tall / 8
    to_picture = [[1 / _WIDENING, 0, left[0] - margin], [down / across / _WIDENING, 1, left[1] - tall / 2]]
    size = math.ceil((across + 2 * margin) * _WIDENING), math.ceil(tall)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(picture, np.array(to_picture), size, flags=flags, borderMode=cv2.BORDER_REPLICATE))
