"""Reads a recording from its start, as far as it is whole. It needs no index, which one that was cut off lacks."""

from __future__ import annotations

import base64
import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mcap.exceptions import McapError
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from zstandard import ZstdError

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.recorded_events import (
    Began,
    Closed,
    Ended,
    JoinedSite,
    Lost,
    NewMap,
    RecordedEvent,
    RecordedMission,
    Shown,
)
from navmcp_edge.recording import topics
from navmcp_edge.recording.epochs import Epochs
from navmcp_edge.recording.packing import unpack

_MAX_RECORD_BYTES = 2**28
"""Far more than any chunk. A longer one is damage, and must not be allocated."""
_IMAGES = (topics.COLOUR, topics.EXAMINED, topics.DEPTH)
_OUTLINE = {kind.__name__ for kind in (Began, Closed, Ended, JoinedSite, Lost, NewMap)}


@dataclass(frozen=True)
class Contents:
    missions: tuple[RecordedMission, ...]
    views: int
    lost: int
    """Events that the recorder had to leave out."""
    closed: Closed | None
    """None if it was cut off, or is damaged from some point on."""


class Recording:
    def __init__(self, path: Path) -> None:
        """Raises `BadInput`, having read only the start, if it is no recording of ours."""
        self.path = path
        first = next((record for record in self._records() if isinstance(record, Metadata | Message)), None)
        if not isinstance(first, Metadata) or first.name != topics.METADATA:
            raise BadInput(f"{path} is not a recording by navmcp. Give an .mcap file that --record wrote.")
        about = first.metadata
        if about.get("format") != topics.FORMAT:
            raise BadInput(f"{path} was recorded by navmcp {about.get('version')}. Replay it with that version.")
        try:
            self.robot, self.engine, known = about["robot"], about["engine"], json.loads(about["profile"])
            self.profile = RobotProfile.model_validate(known)
        except (KeyError, ValueError):
            raise BadInput(
                f"The robot's profile in {path} cannot be read. Replay it with navmcp {about.get('version')}."
            ) from None

    def contents(self) -> Contents:
        """Reads it through, but decodes no picture."""
        missions: list[RecordedMission] = []
        views, lost, closed, mapped_here = 0, 0, None, False
        epochs = Epochs()
        for _, kind, fields, _ in self._entries():
            views += kind == Shown.__name__
            match epochs.apart(self._unpack(kind, fields, {})) if kind in _OUTLINE else None:
                case NewMap():
                    mapped_here = True
                case JoinedSite():
                    mapped_here = False
                    missions[-1:] = [replace(last, whole=last.whole and bool(last.result)) for last in missions[-1:]]
                case Began() as began:
                    missions.append(RecordedMission(began, None, whole=mapped_here and not began.resumed))
                case Ended(result) if missions:
                    missions[-1] = replace(missions[-1], result=result)
                case Lost(count):
                    lost += count
                case Closed() as ending:
                    closed = ending
        return Contents(tuple(missions), views, lost, closed)

    def events(self) -> Iterator[tuple[float, RecordedEvent]]:
        """In their order, each with its seconds from the start."""
        epochs = Epochs()
        for t, kind, fields, images in self._entries():
            yield t, epochs.apart(self._unpack(kind, fields, images))

    def _unpack(self, kind: str, fields: str, images: dict[str, bytes]) -> RecordedEvent:
        try:
            pixels = {topic: base64.b64decode(json.loads(message)["data"]) for topic, message in images.items()}
            return unpack(kind, json.loads(fields), pixels)
        except (KeyError, TypeError, ValueError) as error:
            raise BadInput(
                f"{self.path} has an entry ({kind[:40]}) that cannot be read: {type(error).__name__}. "
                "Replay the file as it was recorded, with all its topics."
            ) from None

    def _entries(self) -> Iterator[tuple[float, str, str, dict[str, bytes]]]:
        """Each with the image messages since the one before."""
        channels: dict[int, str] = {}
        images: dict[str, bytes] = {}
        start_ns = None
        for record in self._records():
            if isinstance(record, Channel):
                channels[record.id] = record.topic
            elif isinstance(record, Message):
                topic, start_ns = channels.get(record.channel_id), start_ns or record.log_time
                if topic in _IMAGES:
                    images[topic] = record.data
                elif topic == topics.REPLAY:
                    entry = json.loads(record.data)
                    yield (record.log_time - start_ns) / 1e9, entry["kind"], entry["fields"], images
                    images = {}

    def _records(self) -> Iterator[McapRecord]:
        try:
            with self.path.open("rb") as file:
                yield from StreamReader(file, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES).records
        except OSError as error:
            raise BadInput(f"Cannot read the recording {self.path}: {error.strerror}.") from None
        except (McapError, ZstdError, struct.error, ValueError, OverflowError, MemoryError):
            return  # Cut off or damaged here. Its `Closed` never comes, which is how callers know.
