"""The measurements, in the order that they are made. The robot begins 3 m from a wall, facing it."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from statistics import mean, median

from navmcp_edge.calibration.fitting import Wall, find_wall, fit_ramp
from navmcp_edge.calibration.moves import Moves
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.core.ports import Lanes, Robot
from navmcp_edge.robot.mount import Mount, measure_mount

WALL_M = (2.5, 4.5)
"""Nearer, there is no room to walk. Further, depth is too noisy."""
MOUNT_OFF_DEG, MOUNT_OFF_M = 6.0, 0.05
"""With the camera's settings further out than this, the guard cannot be trusted to find the floor."""
_WALK_MPS, _WALK_S, _WALKS = 0.5, 2.0, 3
_FIRST_STEP_S = 1.0
"""Forward, so that there is known floor behind to back onto."""
_PROBE_S, _HALVINGS = 1.0, 6
_STEPPED_M, _STEPPED_RAD = 0.035, 0.06
"""A command that is too small still sways the body by about 1 cm."""
_SILENCE_S = 3.0
_TILT_RAD = 0.2
_FRAMES = 5


@dataclass(frozen=True)
class Measured:
    least_speed_mps: float
    least_turn_radps: float
    shortest_pulse_s: float
    speed_gain: float
    turn_gain: float
    command_delay_s: float
    command_hold_s: float
    acceleration_mps2: float
    turn_acceleration_radps2: float
    distance_scale: float
    heading_scale: float
    tilt_sign: int | None
    """Zero if the body does not tilt, and None if the settings forbid trying."""
    camera_height_m: float
    camera_tilt_down_deg: float


async def calibrate(robot: Robot, lanes: Lanes, report: Callable[[str], None]) -> Measured:
    """`robot` must have no watchdog, which would hide the body's own hold. However this ends, the body is stopped."""
    await lanes.run("body", robot.prepare)
    moves = Moves(robot, lanes)
    driving = asyncio.ensure_future(moves.drive.run())
    try:
        moves.drive.arm()
        return await _measure(moves, report)
    finally:
        driving.cancel()
        with suppress(asyncio.CancelledError):
            await driving


async def _measure(moves: Moves, report: Callable[[str], None]) -> Measured:
    profile = moves.profile
    report("Measuring the camera's mount")
    mount = await _checked_mount(moves)
    wall = await _wall(moves)
    if not WALL_M[0] <= wall.distance_m <= WALL_M[1]:
        raise NavmcpError(f"The wall is {wall.distance_m:.1f} m away. Stand the robot 3 m from it, and run this again.")
    to_wall_rad = moves.state().pose.yaw + wall.bearing_rad
    tilt_sign = await _tilt_sign(moves, mount) if profile.max_tilt_deg else None

    report("Turning right round, each way")
    turns, true_rad, counted_rad = [], 0.0, 0.0
    for side in (1, -1):
        before, run = await _wall(moves), await moves.turn(side * math.tau)
        true_rad += math.tau - side * ((await _wall(moves)).bearing_rad - before.bearing_rad)
        counted_rad += side * run.turned_rad[-1]
        turns.append((run, fit_ramp(run.t, side * run.turned_rad)))
    heading_scale = float(true_rad / counted_rad)

    report("Walking at the wall, and backing away")
    await moves.face(to_wall_rad)
    speed_mps, walks, true_m, counted_m = min(_WALK_MPS, profile.max_speed_mps), [], 0.0, 0.0
    await moves.run(Twist(speed_mps), _FIRST_STEP_S)
    home = moves.state().pose
    for _ in range(_WALKS):
        before, start, run = await _wall(moves), moves.state().pose, await moves.run(Twist(speed_mps), _WALK_S)
        if run.walked_m[-1] < _STEPPED_M:
            raise NavmcpError(
                f"The robot does not walk at {speed_mps:g} m/s. Raise robot.max_speed_mps if it is lower."
            )
        true_m += before.distance_m - (await _wall(moves)).distance_m
        counted_m += start.compose(Pose(yaw=before.bearing_rad)).relative(moves.state().pose).x
        walks.append((run, fit_ramp(run.t, run.walked_m)))
        await moves.back_to(home)
    distance_scale = true_m / counted_m
    delay_s = median(ramp.brakes_t - run.stop_t for run, ramp in turns + walks)

    async def walks_at(mps: float) -> bool:
        await moves.back_to(home)
        return bool((await moves.run(Twist(mps), _PROBE_S)).walked_m[-1] > _STEPPED_M)

    async def turns_at(radps: float) -> bool:
        back = math.copysign(radps, moves.state().pose.relative(home).yaw)
        return bool(abs((await moves.run(Twist(wz=back), _PROBE_S)).turned_rad[-1]) > _STEPPED_RAD)

    report("Finding the smallest commands that it obeys")
    least_mps, least_radps = await _least(walks_at, speed_mps), await _least(turns_at, profile.max_turn_radps)
    report("Turning with no further commands")
    return Measured(
        least_speed_mps=least_mps,
        least_turn_radps=least_radps,
        shortest_pulse_s=max(median(ramp.starts_t - run.first_t for run, ramp in turns + walks) - delay_s, 0.0),
        speed_gain=mean(ramp.rate for _, ramp in walks) * distance_scale / speed_mps,
        turn_gain=mean(ramp.rate for _, ramp in turns) * heading_scale / profile.max_turn_radps,
        command_delay_s=max(delay_s, 0.0),
        command_hold_s=await _hold_s(moves, delay_s),
        acceleration_mps2=median(ramp.braking for _, ramp in walks) * distance_scale,
        turn_acceleration_radps2=mean(ramp.braking for _, ramp in turns) * heading_scale,
        distance_scale=distance_scale,
        heading_scale=heading_scale,
        tilt_sign=tilt_sign,
        camera_height_m=mount.height_m,
        camera_tilt_down_deg=mount.tilt_down_deg,
    )


async def _mount(moves: Moves) -> Mount:
    """As the body stands now."""
    mounts = [mount for frame in await moves.frames(_FRAMES) if (mount := measure_mount(frame))]
    if not mounts:
        raise NavmcpError("Too little floor is in view. Face the robot at 3 m of clear, level floor.")
    return sorted(mounts, key=lambda mount: mount.tilt_down_deg)[len(mounts) // 2]


async def _checked_mount(moves: Moves) -> Mount:
    camera = moves.profile.camera
    mount = (await _mount(moves)).on_level_body(moves.state(), camera.forward_m)
    off_deg, off_m = abs(mount.tilt_down_deg - camera.tilt_down_deg), abs(mount.height_m - camera.height_m)
    if off_deg > MOUNT_OFF_DEG or off_m > MOUNT_OFF_M:
        raise NavmcpError(
            f"The camera is far from its settings. Put height_m = {mount.height_m:.2f} and tilt_down_deg = "
            f"{mount.tilt_down_deg:.0f} under [robot.camera], and run this again."
        )
    return mount


async def _wall(moves: Moves) -> Wall:
    walls = [wall for frame in await moves.frames(_FRAMES) if (wall := find_wall(frame))]
    if len(walls) < _FRAMES / 2:
        raise NavmcpError("No flat wall is in view. Face the robot at a bare one, 3 m away, and run this again.")
    return Wall(mean(wall.distance_m for wall in walls), mean(wall.bearing_rad for wall in walls))


async def _tilt_sign(moves: Moves, level: Mount) -> int:
    """The control loop finds the sign by the IMU, and the floor shows whether the IMU is right."""
    async with moves.drive.tilted(_TILT_RAD) as reached:
        if reached and (await _mount(moves)).tilt_down_deg < level.tilt_down_deg:
            raise NavmcpError("The IMU says that the nose went down, and depth that it went up. Check the camera.")
    await moves.frames(_FRAMES)
    return moves.drive.tilt_sign


async def _least(obeys: Callable[[float], Awaitable[bool]], obeyed: float) -> float:
    ignored = 0.0
    for _ in range(_HALVINGS):
        middle = (ignored + obeyed) / 2
        ignored, obeyed = (ignored, middle) if await obeys(middle) else (middle, obeyed)
    return obeyed


async def _hold_s(moves: Moves, delay_s: float) -> float:
    """Measured in a turn on the spot, which is safe however long it goes on."""
    turn = Twist(wz=moves.profile.max_turn_radps)
    run = await moves.run(turn, _PROBE_S + _SILENCE_S, silent_after_s=_PROBE_S)
    brakes_t = fit_ramp(run.t, run.turned_rad).brakes_t
    if brakes_t >= run.stop_t:
        raise NavmcpError(
            f"The robot was still turning {_SILENCE_S:g} s after its last command, so it would not stop if this "
            "computer did. Upgrade its firmware before running navmcp on it."
        )
    return brakes_t - run.last_t - delay_s
