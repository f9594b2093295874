"""Makes whichever default model is missing or damaged."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from navmcp_edge.core.errors import ModelError, NavmcpError
from navmcp_edge.models.manifest import Kind, NewerBundle
from navmcp_edge.models.store import DEFAULT_SOURCES, ModelStore
from navmcp_export import export_classifier, export_detector, export_summarizer
from navmcp_export.progress import say


def ensure_models(store: ModelStore, kinds: Iterable[Kind] = DEFAULT_SOURCES) -> None:
    """A whole bundle is left alone, whatever it was made from. With all whole, nothing touches the network."""
    for kind in kinds:
        source = DEFAULT_SOURCES[kind]
        try:
            store.check(store.folder(kind))
        except NewerBundle:
            raise
        except ModelError:
            state = "damaged" if store.folder(kind).exists() else "not here yet"
            say(f"The {kind} is {state}; making it from {source}.")
            _export_in_child(kind, source, store)
            store.check(store.folder(kind))


def _export_in_child(kind: Kind, source: str, store: ModelStore) -> None:
    """Converting takes over a gigabyte, which only the end of a process gives back."""
    # The child imports from where this process does, and not from whatever folder the command was run in.
    start = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as m; m._child(*sys.argv[1:])"
    command = [sys.executable, "-c", start, kind, source, str(store.root)]
    child = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=False)
    if child.returncode != 0:
        raise ModelError(
            child.stdout.strip()
            or f"Exporting the {kind} stopped with status {child.returncode}: run `navmcp export {kind}`."
        )


def _child(kind: Kind, source: str, root: str) -> None:
    store = ModelStore(Path(root))
    export = {"detector": export_detector, "summarizer": export_summarizer, "classifier": export_classifier}[kind]
    try:
        export(source, store.folder(kind), store=store)
    except NavmcpError as error:
        print(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(1)
