"""What the body can report besides its pose, and the one response to each."""

from __future__ import annotations

from typing import Literal

Event = Literal[
    "remote_takeover",
    "state_lost",
    "fall",
    "stuck_in_pose",
    "not_standing",
    "overheating",
    "not_moving",
    "battery_critical",
    "battery_low",
    "remote_arm",
]
Response = Literal["stop", "go_back", "arm"]
"""`stop` ends the mission and disarms. `go_back` ends it with a walk to its start, and no other may begin.
`arm` is a person's word that the robot may move."""

RESPONSES: dict[Event, Response] = {
    "remote_takeover": "stop",
    "state_lost": "stop",
    "fall": "stop",
    "stuck_in_pose": "stop",
    "not_standing": "stop",
    "overheating": "stop",
    "not_moving": "stop",
    "battery_critical": "stop",
    "battery_low": "go_back",
    "remote_arm": "arm",
}
"""Most urgent first."""
