"""Renders views of a scene from where the robot might stand, and works out what each one shows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import closing
from random import Random

import numpy as np

from navmcp_edge.bench.perception.truth import Room, Site, Solid
from navmcp_edge.bench.perception.views import Shot, Spot, StoredView, Thing, ViewStore, as_view, lens
from navmcp_edge.core.geometry import Floats, Pose
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import DepthFrame
from navmcp_edge.sim.render import Renderer

_RANGE_M = (1.3, 3.2)
"""From the side of the subject's box."""
_VIEWS_OF_A_DETAIL = 2
_TRIES = 25
_WALL_M = 0.4
_SLACK_M = 0.02
_FLOOR_M = 0.05
_CLEAR_SHARE = 0.45
"""Of the box that it would fill if nothing hid it, or cut it off."""
_LEAST_SIDE = 0.06
"""Of the picture's height. Anything smaller is not clear."""


def capture(site: Site, profile: RobotProfile, store: ViewStore) -> list[StoredView]:
    """The views chosen beforehand, two of each object with a known detail, and two in each room."""
    stored = []
    with closing(Renderer(site.load())) as renderer:
        camera = _Camera(site, profile, renderer)
        spots = dict.fromkeys([*camera.sampled(), *(shot.spot for shot in site.shots)])
        for number, spot in enumerate(spots):
            name, depth = f"{site.source}-{site.scene}-{number:03}", camera.depth(spot)
            rgb = renderer.colour(depth.pose.matrix() @ depth.to_body, lens(profile, profile.camera.colour_size))
            assert rgb is not None
            store.put_pictures(name, as_view(rgb, depth.range_m, spot, profile))
            fields = dict(camera.truth(spot, depth))
            stored.append(StoredView(name=name, source=site.source, complete=site.complete, profile=profile, **fields))
    return stored


class _Camera:
    def __init__(self, site: Site, profile: RobotProfile, renderer: Renderer) -> None:
        self._site, self._profile, self._renderer = site, profile, renderer
        self._chance = Random(site.scene)

    def depth(self, spot: Spot) -> DepthFrame:
        pose, to_body = Pose(*spot[:3]), self._profile.camera_to_body(0, -spot[3])
        optics = lens(self._profile, self._profile.camera.depth_size)
        range_m = self._renderer.depth(pose.matrix() @ to_body, optics)
        assert range_m is not None
        return DepthFrame(0.0, pose, range_m, optics, to_body)

    def sampled(self) -> Iterator[Spot]:
        site = self._site
        detailed = [solid for solid in site.solids if solid.colour or solid.state or solid.material]
        subjects = detailed * _VIEWS_OF_A_DETAIL
        for room in site.rooms:
            others = [solid for solid in site.solids if solid not in detailed and room.holds(*_middle(solid)[:2])]
            subjects += self._chance.sample(others, min(2, len(others)))
        return filter(None, map(self._spot_for, subjects))

    def truth(self, spot: Spot, depth: DepthFrame) -> Shot:
        points = depth.points()
        things = [_seen(solid, str(index), depth, points) for index, solid in enumerate(self._site.solids)]
        # A view is of the room that most of it shows.
        room = self._room(*np.median(points.reshape(-1, 3), axis=0)[:2] * 0.9 + np.array(spot[:2]) * 0.1)
        name, room_id = (room.kind, str(self._site.rooms.index(room))) if room else (None, "")
        for shot in (shot for shot in self._site.shots if shot.spot == spot):
            things += [thing.model_copy(update={"proposed": True}) for thing in shot.things]
            name, room_id = (shot.room, shot.room_id) if shot.room else (name, room_id)
        return Shot(scene=self._site.scene, spot=spot, room=name, room_id=room_id, things=tuple(filter(None, things)))

    def _room(self, x: float, y: float) -> Room | None:
        return next((room for room in self._site.rooms if room.holds(x, y)), None)

    def _spot_for(self, subject: Solid) -> Spot | None:
        x, y, z = _middle(subject).tolist()
        room, chance = self._room(x, y), self._chance
        radius_m = min(subject.high[axis] - subject.low[axis] for axis in (0, 1)) / 2
        for _ in range(_TRIES):
            yaw, range_m = chance.uniform(-math.pi, math.pi), radius_m + chance.uniform(*_RANGE_M)
            at = x - range_m * math.cos(yaw), y - range_m * math.sin(yaw)
            if (room and not room.holds(*at, _WALL_M)) or any(_blocks(solid, *at) for solid in self._site.solids):
                continue
            # It tilts only for what a level view would cut off.
            rise = math.atan2(z - self._profile.camera.height_m, range_m)
            up = min(rise, self._profile.max_tilt_rad) if rise > math.radians(12) else 0.0
            spot = round(at[0], 2), round(at[1], 2), round(yaw + chance.uniform(-0.2, 0.2), 2), round(up, 2)
            depth = self.depth(spot)
            if (thing := _seen(subject, "", depth, depth.points())) and thing.clear:
                return spot
        return None


def _middle(solid: Solid) -> Floats:
    return np.asarray(np.mean([solid.low, solid.high], axis=0))


def _blocks(solid: Solid, x: float, y: float) -> bool:
    return all(solid.low[axis] - _WALL_M < at < solid.high[axis] + _WALL_M for axis, at in enumerate((x, y)))


def _seen(solid: Solid, name: str, depth: DepthFrame, points: Floats) -> Thing | None:
    """Its box in the picture is round the pixels whose points lie in its box in the scene."""
    inside = np.all((points > np.subtract(solid.low, _SLACK_M)) & (points < np.add(solid.high, _SLACK_M)), axis=2)
    rows, columns = np.nonzero(inside & (points[..., 2] > _FLOOR_M))
    if len(rows) < 12:
        return None
    optics, to_scene = depth.intrinsics, depth.pose.matrix() @ depth.to_body
    low, high = np.array([columns.min(), rows.min()]), np.array([columns.max(), rows.max()]) + 1
    corners = np.array(list(itertools.product(*zip(solid.low, solid.high, strict=True))))
    optical = (corners - to_scene[:3, 3]) @ to_scene[:3, :3]
    whole = np.ptp(optical[:, :2] / np.maximum(optical[:, 2:], 0.05), axis=0) * (optics.fx, optics.fy)
    clear = np.prod(high - low) >= _CLEAR_SHARE * np.prod(whole) and min(high - low) >= _LEAST_SIDE * optics.height
    box = (np.concatenate([low, high]) / ((optics.width, optics.height) * 2)).round(3).tolist()
    return Thing(**solid.model_dump(exclude={"low", "high"}), box=box, id=name, clear=bool(clear))
