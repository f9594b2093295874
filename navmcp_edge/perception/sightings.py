"""From the detector's patches and a depth frame to objects placed in the world."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from navmcp_edge.core.geometry import Floats, Mask, Pose, distinct_views
from navmcp_edge.core.household import PRIORS
from navmcp_edge.core.perception import Patches
from navmcp_edge.core.ports import Detector
from navmcp_edge.core.records import Position, Sighting
from navmcp_edge.core.sensing import Box, Intrinsics, View

MAX_RANGE_M = 6.0
"""Beyond this, depth is too noisy to tell one object from its neighbour."""

_UNSOUGHT = 1.5
"""Times the threshold. Missing furniture that nobody asked about costs little."""
_FLOOR_M = 0.06
_RAISED_SHARE = 0.25
"""A box with less than this off the floor is of the floor, which the detector often takes for a bed."""
_SUNK_M = 0.15
_SAME_BOX_IOU = 0.5
_PART_OF_SHARE = 0.75
_SLIVER = 0.06
"""A box that runs off the side and is narrower than this share of the picture shows too little to place."""
_SIZE_SLACK = 1.35
_GRAZING = 0.35
"""The sine of the least angle at which a face can be measured."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """A view's depth points as the colour camera sees them."""

    pose: Pose
    lens: Intrinsics
    to_map: Floats
    across_down: Floats
    """N x 2, as fractions of the picture."""
    depth_m: Floats
    points: Floats

    @classmethod
    def of(cls, view: View) -> Cloud:
        to_map = view.pose.matrix() @ view.to_body
        points = view.depth.points().reshape(-1, 3)
        points = points[np.isfinite(points[:, 0])]
        across_down, depth_m = _project(points, view.intrinsics, to_map)
        inside = np.all((across_down >= 0) & (across_down <= 1), axis=1)
        return cls(view.pose, view.intrinsics, to_map, across_down[inside], depth_m[inside], points[inside])

    def moved(self, by: Pose) -> Cloud:
        return replace(
            self, pose=by.compose(self.pose), to_map=by.matrix() @ self.to_map, points=by.to_parent(self.points)
        )

    def ray(self, across: float, down: float) -> Floats:
        """Through a point of the picture, in the optical frame, for a depth of 1."""
        lens = self.lens
        return np.array([(across * lens.width - lens.cx) / lens.fx, (down * lens.height - lens.cy) / lens.fy, 1.0])

    def within(self, box: Box, share: float = 1.0) -> Mask:
        """The points in the middle `share` of a box."""
        low, high = np.array(box[:2]), np.array(box[2:])
        inside: Mask = np.all(np.abs(self.across_down - (low + high) / 2) <= (high - low) * share / 2, axis=1)
        return inside

    def shows(self, position: Position, radius_m: float) -> bool:
        """Whether something of that radius standing there would be in the picture, with nothing in front of it."""
        (across_down,), (depth_m,) = _project(np.array([position]), self.lens, self.to_map)
        if depth_m < 0.5 or np.any(np.abs(across_down - 0.5) > 0.4):
            return False
        near = np.all(np.abs(self.across_down - across_down) < 0.03, axis=1)
        return bool(near.any() and np.median(self.depth_m[near]) > depth_m - radius_m - 0.25)


def _project(points: Floats, lens: Intrinsics, to_map: Floats) -> tuple[Floats, Floats]:
    optical = ((points - to_map[:3, 3]) @ to_map[:3, :3]).astype(np.float32)
    pixels = optical[:, :2] / np.maximum(optical[:, 2:], 1e-3) * (lens.fx, lens.fy) + (lens.cx + 0.5, lens.cy + 0.5)
    return (pixels / (lens.width, lens.height)).astype(np.float32), optical[:, 2]


def score_labels(detector: Detector, patches: Patches, labels: Sequence[str]) -> Floats:
    """Patches x labels, each label scoring as the best of the words for it."""
    wordings = [(label, *(PRIORS[label].also if label in PRIORS else ())) for label in labels]
    scores = detector.score(patches, [word for words in wordings for word in words])
    return np.asarray(np.maximum.reduceat(scores, np.cumsum([0, *map(len, wordings[:-1])]), axis=1))


def find_sightings(
    patches: Patches, scores: Floats, labels: Sequence[str], sought: Collection[str], threshold: float, cloud: Cloud
) -> list[Sighting]:
    """The boxes over the threshold, placed by depth, with sought labels first.

    Other labels compete for a box. A sought label keeps its box regardless, for the classifier to judge.
    """
    patch_order, label_order = np.nonzero(
        scores >= [threshold * (1 if label in sought else _UNSOUGHT) for label in labels]
    )
    kept: list[Sighting] = []
    for index in np.argsort(-scores[patch_order, label_order], kind="stable"):
        patch, label = patch_order[index], labels[label_order[index]]
        left, top, right, bottom = np.clip(patches.boxes[patch], 0, 1).tolist()
        box = (left, top, right, bottom)
        rivals = (other for other in kept if other.label == label or not (label in sought or other.label in sought))
        if any(_repeats(box, label, other) for other in rivals):
            continue
        sighting = locate(label, float(scores[patch, label_order[index]]), box, cloud)
        if sighting and _plausible(sighting):
            kept.append(sighting)
    return sorted(kept, key=lambda sighting: sighting.label not in sought)


def _repeats(box: Box, label: str, other: Sighting) -> bool:
    shared, mine, theirs = overlap(box, other.box)
    return same_box(box, other.box) or (label == other.label and shared > _PART_OF_SHARE * min(mine, theirs))


def same_box(one: Box, other: Box) -> bool:
    shared, mine, theirs = overlap(one, other)
    return shared > _SAME_BOX_IOU * (mine + theirs - shared)


def overlap(one: Box, other: Box) -> tuple[float, float, float]:
    """The area that two boxes share, and the area of each."""
    width = max(0.0, min(one[2], other[2]) - max(one[0], other[0]))
    height = max(0.0, min(one[3], other[3]) - max(one[1], other[1]))
    return width * height, (one[2] - one[0]) * (one[3] - one[1]), (other[2] - other[0]) * (other[3] - other[1])


def surface(box: Box, cloud: Cloud, *, may_be_flat: bool = True) -> Mask:
    """The depth points that lie on the thing in a box: the nearest layer in its middle that is not floor."""
    middle = cloud.within(box, 0.8)
    raised = middle & (cloud.points[:, 2] > _FLOOR_M)
    if raised.sum() < max(3, _RAISED_SHARE * middle.sum()):
        return middle if may_be_flat else np.zeros_like(middle)
    # Most rays through leaves or spokes hit the wall behind. Drop depths that would put the box's foot underground.
    foot = cloud.to_map[2, :3] @ cloud.ray((box[0] + box[2]) / 2, box[3])
    standing = raised & (cloud.to_map[2, 3] + foot * cloud.depth_m > -_SUNK_M)
    if standing.sum() >= 3:
        raised = standing
    front_m = float(np.percentile(cloud.depth_m[raised], 25))
    width_m = (box[2] - box[0]) * cloud.lens.width / cloud.lens.fx * front_m
    layer: Mask = np.abs(cloud.depth_m - front_m) < 0.15 + 0.35 * width_m
    return cloud.within(box) & (cloud.points[:, 2] > _FLOOR_M) & layer


def locate(label: str, score: float, box: Box, cloud: Cloud) -> Sighting | None:
    on_it = surface(box, cloud, may_be_flat=label not in PRIORS or not PRIORS[label].common)
    if on_it.sum() < 3:
        return None
    lens, depth_m = cloud.lens, float(np.median(cloud.depth_m[on_it]))
    if depth_m > MAX_RANGE_M:
        return None
    width_m = (box[2] - box[0]) * lens.width / lens.fx * depth_m
    height_m = (box[3] - box[1]) * lens.height / lens.fy * depth_m
    centre = cloud.to_map @ (*(depth_m * cloud.ray((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)), 1.0)
    position = float(centre[0]), float(centre[1]), float(centre[2])
    return Sighting(label, score, box, position, width_m, height_m, cloud.pose, span_m=_span_m(box, cloud, on_it))


def _span_m(box: Box, cloud: Cloud, on_it: Mask) -> float | None:
    """Between the places where the box's sides meet the line that its points lie along, seen from above."""
    points = cloud.points[on_it, :2] - cloud.to_map[:2, 3]
    normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    rays = np.array([cloud.to_map[:2, :3] @ cloud.ray(side, (box[1] + box[3]) / 2) for side in box[::2]])
    facing = rays @ normal
    if np.abs(facing).min() < _GRAZING or facing[0] * facing[1] < 0:
        return None
    ends = rays * (points.mean(axis=0) @ normal / facing)[:, None]
    return float(np.linalg.norm(ends[0] - ends[1]))


def _plausible(sighting: Sighting) -> bool:
    """Whether it is of a size that such a thing can be: a sofa's arm is no sofa, and a wall no wardrobe."""
    left, top, right, bottom = sighting.box
    if sighting.cut_off and right - left < _SLIVER:
        return False
    if (known := PRIORS.get(sighting.label)) is None:
        return True
    least_m, most_m = known.size_m
    longest_m = max(sighting.width_m, sighting.height_m)
    partial = sighting.cut_off or top < 0.015 or bottom > 0.985
    # Seen end on, or partly out of the picture, a thing looks shorter than it is.
    return least_m * (0.4 if partial else 0.6) <= longest_m <= most_m * _SIZE_SLACK


def distinct_viewpoints(one: Sighting, other: Sighting) -> bool:
    return distinct_views(one.viewpoint, one.position[:2], other.viewpoint, other.position[:2])
