"""Checks of the GPU and the models. All but `whole` load native code, and are run in a process of their own."""

from __future__ import annotations

import ctypes
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass

from navmcp_edge.core.errors import ModelError, NavmcpError
from navmcp_edge.core.settings import Settings
from navmcp_edge.interfaces.doctor.findings import GB, Finding
from navmcp_edge.models.manifest import Kind
from navmcp_edge.models.store import check, chosen_model

CUDA_DRIVER = "libcuda.so.1"
GPU_REMEDY = "Run `sudo apt install nvidia-jetpack`, and see that this user is in the groups video and render."
MODEL_REMEDY = "Free some memory. If the GPU is at fault, put CUDA_VISIBLE_DEVICES=-1 in /etc/navmcp/environment."


@dataclass(frozen=True)
class Trial:
    detail: str
    peak_gb: float
    step_downs: tuple[str, ...]

    @property
    def finding(self) -> Finding:
        return Finding("warning" if self.step_downs else "ok", " ".join([self.detail, *self.step_downs]))


def gpu() -> Finding:
    """Writes to the GPU's memory and reads it back, since a driver that loads may still be unable to work."""
    try:
        cuda = ctypes.CDLL(CUDA_DRIVER)
    except OSError as error:
        return Finding("failed", f"The CUDA driver will not load ({error}). {GPU_REMEDY}")

    def call(function: str, *arguments: object) -> None:
        if code := getattr(cuda, function)(*arguments):
            raise NavmcpError(f"CUDA's {function} failed with error {code}. {GPU_REMEDY}")

    device, context, address = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_uint64()
    name, back, size = ctypes.create_string_buffer(256), ctypes.create_string_buffer(64), ctypes.c_size_t(64)
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDeviceGetName", name, len(name), device)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(address), size)
    call("cuMemsetD8_v2", address, ord("x"), size)
    call("cuMemcpyDtoH_v2", back, address, size)
    if back.raw != b"x" * size.value:
        return Finding("failed", f"The GPU gave back other data than it was given. {GPU_REMEDY}")
    return Finding("ok", f"{name.value.decode()}: CUDA wrote its memory and read it back.")


def offload() -> Finding:
    if _offloads():
        return Finding("ok", "llama.cpp was built for the GPU, and finds it.")
    return Finding(
        "warning",
        "llama.cpp finds no GPU, so the summarizer runs on the CPU. Mend the gpu check if it failed; otherwise "
        "this copy was built without CUDA, so install with deploy/install.sh.",
    )


def whole(settings: Settings, kind: Kind) -> Finding:
    if kind == "summarizer" and settings.models.projector:
        return Finding("skipped", "A bare GGUF pair has no hashes to check, and the robot's owner holds the models.")
    manifest = check(chosen_model(settings.models, kind), kind)
    return Finding("ok", f"{manifest.source.name} is whole. It was not run, as the robot's owner holds the models.")


def try_detector(settings: Settings) -> Trial:
    from navmcp_edge.interfaces.selftest import check_detector
    from navmcp_edge.models.detector import load_detector

    detector = load_detector(
        chosen_model(settings.models, "detector"), threads=settings.models.threads, engine=settings.models.engine
    )
    return _trial(detector.engine, lambda: check_detector(detector), detector.engine_notes)


def try_summarizer(settings: Settings) -> Trial:
    from navmcp_edge.interfaces.selftest import check_summarizer
    from navmcp_edge.models.summarizer import load_summarizer

    summarizer = load_summarizer(
        chosen_model(settings.models, "summarizer"),
        threads=settings.models.threads,
        projector=settings.models.projector,
    )
    return _trial(f"llama.cpp on the {'GPU' if _offloads() else 'CPU'}", lambda: check_summarizer(summarizer))


def try_classifier(settings: Settings) -> Trial:
    from navmcp_edge.interfaces.selftest import check_classifier
    from navmcp_edge.models.classifier import load_classifier

    classifier = load_classifier(
        chosen_model(settings.models, "classifier"), threads=settings.models.threads, engine=settings.models.engine
    )
    return _trial(classifier.engine, lambda: check_classifier(classifier), classifier.engine_notes)


def absent_classifier(settings: Settings) -> Finding | None:
    """A warning if the store's classifier is missing or damaged, since the robot answers without it."""
    from navmcp_edge.assembly.models import without_classifier

    if settings.models.classifier is None:
        try:
            check(chosen_model(settings.models, "classifier"), "classifier")
        except ModelError as error:
            return Finding("warning", without_classifier(error))
    return None


def within_budget(trials: list[Trial], budget_gb: float) -> Finding:
    used_gb = sum(trial.peak_gb for trial in trials)
    seen = f"The models took {used_gb:.1f} GB of resident memory; board.memory_budget_gb is {budget_gb:g}."
    return Finding("ok", seen) if used_gb <= budget_gb else Finding("warning", f"{seen} Use smaller models.")


def _offloads() -> bool:
    """The summarizer leaves llama.cpp to its default, which puts every layer on a GPU that it finds."""
    from navmcp_edge.models.llama import finds_gpu

    return finds_gpu()


def _trial(engine: str, self_test: Callable[[], None], step_downs: tuple[str, ...] = ()) -> Trial:
    """The service's own test, so that the two cannot disagree."""
    began_t = time.monotonic()
    self_test()
    took_s = time.monotonic() - began_t
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / GB
    return Trial(f"Whole, and read two pictures in {took_s:.2f} s with {engine}.", peak_gb, step_downs)
