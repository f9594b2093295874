"""Command-line options that several commands share, and the settings that they make."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.settings import load_settings

Command = Callable[..., None]
Choices = Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A possible answer; repeat it.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]


def _option(kind: Any, flag: str, metavar: str | None, text: str, panel: str) -> Any:
    return Annotated[
        kind | None, typer.Option(flag, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)
    ]


_OPTIONS: dict[str, Any] = {
    "mission.time_limit_s": _option(float, "--time-limit", "SECONDS", "Of mission time; 900 if not set.", "Mission"),
    "mission.executor": _option(str, "--executor", "NAME", "What turns a sub-goal into motion.", "Mission"),
    "mission.ablations": _option(list[str], "--ablate", "NAME", "Switch a part off, to measure it.", "Mission"),
    "mission.strict": _option(
        bool, "--strict", None, "Let nothing stand in for a lost planner or executor.", "Mission"
    ),
    "bench.protocol": _option(
        str, "--protocol", "NAME", "paper: a benchmark's own camera, budgets and judging.", "Mission"
    ),
    "bench.cache": _option(Path, "--cache", "DIR", "Keep the models' outputs here, by exact input.", "Files"),
    "planner.kind": _option(str, "--planner", "NAME", "rules (the default), local or remote.", "Planner"),
    "planner.url": _option(str, "--planner-url", "URL", "An OpenAI-compatible endpoint.", "Planner"),
    "planner.model": _option(str, "--planner-model", "NAME", "Its model; or a GGUF file, for local.", "Planner"),
    "judge.url": _option(str, "--judge-url", "URL", "An OpenAI-compatible endpoint that marks answers.", "Judge"),
    "judge.model": _option(str, "--judge-model", "NAME", "Its model.", "Judge"),
    "recording.path": _option(str, "--record", "[PATH]", "Record the run, to this .mcap file or folder.", "Files"),
    "service.listen": _option(str, "--listen", "HOST:PORT", "127.0.0.1:8470 if not set.", "Service"),
    "site.name": _option(str, "--site", "NAME", "Keep this building's map, and use it again.", "Mission"),
    "sim.scene": _option(Path, "--scene", "FILE.glb", "Simulate this glTF scene.", "Simulator"),
    "sim.start": _option(str, "--start", "X,Y,YAW", "In metres and radians, z up.", "Simulator"),
    "sim.floor_z": _option(float, "--floor-z", "METRES", "The height of the start's floor.", "Simulator"),
    "sim.up_axis": _option(str, "--up-axis", "y|z", "Which way is up in the scene's file.", "Simulator"),
    "sim.scale": _option(float, "--scale", "METRES", "The scene file's unit: 0.01 for centimetres.", "Simulator"),
    "habitat.socket": _option(Path, "--habitat", "SOCKET", "Simulate in Habitat, through its shim.", "Simulator"),
    "habitat.python": _option(Path, "--habitat-python", "PYTHON", "Start shims with this interpreter.", "Simulator"),
    "sim.seed": _option(int, "--seed", "N", "Seeds the noise; a seeded run repeats exactly.", "Simulator"),
    "sim.drift": _option(float, "--drift", "FACTOR", "Scales the odometry's drift.", "Simulator"),
    "sim.realtime": _option(bool, "--realtime", None, "Use the real clock and real threads.", "Simulator"),
    "storage.state_dir": _option(Path, "--state-dir", "DIR", "Where the ledger and its pictures go.", "Files"),
}
_WITH_A_SERVER = ("mission.time_limit_s", "storage.state_dir")
_CONFIG = _option(Path, "--config", "FILE", "A TOML file of settings.", "Files")


def with_settings(*prefixes: str) -> Callable[[Command], Command]:
    """Replace a command's `settings` parameter by `--config` and the options whose settings start with a prefix."""
    prefixes += ("habitat.socket",) if "sim" in prefixes else ()
    chosen = {name.replace(".", "_"): name for name in _OPTIONS if name.startswith(prefixes)}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*, config: Path | None, **given: Any) -> None:
            overrides = {name: given.pop(parameter) for parameter, name in chosen.items()}
            # Ignoring --scene would walk a real robot for someone who expects a simulated one.
            local = [name for name, value in overrides.items() if value is not None and name not in _WITH_A_SERVER]
            if given.get("server") is not None and local:
                raise BadInput(f"The service chooses {local[0]} itself. Leave out that option, or --server.")
            if overrides.get("sim.start") is not None:
                overrides["sim.start"] = _pose(overrides["sim.start"])
            if (path := overrides.get("recording.path")) is not None:
                overrides |= {"recording.enabled": True, "recording.path": Path(path) if path else None}
            command(settings=load_settings(config, overrides), **given)

        own = [p for p in inspect.signature(command, eval_str=True).parameters.values() if p.name != "settings"]
        added = {parameter: _OPTIONS[name] for parameter, name in chosen.items()} | {"config": _CONFIG}
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters = own + [
            inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in added.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


class MayRecord(TyperCommand):
    """Lets `--record` stand alone, which Typer allows no option that takes a value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The word after it is its path, unless that is an option, or the question would then be missing."""
        following = [*args[1:], "-"]
        words = ["--record=" if w == "--record" and following[at].startswith("-") else w for at, w in enumerate(args)]
        try:
            return super().parse_args(ctx, list(words))
        except typer.BadParameter as error:
            if "--record" not in words or error.param is None or error.param.name != "question":
                raise
            if words[words.index("--record") + 1].lower().endswith(".mcap"):
                raise
            return super().parse_args(ctx, ["--record=" if word == "--record" else word for word in words])


def _pose(text: str) -> tuple[float, float, float]:
    try:
        x, y, yaw = map(float, text.split(","))
    except ValueError:
        raise BadInput(f"--start takes three numbers, X,Y,YAW, such as --start=1.5,2,0; got {text[:60]!r}.") from None
    return x, y, yaw
