"""The order of the checks, and which of them make sense given what the earlier ones found."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path

from navmcp_edge.core.settings import Settings, load_settings, settings_file
from navmcp_edge.core.settings.calibration import calibrated
from navmcp_edge.interfaces.doctor import body, inference, planner
from navmcp_edge.interfaces.doctor.computer import Computer, clock, state_folder, unit
from navmcp_edge.interfaces.doctor.findings import Finding, apart, attempt
from navmcp_edge.models.manifest import Kind

Findings = Iterator[tuple[str, Finding]]

PROBE_LIMIT_S = 45.0
"""The camera's library alone can block for 15 s."""
MODEL_LIMIT_S = 180.0

_MODEL_CHECKS = ("detector", "summarizer", "classifier", "model_memory")
_BODY_CHECKS = ("network", "sdk", "dds", "posture", "battery", "calibration")
_CAMERA_CHECKS = ("usb", "camera", "mount")
_NO_JETSON = "This is not a Jetson."
_NO_ROBOT = "No robot is configured."
_NO_SETTINGS = "The settings must be mended first."
_OWNERS = {True: "The service or another navmcp process holds the robot.", False: "No process holds a robot."}
_HELD = f"{_OWNERS[True]} To check this, first run `sudo systemctl stop navmcp`."


def examine(computer: Computer, config: Path | None, overrides: Mapping[str, object]) -> Findings:
    """Every check by name, whether or not it could be run."""
    loaded = attempt(lambda: calibrated(load_settings(config, overrides)))
    yield "settings", loaded if isinstance(loaded, Finding) else _describe(loaded, settings_file(config), computer)
    settings = None if isinstance(loaded, Finding) else loaded
    owned = attempt(lambda: _held(computer))
    held = owned is True
    yield from _computer(computer, settings, held=held)
    yield "owner", owned if isinstance(owned, Finding) else Finding("ok", _OWNERS[owned])
    if settings is None:
        rest = ("state_folder", *_MODEL_CHECKS, *_BODY_CHECKS, *_CAMERA_CHECKS, "simulator", "planner")
        yield from _skip(_NO_SETTINGS, *rest)
    else:
        yield "state_folder", attempt(lambda: state_folder(settings.storage.state_dir))
        yield from _models(settings, held=held)
        if settings.hardware.robot:
            yield from _robot(computer, settings, held=held)
            yield from _skip("A real robot is configured.", "simulator")
        else:
            yield from _skip(_NO_ROBOT, *_BODY_CHECKS, *_CAMERA_CHECKS)
            yield "simulator", apart(partial(body.simulator, settings), PROBE_LIMIT_S, body.SIMULATOR_REMEDY)
        yield "planner", _planner(settings, held=held)
    yield "service", attempt(unit) if computer.is_jetson else Finding("skipped", _NO_JETSON)


def _describe(settings: Settings, file: Path | None, computer: Computer) -> Finding:
    seen = f"{file or 'The defaults'}, with {', '.join(settings.profiles) or 'no profiles'}."
    if computer.is_jetson and not settings.hardware.robot:
        return Finding("warning", f"{seen} {_NO_ROBOT} The service needs one: add go2 to profiles.")
    return Finding("ok", seen)


def _held(computer: Computer) -> bool:
    from navmcp_edge.assembly.robots import LOCK_NAME

    return computer.holds(LOCK_NAME)


def _computer(computer: Computer, settings: Settings | None, *, held: bool) -> Findings:
    board = (settings or Settings()).board
    if settings is None:
        yield from _skip(_NO_SETTINGS, "board")
    elif computer.is_jetson or board.soc:
        yield "board", attempt(lambda: computer.board(board))
    else:
        yield from _skip(_NO_JETSON, "board")
    if computer.is_jetson:
        yield "jetpack", attempt(computer.jetpack)
        yield "power_mode", attempt(lambda: computer.power_mode(board))
        yield "gpu", apart(inference.gpu, PROBE_LIMIT_S, inference.GPU_REMEDY)
        yield "gpu_offload", apart(inference.offload, PROBE_LIMIT_S, inference.GPU_REMEDY)
    else:
        yield from _skip(_NO_JETSON, "jetpack", "power_mode", "gpu", "gpu_offload")
    yield "memory", attempt(lambda: computer.memory(board, loaded=held))
    yield "clock", clock(datetime.now(), (settings or Settings()).planner)


def _models(settings: Settings, *, held: bool) -> Findings:
    trials = []
    tries: dict[Kind, Callable[[Settings], inference.Trial]] = {
        "detector": inference.try_detector,
        "summarizer": inference.try_summarizer,
    }
    if not (absent := inference.absent_classifier(settings)):
        tries["classifier"] = inference.try_classifier
    for kind, trial in tries.items():
        # A second copy of the models could starve a robot that is walking.
        work = partial(inference.whole, settings, kind) if held else partial(trial, settings)
        outcome: inference.Trial | Finding = apart(work, MODEL_LIMIT_S, inference.MODEL_REMEDY)
        if isinstance(outcome, inference.Trial):
            trials.append(outcome)
            outcome = outcome.finding
        yield kind, outcome
    if absent:
        yield "classifier", absent
    if len(trials) == len(tries):
        yield "model_memory", inference.within_budget(trials, settings.board.memory_budget_gb)
    else:
        yield from _skip(_HELD if held else "The models must run first.", "model_memory")


def _planner(settings: Settings, *, held: bool) -> Finding:
    if settings.planner.kind == "rules":
        return Finding("skipped", "The rules planner needs no model.")
    if settings.planner.kind == "local" and held:
        return Finding("skipped", _HELD)
    return apart(partial(planner.try_planner, settings), planner.limit_s(settings), planner.REMEDY)


def _robot(computer: Computer, settings: Settings, *, held: bool) -> Findings:
    yield "network", (network := attempt(lambda: body.network(settings.hardware.go2)))
    yield "sdk", (sdk := apart(body.sdk, PROBE_LIMIT_S, body.DDS_REMEDY))
    state = None
    if "failed" in (network.status, sdk.status):
        yield from _skip("The network and the SDK must be mended first.", "dds", "posture", "battery")
    elif isinstance(heard := apart(partial(body.hear, settings), PROBE_LIMIT_S, body.DDS_REMEDY), Finding):
        yield "dds", heard
        yield from _skip("The robot must be heard first.", "posture", "battery")
    else:
        state = heard
        yield "dds", Finding("ok", "The sport service answers, and the robot's state is fresh.")
        yield "posture", body.posture(state)
        yield "battery", body.battery(state)
    yield "calibration", body.calibration(settings)

    yield "usb", (usb := attempt(computer.usb))
    if held:
        yield from _skip(_HELD, "camera", "mount")
    elif isinstance(frame := apart(partial(body.see, settings), PROBE_LIMIT_S, body.CAMERA_REMEDY), Finding):
        hidden = computer.is_jetson and usb.status != "failed" and "RSUSB" in frame.detail
        yield "camera", Finding("failed", f"{frame.detail} {body.RSUSB_REMEDY}") if hidden else frame
        yield from _skip("The camera must give a frame first.", "mount")
    else:
        yield "camera", body.camera(frame)
        yield "mount", attempt(partial(body.mount, frame, state, settings.robot.camera))


def _skip(reason: str, *names: str) -> Findings:
    return ((name, Finding("skipped", reason)) for name in names)
