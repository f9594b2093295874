"""One MCAP file, which is whole on the disk after every flush and never outgrows its budget."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer

from navmcp_edge.core.files import sync
from navmcp_edge.recording.messages import Message
from navmcp_edge.recording.topics import METADATA, SCHEMAS

_MESSAGE_BYTES = 64
"""More than a message's header and its entry in the index."""
_CHUNK_BYTES = 512
"""More than a chunk's header and its entry in the summary."""
_ENDING_BYTES = 64_000
"""For the schemas, which come twice, and the last messages."""


def _ending() -> bytes:
    records = RecordBuilder()
    DataEnd(data_section_crc=0).write(records)
    Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(records)
    return bytes(records.end()) + MCAP0_MAGIC


class _Unsaved(io.BytesIO):
    """What has been written since the last flush, which counts its place from the start of the file."""

    offset = 0

    def tell(self) -> int:
        return self.offset + super().tell()

    def take(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        self.offset += len(data)
        return data


class RecordingFile:
    """Use it from one thread at a time."""

    def __init__(self, path: Path, budget_bytes: int, about: Mapping[str, str]) -> None:
        self.path, self._budget_bytes = path, budget_bytes
        self._file, self._unsaved = path.open("xb"), _Unsaved()
        self.waiting_bytes = self._chunks = self._last_ns = 0
        self._writer = Writer(self._unsaved, chunk_size=budget_bytes)  # Only a flush ends a chunk.
        self._writer.start()
        self._writer.add_metadata(METADATA, dict(about))
        schemas = {schema["title"]: json.dumps(schema).encode() for schema in SCHEMAS.values()}
        ids = {name: self._writer.register_schema(name, "jsonschema", text) for name, text in schemas.items()}
        self._channels = {
            topic: self._writer.register_channel(topic, "json", ids[schema["title"]])
            for topic, schema in SCHEMAS.items()
        }
        self.flush()
        sync(path.parent)

    def has_room(self, messages: Sequence[Message]) -> bool:
        """Whether these messages fit in the budget, even if nothing unsaved compresses."""
        overhead_bytes = _ENDING_BYTES + _CHUNK_BYTES * self._chunks
        return self._unsaved.offset + self.waiting_bytes + _size(messages) + overhead_bytes <= self._budget_bytes

    def add(self, time_ns: int, messages: Sequence[Message]) -> None:
        # Readers sort by this time, and a replay needs the order kept.
        self._last_ns = max(self._last_ns, time_ns)
        for topic, data in messages:
            self._writer.add_message(self._channels[topic], self._last_ns, data, time_ns)
        self.waiting_bytes += _size(messages)

    def flush(self) -> None:
        """Save all so far, and after it an ending with no index, which the next flush writes over."""
        self._writer.flush()
        self._save(_ending())
        self.waiting_bytes, self._chunks = 0, self._chunks + 1

    def close(self) -> None:
        with self._file:
            self._writer.finish()
            self._save(b"")

    def _save(self, ending: bytes) -> None:
        self._file.seek(self._unsaved.offset)
        self._file.write(self._unsaved.take() + ending)
        self._file.flush()
        os.fsync(self._file.fileno())


def _size(messages: Sequence[Message]) -> int:
    return sum(len(data) + _MESSAGE_BYTES for _, data in messages)
