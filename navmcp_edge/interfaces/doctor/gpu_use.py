"""The installer's last check: it exits with 1, saying why, unless every model really runs on the GPU."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.settings import Settings, load_settings
from navmcp_edge.interfaces.doctor.inference import absent_classifier, offload
from navmcp_edge.models.engine_choice import open_engine
from navmcp_edge.models.graphs import gpu_graphs
from navmcp_edge.models.manifest import Kind
from navmcp_edge.models.store import check, chosen_model


def on_the_cpu(settings: Settings) -> Iterator[str]:
    """A line for each model that is not on the GPU. An engine counts only once it has reproduced its reference."""
    kinds: tuple[Kind, ...] = ("detector",) if absent_classifier(settings) else ("detector", "classifier")
    for kind in () if settings.models.engine == "cpu" else kinds:
        folder = chosen_model(settings.models, kind)
        manifest = check(folder, kind)
        for graph in gpu_graphs(folder, manifest):
            engine = open_engine(folder, manifest, graph.part, engine=settings.models.engine, threads=1)
            if engine.name == "onnxruntime-cpu":
                yield from engine.notes
    if (finding := offload()).status != "ok":
        yield finding.detail


if __name__ == "__main__":
    try:
        sys.exit("\n".join(on_the_cpu(load_settings())) or None)
    except NavmcpError as error:
        sys.exit(str(error))
