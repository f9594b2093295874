"""How a Go2 moves, and what it believes about that. No clock and no threads: one fixed step at a time."""

from __future__ import annotations

import cmath
import math
import random
from collections import deque
from dataclasses import dataclass, replace

from navmcp_edge.core.geometry import STILL, Pose, Twist, wrap
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.sim.collision import Collision
from navmcp_edge.sim.contact import Ground
from navmcp_edge.sim.people import Crowd
from navmcp_edge.sim.traits import IDEAL, Traits

STEP_S = 0.01
RELEASE_M = 0.05
"""A contact is over once the body has moved this far from where it last touched."""
FEEL_M = 0.02
"""The floor is felt again each time the body has moved this far."""

# Drift, gait and IMU figures are assumed: none has been measured on a robot.
DISTANCE_DRIFT = 0.01
HEADING_DRIFT_RAD_PER_ROOT_M = math.radians(0.3)
TURN_DRIFT = 0.002
"""The spread, between runs, of the share by which every turn is misjudged."""
STRIDE_HZ = 2.0
ROLL_RAD = math.radians(1.5)
PITCH_RAD = math.radians(1.0)
BOB_M = 0.005
FULL_GAIT_MPS = 0.3
"""From this speed of the feet on, the body rocks by the full amounts above."""
TILT_RADPS = 1.0
SETTLE_S = 0.1
"""The time constant with which the body follows the floor's height and slope."""
IMU_ERROR_RAD = math.radians(0.1)
"""The spread of both the run's bias and each reading's noise."""


@dataclass(frozen=True, slots=True)
class Sway:
    roll_rad: float = 0.0
    pitch_rad: float = 0.0
    lift_m: float = 0.0
    """Above where it would be on a floor at height 0."""


class Odometer:
    """Adds up the body's steps, a little wrongly."""

    def __init__(self, chance: random.Random, drift: float, traits: Traits = IDEAL) -> None:
        self.pose = Pose()
        self._chance = chance
        direction = chance.uniform(0, math.tau)
        self._gain = (1 + drift * DISTANCE_DRIFT * cmath.exp(1j * direction)) / traits.distance_scale
        self._turn_gain = (1 + drift * chance.gauss(0, TURN_DRIFT)) / traits.heading_scale
        self._traits = traits
        self._wander = drift * HEADING_DRIFT_RAD_PER_ROOT_M

    def add(self, step: Pose) -> None:
        moved = complex(step.x, step.y)
        turned = step.yaw * self._turn_gain + self._chance.gauss(0, self._wander * math.sqrt(abs(moved)))
        moved *= self._gain
        self.pose = self.pose.compose(Pose(moved.real, moved.imag, turned))

    def rest(self, seconds: float) -> None:
        if self._traits.creep_radps:
            self.pose = self.pose.compose(Pose(yaw=self._traits.creep_radps * seconds))

    def reading(self, velocity: Twist) -> Twist:
        distance, heading = self._traits.distance_scale, self._traits.heading_scale
        return Twist(velocity.vx / distance, velocity.vy / distance, velocity.wz / heading)


class Walker:
    """Times are seconds since it was made."""

    def __init__(
        self, ground: Ground, profile: RobotProfile, start: Pose, seed: int, drift: float, traits: Traits = IDEAL
    ) -> None:
        self.steps = 0
        self.pose = start
        self.velocity = STILL
        self.contacts: list[Collision] = []
        self.bumped = 0
        self.crowd: Crowd | None = None
        self.footing = ground.place(start, FEEL_M)
        self.sway = self.sensed_sway = self._ride = self._floor_sway()
        self._ground = ground
        self._profile, self._traits = profile, traits
        self.hold_s = profile.command_hold_s
        self._chance = random.Random(seed)
        self.odometer = Odometer(self._chance, drift, traits)
        self._imu_bias = self._chance.gauss(0, IMU_ERROR_RAD), self._chance.gauss(0, IMU_ERROR_RAD)
        self._in_transit: deque[tuple[float, Twist]] = deque()
        self._tilts_in_transit: deque[tuple[float, float]] = deque()
        self._tilt_rad = self._wanted_tilt_rad = 0.0
        self._command = STILL
        self._arrived_s = self._asked_s = 0.0
        self._since_contact_m = math.inf

    @property
    def collisions(self) -> int:
        return len(self.contacts)

    @property
    def posing(self) -> bool:
        return bool(self._tilt_rad or self._wanted_tilt_rad)

    def command(self, t: float, velocity: Twist) -> None:
        self._in_transit.append((t + self._profile.command_delay_s, self._traits.delivered(velocity)))

    def tilt(self, t: float, pitch_rad: float) -> None:
        self._tilts_in_transit.append((t + self._profile.command_delay_s, pitch_rad * self._traits.tilt_sign))

    def stand_on(self, ground: Ground) -> None:
        self._ground, self.footing = ground, replace(self.footing, gap_m=0.0)

    def step(self) -> None:
        middle_s = (self.steps + 0.5) * STEP_S
        self.steps += 1
        while self._in_transit and self._in_transit[0][0] <= middle_s:
            self._arrived_s, self._command = self._in_transit.popleft()
        while self._tilts_in_transit and self._tilts_in_transit[0][0] <= middle_s:
            self._wanted_tilt_rad = self._tilts_in_transit.popleft()[1]
        most_rad = TILT_RADPS * STEP_S
        self._tilt_rad = min(max(self._wanted_tilt_rad, self._tilt_rad - most_rad), self._tilt_rad + most_rad)
        before, was_at = self.velocity, self.pose
        wanted = self._command if middle_s < self._arrived_s + self.hold_s else STILL
        self._asked_s = 0.0 if wanted == STILL else self._asked_s + STEP_S
        if before != STILL or self._asked_s > self._traits.shortest_pulse_s:
            self.velocity = self._towards(wanted)
        if before != STILL or self.velocity != STILL:
            self._walk(before, self.velocity)
        else:
            self.odometer.rest(STEP_S)
        for spot, own_doing in self.crowd.step(STEP_S, was_at, self.pose) if self.crowd else ():
            if own_doing:
                self._collide(Collision("person", spot))
            else:
                self.bumped += 1
        self._rock()

    def _collide(self, collision: Collision) -> None:
        if self._since_contact_m > RELEASE_M:
            self.contacts.append(replace(collision, t=self.steps * STEP_S))
        self._since_contact_m = 0.0
        self.velocity = STILL

    def _towards(self, wanted: Twist) -> Twist:
        now = self.velocity
        if now == wanted:
            return now
        most_mps, most_radps = self._profile.acceleration_mps2 * STEP_S, self._profile.turn_acceleration_radps2 * STEP_S
        vx, vy = wanted.vx, wanted.vy
        if (change_mps := math.hypot(vx - now.vx, vy - now.vy)) > most_mps:
            vx, vy = now.vx + (vx - now.vx) * most_mps / change_mps, now.vy + (vy - now.vy) * most_mps / change_mps
        return Twist(vx, vy, min(max(wanted.wz, now.wz - most_radps), now.wz + most_radps))

    def _walk(self, before: Twist, after: Twist) -> None:
        turned = (before.wz + after.wz) / 2 * STEP_S
        moved = complex(before.vx + after.vx, before.vy + after.vy) / 2 * STEP_S
        moved *= complex(math.cos(turned / 2), math.sin(turned / 2))
        step = Pose(moved.real, moved.imag, turned)
        pose = self.pose.compose(step)
        footing, radius_m = self.footing, self._ground.radius_m
        # The triangles are consulted again only when the last known gap has been used up.
        if footing.pose.distance_to(pose.xy) + abs(wrap(pose.yaw - footing.pose.yaw)) * radius_m >= footing.gap_m:
            footing = self._ground.stand(pose, footing.floor, FEEL_M)
            if footing.collision:
                self._collide(footing.collision)
                return
        if self.crowd and (spot := self.crowd.blocker(self.pose, pose)):
            self._collide(Collision("person", spot))
            return
        self._since_contact_m += abs(moved) + abs(turned) * radius_m
        self.footing = footing
        self.pose = pose
        self.odometer.add(step)

    def _floor_sway(self) -> Sway:
        """How a body at rest here would stand."""
        floor = self.footing.floor
        ahead = complex(floor.slope_x, floor.slope_y) * complex(math.cos(self.pose.yaw), -math.sin(self.pose.yaw))
        return Sway(math.atan(ahead.imag), -math.atan(ahead.real), floor.height_m(self.pose.xy))

    def _rock(self) -> None:
        ride, floor = self._ride, self._floor_sway()
        self._ride = ride = Sway(
            _settled(ride.roll_rad, floor.roll_rad),
            _settled(ride.pitch_rad, floor.pitch_rad),
            _settled(ride.lift_m, floor.lift_m),
        )
        feet_mps = self.velocity.speed + abs(self.velocity.wz) * self._ground.radius_m
        effort = min(feet_mps / FULL_GAIT_MPS, 1.0)
        phase = math.tau * STRIDE_HZ * self.steps * STEP_S
        # A trot rolls once a stride, and nods at each of its two footfalls.
        roll, pitch = effort * ROLL_RAD * math.sin(phase), effort * PITCH_RAD * math.sin(2 * phase)
        roll, pitch = roll + ride.roll_rad, pitch + ride.pitch_rad + self._tilt_rad
        self.sway = Sway(roll, pitch, ride.lift_m + effort * BOB_M * math.cos(2 * phase))
        self.sensed_sway = Sway(
            roll + self._chance.gauss(self._imu_bias[0], IMU_ERROR_RAD),
            pitch + self._chance.gauss(self._imu_bias[1], IMU_ERROR_RAD),
        )


def _settled(now: float, wanted: float) -> float:
    """One step towards `wanted`, ending exactly on it, so that a standing body's picture can be reused."""
    return wanted if abs(wanted - now) < 1e-4 else now + (wanted - now) * STEP_S / SETTLE_S
