"""Measures how a Go2 starts, holds a command and brakes. It walks straight ahead with no obstacle guard.

Usage: /opt/navmcp/venv/bin/python deploy/measure_walk.py SETTINGS_FILE SPEED_MPS
"""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path

from navmcp_edge.assembly.robots import open_robot
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Twist
from navmcp_edge.core.ports import Body
from navmcp_edge.core.sensing import RobotState
from navmcp_edge.core.settings import load_settings

WALK_S, SILENCE_S, SETTLE_S = 2.0, 3.0, 1.0
TICK_S = 0.02
MOVING_SHARE, CRUISING_SHARE = 0.2, 0.8
"""Of the commanded speed."""


def watch(body: Body, duration_s: float, command: Twist | None = None) -> list[RobotState]:
    states, deadline = [], time.monotonic() + duration_s
    while time.monotonic() < deadline:
        state = body.state()
        if events := state.events - {"battery_low"}:
            raise NavmcpError(f"Given up, because of: {', '.join(sorted(events))}.")
        if command:
            body.move(command)
        states.append(state)
        time.sleep(TICK_S)
    return states


def report(speed_mps: float, began_t: float, walking: list[RobotState], silent: list[RobotState]) -> list[str]:
    """`walking` are the reports while the command was repeated, and `silent` those after it was last sent."""
    moving = [state for state in walking if state.velocity.speed >= MOVING_SHARE * speed_mps]
    cruising = [state for state in walking + silent if state.velocity.speed >= CRUISING_SHARE * speed_mps]
    if not moving or not cruising:
        return [f"It did not reach {speed_mps:g} m/s."]
    lines = [f"First motion came {moving[0].t - began_t:.2f} s after the first command."]
    if silent[-1].velocity.speed >= MOVING_SHARE * speed_mps:
        return [*lines, f"It was still walking {SILENCE_S:g} s after the last command. Do not run navmcp on it."]
    last = cruising[-1]
    braking_m = max(last.pose.distance_to(silent[-1].pose.xy), 0.001)
    return [
        *lines,
        f"It kept its speed for {last.t - walking[-1].t:.2f} s after the last command.",
        f"It braked in {braking_m:.2f} m, at about {last.velocity.speed**2 / 2 / braking_m:.1f} m/s2.",
        f"By its odometry it went {walking[0].pose.distance_to(silent[-1].pose.xy):.2f} m in all.",
    ]


def measure(file: Path, speed_mps: float) -> None:
    settings = load_settings(file)
    if not 0 < speed_mps <= settings.robot.max_speed_mps:
        raise NavmcpError(f"Give a speed above 0 and up to robot.max_speed_mps, {settings.robot.max_speed_mps:g}.")
    clearance_m = speed_mps * (WALK_S + SILENCE_S) + 1
    print(f"The robot will stand up and walk blind. Clear {clearance_m:.1f} m ahead, hold the remote, and type walk.")
    if sys.stdin.readline().strip() != "walk":
        raise NavmcpError("Nothing was moved.")
    with open_robot(settings, time.monotonic) as robot:  # Leaving it stops the robot.
        asked_t = time.monotonic()
        robot.body.prepare()  # The body alone: no camera is needed.
        print(f"Getting ready to walk took {time.monotonic() - asked_t:.1f} s.")
        watch(robot.body, SETTLE_S)
        began_t = time.monotonic()
        walking = watch(robot.body, WALK_S, Twist(speed_mps, 0.0, 0.0))
        silent = watch(robot.body, SILENCE_S)
    print(*report(speed_mps, began_t, walking, silent), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("settings_file", type=Path)
    parser.add_argument("speed_mps", type=float)
    given = parser.parse_args()
    try:
        measure(given.settings_file, given.speed_mps)
    except NavmcpError as error:
        sys.exit(str(error))
