"""Two files in the state folder: one says that the robot is locked, and one that a service is using the folder."""

from __future__ import annotations

import fcntl
import logging
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.files import sync
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable

_log = logging.getLogger(__name__)

_UNKNOWN = "locked_earlier"
_MAX_REASON_BYTES = 64


class SavedLock:
    """The robot is locked while the file exists. It holds the reason, unless the disk had no room for that."""

    def __init__(self, settings: Settings) -> None:
        # Arming a simulated robot must not unlock a real one.
        self._file = settings.storage.state_dir / f"locked-{settings.hardware.robot if settings.real_robot else 'sim'}"
        self._writer = ThreadPoolExecutor(1, "lock")
        self.saving: Future[None] | None = None

    def read(self) -> str | None:
        try:
            with self._file.open("rb") as file:
                return printable(file.read(_MAX_REASON_BYTES).decode(errors="replace")).strip() or _UNKNOWN
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return _UNKNOWN

    def save(self, reason: str | None) -> None:
        """Returns at once. None lifts the lock."""
        self.saving = self._writer.submit(self._write, reason)

    def lift(self) -> None:
        self._file.unlink(missing_ok=True)

    def _write(self, reason: str | None) -> None:
        try:
            if reason is None:
                self.lift()
                return
            self._file.touch()
            sync(self._file.parent)
            self._file.write_text(reason)
            sync(self._file)
        except OSError as error:
            _log.error("Cannot write %s (%s), so a restart may not know of the lock.", self._file, error.strerror)


@contextmanager
def only_service(state_dir: Path) -> Iterator[None]:
    """Two services would share one queue and one lock. The kernel releases the folder when its process ends."""
    with ExitStack() as stack:
        try:
            state_dir.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((state_dir / "service.lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"A service is already running on the state folder {state_dir}.") from None
        except OSError as error:
            raise BadInput(
                f"Cannot write to the state folder {state_dir}: {error.strerror}. Use --state-dir."
            ) from None
        yield
