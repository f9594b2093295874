"""The messages that stand for an event: those for a person to look at, and last the one that a replay reads."""

from __future__ import annotations

import base64
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from navmcp_edge.core import recorded_events
from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.records import Json
from navmcp_edge.core.sensing import Box, DepthFrame, Intrinsics, RobotState
from navmcp_edge.recording import packing, topics

Message = tuple[str, bytes]
"""A topic and its JSON."""

_SLICE_BYTES = 3 * 2**15
_YELLOW, _SHADE, _CLEAR = (dict(zip("rgba", rgba, strict=True)) for rgba in ((1, 1, 0, 1), (0, 0, 0, 0.6), (0,) * 4))


class Messages:
    def __init__(self, origin_ns: int) -> None:
        """`origin_ns` is the calendar's time when the loop's clock reads 0."""
        self._origin_ns = origin_ns
        self._reason: str | None = None
        self._events: frozenset[str] = frozenset()

    def time_ns(self, t: float) -> int:
        return self._origin_ns + round(t * 1e9)

    def of(self, t: float, event: recorded_events.RecordedEvent) -> list[Message]:
        messages = list(self._for_people(t, event))
        if not isinstance(event, recorded_events.Sent):
            kind, fields = packing.pack(event)
            messages.append(self._message(topics.REPLAY, t, kind=kind, fields=_as_text(fields)))
        return messages

    def _for_people(self, t: float, event: recorded_events.RecordedEvent) -> Iterator[Message]:
        match event:
            case recorded_events.Ticked(state, walked_m, guard):
                yield self._message("/guard", t, **asdict(guard))
                if self._reason != guard.reason and (guard.held or not guard.reason):
                    self._reason = guard.reason
                    yield self._log(t, "guard", f"held: {guard.reason}" if guard.held else "free to move")
                if state:
                    yield from self._body(state, walked_m)
            case recorded_events.Sent():
                yield self._message("/command", t, **asdict(event))
            case recorded_events.Sensed(frame):
                yield from self._depth(frame)
            case recorded_events.Shown():
                yield from self._view(event)
            case recorded_events.Began(mission, question, choices):
                yield self._message("/mission/question", t, mission=mission, question=question, choices=choices)
                yield self._log(t, "mission", question)
            case recorded_events.Called(planner, tool, arguments):
                yield self._message("/planner/call", t, planner=planner, tool=tool, arguments=_as_text(arguments))
            case recorded_events.Returned(turn, result):
                yield self._message("/planner/result", t, turn=turn, result=_as_text(result))
            case recorded_events.Reported(line):
                yield self._log(t, "mission", line)
            case recorded_events.Ended(result):
                summary = {key: result[key] for key in ("mission", "status", "reason", "answer")}
                yield self._message("/mission/result", t, **summary)
                yield self._log(t, "mission", "{status} ({reason}): {answer}".format_map(summary))
            case recorded_events.Lost(count):
                yield self._log(t, "recorder", f"the disk fell behind; {count} entries are lost", topics.LOG_WARNING)
            case recorded_events.Closed(full=True):
                yield self._log(t, "recorder", "this recording has reached its budget", topics.LOG_WARNING)

    def _body(self, state: RobotState, walked_m: float) -> Iterator[Message]:
        pose = state.pose
        position = {"x": pose.x, "y": pose.y, "z": 0.0}
        turn = {"x": 0.0, "y": 0.0, "z": math.sin(pose.yaw / 2), "w": math.cos(pose.yaw / 2)}
        yield self._message("/odometry", state.t, frame_id="odom", pose={"position": position, "orientation": turn})
        yield self._message(
            "/tf", state.t, parent_frame_id="odom", child_frame_id="base", translation=position, rotation=turn
        )
        yield self._message(
            "/body",
            state.t,
            epoch=state.epoch,
            velocity=asdict(state.velocity),
            roll_rad=state.roll_rad,
            pitch_rad=state.pitch_rad,
            walked_m=walked_m,
            battery_percent=-1 if state.battery_percent is None else state.battery_percent,
            events=state.events,
        )
        for event in sorted(state.events - self._events):
            yield self._log(state.t, "body", event, topics.LOG_WARNING)
        self._events = state.events

    def _depth(self, frame: DepthFrame) -> Iterator[Message]:
        lens, data = frame.intrinsics, packing.encode_depth(frame.range_m)
        yield from self._optics(topics.DEPTH, "depth", frame.t, lens, frame.to_body)
        layout = {"width": lens.width, "height": lens.height, "encoding": "16UC1", "step": 2 * lens.width}
        yield _with_data(self._message(topics.DEPTH, frame.t, frame_id="depth", **layout), data)

    def _view(self, shown: recorded_events.Shown) -> Iterator[Message]:
        view, topic = shown.view, packing.picture_topic(shown.event)
        yield from self._depth(view.depth)
        yield from self._optics(topic, "colour", view.t, view.intrinsics, view.to_body)
        kind, data = packing.encode_picture(shown)
        yield _with_data(self._message(topic, view.t, frame_id="colour", format=kind), data)
        if isinstance(shown.event, recorded_events.Examined):
            yield self._boxes(
                view.t, view.intrinsics, [(f"{s.label} {s.score:.2f}", s.box) for s in shown.event.sightings]
            )

    def _optics(self, topic: str, name: str, t: float, lens: Intrinsics, to_body: Floats) -> Iterator[Message]:
        yield self._message(
            "/tf",
            t,
            parent_frame_id="base",
            child_frame_id=name,
            translation=dict(zip("xyz", to_body[:3, 3].tolist(), strict=True)),
            rotation=dict(zip("xyzw", Rotation.from_matrix(to_body[:3, :3]).as_quat().tolist(), strict=True)),
        )
        matrix = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]])
        yield self._message(
            topics.calibration_of(topic),
            t,
            frame_id=name,
            width=lens.width,
            height=lens.height,
            distortion_model="plumb_bob",
            D=[0.0] * 5,
            K=matrix[:, :3].ravel().tolist(),
            R=np.eye(3).ravel().tolist(),
            P=matrix.ravel().tolist(),
        )

    def _boxes(self, t: float, lens: Intrinsics, found: Sequence[tuple[str, Box]]) -> Message:
        stamp, outlines, labels = {"timestamp": self._stamp(t)}, [], []
        line = {"type": topics.LINE_LOOP, "outline_color": _YELLOW, "outline_colors": [], "fill_color": _CLEAR}
        font = {"font_size": lens.height / 24, "text_color": _YELLOW, "background_color": _SHADE}
        for text, (left, top, right, bottom) in found:
            corners = [
                {"x": across * lens.width, "y": down * lens.height}
                for across, down in ((left, bottom), (left, top), (right, top), (right, bottom))
            ]
            outlines.append(stamp | line | {"points": corners, "thickness": lens.height / 180})
            labels.append(stamp | font | {"position": corners[0], "text": text})
        return self._message("/examined/boxes", t, circles=[], points=outlines, texts=labels)

    def _log(self, t: float, name: str, line: str, level: int = topics.LOG_INFO) -> Message:
        return self._message("/log", t, level=level, message=line, name=name, file="", line=0)

    def _message(self, topic: str, t: float, /, **fields: Any) -> Message:
        return topic, _as_text({"timestamp": self._stamp(t)} | fields).encode()

    def _stamp(self, t: float) -> Json:
        return dict(zip(("sec", "nsec"), divmod(self.time_ns(t), 10**9), strict=True))


def _as_text(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"), default=_plain)


def _plain(value: frozenset[str] | np.generic) -> object:
    return value.item() if isinstance(value, np.generic) else sorted(value)


def _with_data(message: Message, data: bytes) -> Message:
    """Add the bytes to a JSON message as base64, in slices: one call would hold the interpreter's lock for a tick."""
    slices = [base64.b64encode(data[at : at + _SLICE_BYTES]) for at in range(0, len(data), _SLICE_BYTES)]
    return message[0], b"".join([message[1][:-1], b',"data":"', *slices, b'"}'])
