"""What our detector's speed costs in recall: it and transformers' are shown the same views of scenes with truth files.

python -m navmcp_edge.bench.latency.recall FOLDER [--views N] [--config FILE]
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from navmcp_edge.bench.latency.detector_peer import DEFAULT_THRESHOLD, TransformersDetector, detect
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.records import Json, Position
from navmcp_edge.core.sensing import Box, DepthFrame, Image, Intrinsics
from navmcp_edge.core.settings import load_settings
from navmcp_edge.models.store import chosen_model
from navmcp_edge.perception.sightings import overlap

Detect = Callable[[Image, Sequence[str]], tuple[Floats, Floats]]

HIT_IOU = 0.3
_RANGE_M = 5.0
_CLEAR_SHARE = 0.5
"""An object is in clear view when what shows of it spans this much of what its whole box would."""
_INSET_M = 0.02
"""Keeps the floor under an object, and the wall behind it, from counting as part of it."""
_TRIES_A_VIEW = 200
_SUFFIX = ".truth.json"


class _Room(BaseModel):
    name: str
    box: tuple[float, float, float, float]


class _Thing(BaseModel):
    label: str
    low: Position
    high: Position


class Truth(BaseModel):
    rooms: list[_Room] = Field(min_length=1)
    objects: list[_Thing] = Field(min_length=1)


@dataclass(frozen=True, eq=False)
class Labelled:
    image: Image
    clear: list[tuple[str, Box]]
    showing: list[tuple[str, Box]]
    """Every object of which anything shows. A box on one of these is not false."""


def read_truths(folder: Path) -> dict[Path, Truth]:
    """By scene file."""
    truths = {}
    for path in sorted(folder.glob(f"*{_SUFFIX}")):
        try:
            truths[path.with_name(path.name.removesuffix(_SUFFIX) + ".glb")] = Truth.model_validate_json(
                path.read_bytes()
            )
        except (OSError, ValidationError):
            raise BadInput(f"{path} is not a truth file: it needs rooms, and objects with their boxes.") from None
    if not truths:
        raise BadInput(f"{folder} has no NAME{_SUFFIX}. Give a folder of scenes, each NAME.glb with its truth file.")
    return truths


def views(scene_file: Path, truth: Truth, profile: RobotProfile, count: int) -> Iterator[Labelled]:
    """From seeded spots on open floor, each with at least one object in clear view."""
    from navmcp_edge.sim.contact import Ground
    from navmcp_edge.sim.gltf import load_scene
    from navmcp_edge.sim.render import Renderer

    scene, chance, to_body = load_scene(scene_file), random.Random(scene_file.name), profile.camera_to_body()
    ground, lens = (
        Ground(scene, profile),
        Intrinsics.from_fov(profile.camera.colour_size, profile.camera.colour_fov_deg),
    )
    with closing(Renderer(scene)) as renderer:
        for _ in range(count * _TRIES_A_VIEW):
            left, near, right, far = chance.choice(truth.rooms).box
            pose = Pose(chance.uniform(left, right), chance.uniform(near, far), chance.uniform(-math.pi, math.pi))
            if min(ground.margins_m(pose)) <= 0 or ground.encloses(pose.xy):
                continue
            range_m = renderer.depth(pose.matrix() @ to_body, lens)
            assert range_m is not None
            clear, showing = _in_view(truth, DepthFrame(0.0, pose, range_m, lens, to_body))
            if clear and (image := renderer.colour(pose.matrix() @ to_body, lens)) is not None:
                yield Labelled(image, clear, showing)
                if (count := count - 1) == 0:
                    return


def _in_view(truth: Truth, frame: DepthFrame) -> tuple[list[tuple[str, Box]], list[tuple[str, Box]]]:
    lens, points, to_scene = frame.intrinsics, frame.points(), frame.pose.matrix() @ frame.to_body
    clear, showing = [], []
    for thing in truth.objects:
        low, high = np.array(thing.low), np.array(thing.high)
        rows, columns = np.nonzero(
            ((points > low - (_INSET_M, _INSET_M, -_INSET_M)) & (points < high + _INSET_M)).all(2)
        )
        if not len(rows):
            continue
        edges = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        left, top, right, bottom = (edges / ((lens.width, lens.height) * 2)).tolist()
        showing.append((thing.label, (left, top, right, bottom)))
        corners = (np.array(list(itertools.product(*zip(low, high, strict=True)))) - to_scene[:3, 3]) @ to_scene[:3, :3]
        if corners[:, 2].min() > 0 and corners[:, 2].mean() <= _RANGE_M:
            whole_px = np.ptp(corners[:, :2] / corners[:, 2:] * (lens.fx, lens.fy), axis=0).prod()
            if (edges[2:] - edges[:2]).prod() >= _CLEAR_SHARE * whole_px:
                clear.append(showing[-1])
    return clear, showing


def score(
    shown: Iterable[Labelled], labels: Sequence[str], detectors: Mapping[str, Detect], thresholds: Sequence[float]
) -> Json:
    """Recall, and false boxes in a frame, for each detector at each threshold."""
    found = {(name, threshold): [0, 0] for name in detectors for threshold in thresholds}
    frames = objects = 0
    for view in shown:
        frames, objects = frames + 1, objects + len(view.clear)
        for name, run in detectors.items():
            boxes, scores = run(view.image, labels)
            for threshold in thresholds:
                found[name, threshold][0] += sum(
                    any(_iou(box, true) > HIT_IOU for box in boxes[scores[:, labels.index(label)] >= threshold])
                    for label, true in view.clear
                )
                found[name, threshold][1] += _false_boxes(view, labels, boxes, scores, threshold)
    if not objects:
        raise BadInput("No view has an object in it. Check that each truth file belongs to its scene.")
    rows = [
        {"detector": name, "threshold": threshold, "recall": round(hits / objects, 3), "false_boxes": false / frames}
        for (name, threshold), (hits, false) in found.items()
    ]
    return {"views": frames, "objects": objects, "labels": len(labels), "results": rows}


def _false_boxes(view: Labelled, labels: Sequence[str], boxes: Floats, scores: Floats, threshold: float) -> int:
    kept: list[int] = []
    for patch in np.argsort(-scores.max(axis=1)):
        if scores[patch].max() >= threshold and all(_iou(boxes[patch], boxes[other]) <= 0.5 for other in kept):
            kept.append(patch)
    return sum(
        not any(
            label == labels[scores[patch].argmax()] and _iou(boxes[patch], true) > 0 for label, true in view.showing
        )
        for patch in kept
    )


def _iou(one: Floats | Box, other: Floats | Box) -> float:
    shared, mine, theirs = overlap((one[0], one[1], one[2], one[3]), (other[0], other[1], other[2], other[3]))
    return shared / (mine + theirs - shared) if shared else 0.0


def compare_recall(folder: Path, count: int, config: Path | None) -> Json:
    from navmcp_edge.models.detector import load_detector

    if count < 1:
        raise BadInput("--views must be 1 or more.")
    truths, settings = read_truths(folder), load_settings(config)
    bundle, threads = chosen_model(settings.models, "detector"), settings.models.threads
    peer = TransformersDetector(bundle, threads)
    ours = load_detector(bundle, threads=threads, engine=settings.models.engine)
    labels = sorted({thing.label for truth in truths.values() for thing in truth.objects})
    each = math.ceil(count / len(truths))
    shown = (view for scene, truth in truths.items() for view in views(scene, truth, settings.robot, each))
    detectors: dict[str, Detect] = {ours.engine: partial(detect, ours), "transformers": peer.detect}
    return score(itertools.islice(shown, count), labels, detectors, sorted({DEFAULT_THRESHOLD, ours.threshold}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Compare the detector's recall with transformers'.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--views", type=int, default=40)
    parser.add_argument("--config", type=Path)
    given = parser.parse_args()
    try:
        print(json.dumps(compare_recall(given.folder, given.views, given.config), indent=1))
    except ModuleNotFoundError as error:
        sys.exit(f"This needs {error.name}. Install navmcp-edge with its `sim` and `parity` extras.")
    except NavmcpError as error:
        sys.exit(str(error))
