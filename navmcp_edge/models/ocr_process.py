"""The text reader in a process of its own. Much of its work is in Python, and would keep control from the lock."""

from __future__ import annotations

import signal
import subprocess
import sys
import weakref
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

import numpy as np

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.perception import TextLine
from navmcp_edge.core.sensing import Image
from navmcp_edge.models.ocr import RapidOcrReader
from navmcp_edge.models.right_of_way import RIGHT_OF_WAY

_REPLY_S = 120.0


class ReaderProcess:
    """Starts on first use, with the priority of the thread that uses it, and again after a failure."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._link: Connection | None = None

    def read(self, image: Image) -> list[TextLine]:
        link = self._link = self._link or self._start()
        try:
            with RIGHT_OF_WAY.taken():
                link.send(image.shape)
                # Pickling would copy it while holding the interpreter's lock.
                link.send_bytes(np.ascontiguousarray(image).ravel().data)
                if not link.poll(_REPLY_S):
                    raise TimeoutError
                reply: list[TextLine] | ModelError = link.recv()
        except (OSError, EOFError):
            self._link = None
            self._end()
            raise ModelError("The text reader's process has ended or hung. Check that there is free memory.") from None
        if isinstance(reply, ModelError):
            raise reply
        return reply

    def _start(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-m", __name__, str(theirs.fileno()), str(self._threads)]
            # Standard output may be a protocol's.
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2, pass_fds=[theirs.fileno()])
        self._end = weakref.finalize(self, _end, self.process, ours)
        return ours


def _end(process: subprocess.Popen[bytes], link: Connection) -> None:
    link.close()
    process.kill()
    process.wait()


def _serve(link: Connection, reader: RapidOcrReader) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends when its link does.
    with suppress(EOFError, OSError):
        while True:
            shape = link.recv()
            image = np.frombuffer(link.recv_bytes(), np.uint8).reshape(shape)
            try:
                link.send(reader.read(image))
            except ModelError as error:
                link.send(error)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), RapidOcrReader(int(sys.argv[2])))
