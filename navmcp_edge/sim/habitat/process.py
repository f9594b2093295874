"""A shim of one's own, in Habitat's Python."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.sim.habitat import shim

_CAUSE_CHARACTERS = 300


@contextmanager
def own_shim(python: Path) -> Iterator[Path]:
    """Gives its socket. It ends with this block, or with this process."""
    with tempfile.TemporaryDirectory(prefix="navmcp-") as folder:
        script, socket, log = (Path(folder, name) for name in ("shim.py", "shim.sock", "shim.log"))
        # Run from our own folder, it would import our modules in place of Habitat's.
        shutil.copy(shim.__file__, script)
        command = [str(python), str(script), str(socket), "--until-eof"]
        try:
            with log.open("wb") as stderr:
                # Its own session, so that Ctrl-C ends the episode before the simulator.
                process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, start_new_session=True
                )
        except OSError as error:
            raise BadInput(
                f"Cannot run {python}: {error.strerror}. Give Habitat's Python as --habitat-python."
            ) from None
        with process:
            try:
                assert process.stdout is not None
                if not any(line.startswith(b"Listening") for line in process.stdout):
                    cause = " ".join(log.read_text(errors="replace").split())[-_CAUSE_CHARACTERS:]
                    raise NavmcpError(f"The Habitat shim did not start in {python}: {cause}")
                yield socket
            finally:
                process.kill()
