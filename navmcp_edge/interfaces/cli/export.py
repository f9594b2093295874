"""`navmcp export`: checkpoints to the bundles that the robot loads."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from navmcp_edge.core.errors import ModelError, NavmcpError
from navmcp_edge.core.settings import Settings
from navmcp_edge.interfaces.cli.options import with_settings
from navmcp_edge.models.store import DEFAULT_SOURCES, ModelStore, check, chosen_model

export_app = typer.Typer(help="Convert a model for the robot.", no_args_is_help=True)

Source = Annotated[str, typer.Option(help="A model's name on the Hugging Face hub, or a checkpoint's folder.")]
Out = Annotated[Path | None, typer.Option(help="The folder to write.", show_default="the one that `navmcp ask` reads")]
Force = Annotated[bool, typer.Option("--force", help="Export even if the folder is up to date.")]


@export_app.command()
def detector(
    source: Source = DEFAULT_SOURCES["detector"],
    out: Out = None,
    precision: Annotated[str, typer.Option(help="Of the graph for the CPU: int8 or fp32.")] = "int8",
    gpu: Annotated[bool, typer.Option(help="Also write the FP16 graph that a GPU runs.")] = True,
    force: Force = False,
) -> None:
    """Convert an OWL-ViT checkpoint to ONNX."""
    from navmcp_export import export_detector

    out = out or ModelStore().detector_dir
    _report("detector", out, export_detector(source, out, precision=precision, gpu=gpu, force=force))


@export_app.command()
def classifier(
    source: Source = DEFAULT_SOURCES["classifier"],
    out: Out = None,
    precision: Annotated[str, typer.Option(help="Of the graphs for the CPU: int8 or fp32.")] = "int8",
    gpu: Annotated[bool, typer.Option(help="Also write the FP16 graph that a GPU runs.")] = True,
    force: Force = False,
) -> None:
    """Convert a SigLIP 2 checkpoint to ONNX."""
    from navmcp_export import export_classifier

    out = out or ModelStore().folder("classifier")
    _report("classifier", out, export_classifier(source, out, precision=precision, gpu=gpu, force=force))


@export_app.command()
def summarizer(
    source: Source = DEFAULT_SOURCES["summarizer"],
    out: Out = None,
    precision: Annotated[str, typer.Option(help="q8_0 or f16.")] = "q8_0",
    force: Force = False,
) -> None:
    """Convert a SmolVLM checkpoint to GGUF."""
    from navmcp_export import export_summarizer

    out = out or ModelStore().summarizer_dir
    _report("summarizer", out, export_summarizer(source, out, precision=precision, force=force))


@export_app.command()
def robotnav(
    source: Annotated[str, typer.Option(help="A checkpoint's folder, or its name on the Hugging Face hub.")],
    out: Out = None,
    precision: Annotated[str, typer.Option(help="The trunk's, on a CPU: int8 or fp32.")] = "int8",
    gpu: Annotated[bool, typer.Option(help="Also write FP16 graphs, for a GPU.")] = True,
    force: Force = False,
) -> None:
    """Convert a Qwen3-VL checkpoint with a waypoint head to ONNX. Needs torch and transformers."""
    try:
        from navmcp_export.robotnav import export_robotnav
    except ImportError as error:
        raise NavmcpError(
            f"This export is checked against transformers ({error}): run `pip install 'navmcp-edge[parity]'`."
        ) from None

    out = out or ModelStore().folder("robotnav")
    _report("robotnav model", out, export_robotnav(source, out, precision=precision, gpu=gpu, force=force))


@export_app.command()
@with_settings()
def engines(
    settings: Settings,
    bundles: Annotated[
        list[Path] | None, typer.Argument(help="Exported folders.", show_default="those that the settings choose")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Build even if an engine is up to date.")] = False,
) -> None:
    """Build the TensorRT engines for this machine's GPU."""
    from navmcp_export.half import write_fp32

    from navmcp_edge.assembly.policies import robotnav_bundle
    from navmcp_edge.models.graphs import gpu_graphs
    from navmcp_edge.models.tensorrt_build import build_engine

    def chosen() -> Iterator[Path | None]:
        yield chosen_model(settings.models, "detector")
        yield robotnav_bundle(settings)
        folder = chosen_model(settings.models, "classifier")
        try:
            gpu_graphs(folder, check(folder, "classifier"))
        except ModelError as error:
            if settings.models.classifier:
                raise
            typer.echo(f"No engine is built for the classifier. {error}", err=True)
        else:
            yield folder

    for folder in bundles or filter(None, chosen()):
        for graph in gpu_graphs(folder, check(folder)):
            typer.echo(f"Preparing {graph.path}; a build takes minutes.", err=True)
            built = build_engine(graph, force=force, widen=write_fp32)
            typer.echo(f"Built the engine for {graph.path}" if built else f"The engine for {graph.path} is up to date.")


def _report(kind: str, out: Path, written: bool) -> None:
    typer.echo(f"Exported the {kind} to {out}" if written else f"The {kind} in {out} is up to date.")
