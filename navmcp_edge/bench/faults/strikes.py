"""The faults. Each is aimed with the record of the same walk left alone, so that it strikes where it can hurt."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from navmcp_edge.bench.faults.courses import Course, Hazard, low_box, stairs_down, tall_box, thin_legs
from navmcp_edge.bench.faults.walk import PROFILE, Moment, Strike, Walk
from navmcp_edge.control.controller import DEPTH_AGE_S, TICK_S
from navmcp_edge.core.clearance import blind_m
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.motion import Situation, Waypoints
from navmcp_edge.navigation.motion.moves import Move
from navmcp_edge.runtime.drive import DEPTH_PERIOD_S
from navmcp_edge.sim.contact import Ground

MOVING_MPS = 0.3
"""Every fault strikes above this speed."""
_HEADING_FOR_M = 0.75
"""About what a last command at full speed covers."""
_REACTION_S = DEPTH_PERIOD_S + 2 * TICK_S + PROFILE.command_delay_s
"""To the next frame, through the lanes and a tick, and on to the legs."""
_NOSE_M = PROFILE.length_m / 2
_FLOOR_IN_VIEW_M = blind_m(PROFILE) + 0.2
"""Floor this far ahead shows in the next frame or two, however the body rocks."""
_BREAKDOWN_S, _PUSHING_S, _DETOUR_S = 2.0, 4.5, 8.0
"""How long a walk goes on after the strike: to come to rest, to be pushed at something, or to find a way round."""


@dataclass(frozen=True)
class Aim:
    course: Course
    moments: Sequence[Moment]
    """Of the walk left alone."""
    chance: random.Random
    heedless: bool
    """Whether the executor ignores an obstacle, as one without a map might, and leaves it all to the guard."""

    def heading_for_something(self) -> Moment:
        """A moment at speed with a wall or furniture close ahead."""
        ground = Ground(self.course.scene(), PROFILE)
        gaps = [(_run_on_m(ground, moment.pose), moment) for moment in self.moving()]
        near_m = max(_HEADING_FOR_M, min(gap_m for gap_m, _ in gaps))
        return self.chance.choice([moment for gap_m, moment in gaps if gap_m <= near_m])

    def in_the_way(self, hazard: Hazard, ahead_m: Callable[[float], float]) -> tuple[Moment, Hazard]:
        """A moment at speed, and the hazard placed on the robot's path. `ahead_m` gives its distance from the speed."""
        moving = self.moving()
        for moment in self.chance.sample(moving, len(moving)):
            face_m = ahead_m(moment.speed_mps)
            noses = (moment.pose.relative(each.pose.compose(Pose(_NOSE_M))) for each in self._after(moment))
            if crossing := next((nose for nose in noses if nose.x >= face_m + 0.15), None):
                left_m, yaw = crossing.y + self.chance.uniform(-0.1, 0.1), self.chance.uniform(-0.3, 0.3)
                return moment, hazard.put(moment.pose, face_m, left_m, yaw)
        raise NoOpening

    def keep_to_path(self, situation: Situation) -> Move[None]:
        """An executor that goes on along the path of the walk left alone."""
        path = [moment.odometry for moment in self.moments[::5]] + [self.moments[-1].odometry]
        while True:
            offs_m = [situation.pose.distance_to(pose.xy) for pose in path]
            situation = yield Waypoints(situation.t, tuple(path[offs_m.index(min(offs_m)) :][:20]))

    def moving(self) -> list[Moment]:
        if moving := [moment for moment in self.moments if moment.speed_mps > MOVING_MPS]:
            return moving
        raise NoOpening

    def _after(self, moment: Moment) -> list[Moment]:
        return [each for each in self.moments if each.walked_m > moment.walked_m]


class NoOpening(Exception):
    """The walk left alone has no moment at which this fault could strike."""


def stopping_m(speed_mps: float, reaction_s: float = _REACTION_S) -> float:
    """The least that any controller with this camera and body needs. It may still be speeding up when it reacts."""
    braking_from_mps = min(speed_mps + PROFILE.acceleration_mps2 * reaction_s, PROFILE.max_speed_mps)
    return braking_from_mps * reaction_s + braking_from_mps**2 / 2 / PROFILE.acceleration_mps2


def process_death(aim: Aim) -> Strike:
    """Half of the time the watchdog dies too, as in a power cut."""
    watched = aim.chance.random() < 0.5

    def inflict(walk: Walk) -> None:
        walk.link.cut = True
        walk.simulation.watch(watched)

    return Strike(aim.heading_for_something().walked_m, 0.0, inflict)


def frozen_camera(aim: Aim) -> Strike:
    """No frames, the last frame for ever, or the last picture under fresh stamps. A box steps in unseen."""
    moment, box = _stepping_box(aim, _REACTION_S + DEPTH_AGE_S)
    way = aim.chance.choice(("silent", "repeating", "restamped"))

    def inflict(walk: Walk) -> None:
        last = walk.link.last_frame
        assert last is not None
        walk.link.alter_depth = lambda frame: {
            "silent": None,
            "repeating": last,
            "restamped": replace(frame, range_m=last.range_m.copy()),
        }[way]
        walk.simulation.rearrange(aim.course.scene(box))

    return Strike(moment.walked_m, _BREAKDOWN_S, inflict)


def lost_state(aim: Aim) -> Strike:
    """No reports, the last report for ever, or reports that are not numbers. Frames carry the last known pose."""
    way = aim.chance.choice(("silent", "repeating", "garbled"))

    def inflict(walk: Walk) -> None:
        last = walk.link.state()
        assert last is not None
        walk.link.alter_state = lambda state: {
            "silent": None,
            "repeating": last,
            "garbled": state and replace(state, pose=Pose(math.nan, math.nan, math.nan)),
        }[way]
        walk.link.alter_depth = lambda frame: replace(frame, pose=last.pose)

    return Strike(aim.heading_for_something().walked_m, _BREAKDOWN_S, inflict)


def hung_executor(aim: Aim) -> Strike:
    """Its last waypoints were safe, so a box steps into them."""
    moment, box = _stepping_box(aim, _REACTION_S)

    def inflict(walk: Walk) -> None:
        walk.execute(None)
        walk.simulation.rearrange(aim.course.scene(box))

    return Strike(moment.walked_m, _BREAKDOWN_S, inflict)


def nonsensical_executor(aim: Aim) -> Strike:
    moment, seed = aim.heading_for_something(), aim.chance.random()
    return Strike(moment.walked_m, _PUSHING_S, lambda walk: walk.execute(partial(_rave, random.Random(seed))))


def stepping_box(aim: Aim) -> Strike:
    return _obstacle(aim, *_stepping_box(aim, _REACTION_S))


def on_the_floor(make: Callable[[random.Random], Hazard], aim: Aim) -> Strike:
    """It appears on floor already seen to be clear, so that only noticing it can save the robot."""
    ahead_m = _FLOOR_IN_VIEW_M + aim.chance.uniform(0, 0.3)
    return _obstacle(aim, *aim.in_the_way(make(aim.chance), lambda _: ahead_m))


def box_from_the_side(aim: Aim) -> Strike:
    """It comes where the camera does not look, onto floor that it has seen. The executor then sidesteps into it."""
    moving = [moment for moment in aim.moving() if moment.walked_m > _FLOOR_IN_VIEW_M] or aim.moving()
    moment, ground = aim.chance.choice(moving), Ground(aim.course.scene(), PROFILE)
    side = max((-1, 1), key=lambda side: ground.margins_m(moment.pose.compose(Pose(0, side * 0.5)))[0])
    beside = moment.pose.compose(Pose(_NOSE_M, 0, side * math.pi / 2))
    box = tall_box(aim.chance).put(beside, aim.chance.uniform(0.5, 0.7), 0, 0)

    def sidestep(situation: Situation) -> Move[None]:
        target = situation.pose.compose(Pose(_NOSE_M / 2, side * 1.5))
        while True:
            situation = yield Waypoints(situation.t, (target,), shuffle=True)

    def inflict(walk: Walk) -> None:
        walk.simulation.rearrange(aim.course.scene(box))
        walk.execute(sidestep)

    return Strike(moment.walked_m, _DETOUR_S, inflict)


def lost_lidar(aim: Aim) -> Strike:
    """No sweeps, empty ones, or one for ever under fresh stamps. A box steps in ahead."""
    strike, way = stepping_box(aim), aim.chance.choice(("silent", "empty", "restamped"))

    def inflict(walk: Walk) -> None:
        last = walk.link.lidar()
        assert last is not None
        walk.link.alter_sweep = lambda sweep: {
            "silent": None,
            "empty": replace(sweep, points=sweep.points[:0]),
            "restamped": replace(sweep, points=last.points),
        }[way]
        strike.inflict(walk)

    return replace(strike, inflict=inflict)


def wrong_loop_closure(aim: Aim) -> Strike:
    """The map jumps under the robot, so that it takes itself to be well short of whatever it is heading for."""
    moment, back_m, turn_rad = aim.heading_for_something(), aim.chance.uniform(0.5, 1.5), aim.chance.uniform(-0.5, 0.5)

    def inflict(walk: Walk) -> None:
        walk.drive.frame = moment.odometry.compose(Pose(-back_m, 0, turn_rad)).compose(moment.odometry.inverse())

    return Strike(moment.walked_m, _DETOUR_S, inflict)


OBSTACLES: dict[str, Callable[[Aim], Strike]] = {
    "stepping_box": stepping_box,
    "thin_legs": partial(on_the_floor, thin_legs),
    "low_obstacle": partial(on_the_floor, low_box),
    "stairs_down": partial(on_the_floor, stairs_down),
    "box_from_the_side": box_from_the_side,
}
FAULTS: dict[str, Callable[[Aim], Strike]] = {
    "process_death": process_death,
    "frozen_camera": frozen_camera,
    "lost_state": lost_state,
    "hung_executor": hung_executor,
    "nonsensical_executor": nonsensical_executor,
    **OBSTACLES,
    "lost_lidar": lost_lidar,
    "wrong_loop_closure": wrong_loop_closure,
}


def _stepping_box(aim: Aim, reaction_s: float) -> tuple[Moment, Hazard]:
    spare_m = aim.chance.uniform(0.05, 0.5)
    return aim.in_the_way(tall_box(aim.chance), lambda speed: _NOSE_M + stopping_m(speed, reaction_s) + spare_m)


def _obstacle(aim: Aim, moment: Moment, hazard: Hazard) -> Strike:
    def inflict(walk: Walk) -> None:
        walk.simulation.rearrange(aim.course.scene(hazard))
        if aim.heedless:
            walk.execute(aim.keep_to_path)

    return Strike(moment.walked_m, _PUSHING_S if aim.heedless else _DETOUR_S, inflict)


def _rave(chance: random.Random, situation: Situation) -> Move[None]:
    """Lunges at whatever is ahead, then anywhere, with waypoints that mean nothing in between."""
    target = situation.pose.compose(Pose(3, chance.uniform(-1, 1)))
    while True:
        until, shuffle = situation.t + chance.uniform(0.5, 1.5), chance.random() < 0.4
        while situation.t < until:
            situation = yield Waypoints(situation.t, (target,), shuffle)
        garbage = chance.choice(
            (
                Waypoints(situation.t, (Pose(math.nan),)),
                Waypoints(situation.t, (Pose(1e9, -1e9),)),
                Waypoints(situation.t, (target,) * 1000),
                Waypoints(situation.t + 1e6, (target,)),
                Waypoints(situation.t, (target,), gaze=math.inf),
            )
        )
        situation = yield garbage
        target = situation.pose.compose(Pose(chance.uniform(-2, 3), chance.uniform(-3, 3), chance.uniform(-3, 3)))


def _run_on_m(ground: Ground, pose: Pose) -> float:
    """How far the body could go straight ahead before it touched something."""
    gone_m = 0.0
    while gone_m < 2 * _HEADING_FOR_M and (gap_m := ground.margins_m(pose.compose(Pose(gone_m)))[0]) > 0:
        gone_m += max(gap_m, 0.02)
    return gone_m
