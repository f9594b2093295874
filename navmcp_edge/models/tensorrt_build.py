"""Builds a TensorRT engine on the device that will run it. That takes minutes, so only a command does it."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.files import locked
from navmcp_edge.models.cuda_device import Gpu
from navmcp_edge.models.engine_cache import CacheFile, engine_file, timings_file
from navmcp_edge.models.graphs import BundledGraph, WrongOutputs
from navmcp_edge.models.tensorrt_engine import open_tensorrt, proven_engine
from navmcp_edge.models.tensorrt_library import TensorRt

_log = logging.getLogger(__name__)

WORKSPACE_SHARE = 0.25
"""Of the board's memory. The default is all of the GPU's, which on a Jetson is all the memory there is."""


def build_engine(
    graph: BundledGraph, *, force: bool = False, widen: Callable[[Path, Path], None] | None = None
) -> bool:
    """False when the cached engine was good already. One that does not reproduce the reference is not kept.

    `widen` writes an FP16 graph again in fp32. That is tried next, since TensorRT does not promise fp32 sums in FP16.
    """
    trt, gpu = TensorRt(), Gpu()
    cached, timings = (file(graph, trt.version, gpu.description) for file in (engine_file, timings_file))
    try:
        cached.path.parent.mkdir(exist_ok=True)
        with locked(cached.path.parent):
            if not force:
                with suppress(ModelError):
                    open_tensorrt(graph).close()
                    return False
            plan, timed = _build(trt, graph, graph.path, None if force else timings)
            try:
                proven_engine(trt, gpu, plan, graph).close()
            except WrongOutputs:
                if widen is None or graph.variant.precision != "fp16":
                    raise
                _log.warning("The FP16 engine of %s misses its reference, so it is built again in fp32.", graph.path)
                with TemporaryDirectory(dir=cached.path.parent) as folder:
                    widen(graph.path, wide := Path(folder) / graph.path.name)
                    plan, timed = _build(trt, graph, wide, None)
                proven_engine(trt, gpu, plan, graph).close()
            timings.write(timed)
            cached.write(plan)
    except OSError as error:
        raise ModelError(
            f"Could not write {cached.path} ({error}): check the free space and the permissions."
        ) from None
    return True


def _build(trt: TensorRt, graph: BundledGraph, path: Path, timings: CacheFile | None) -> tuple[memoryview, memoryview]:
    """The engine, and the timings of the kernels that were tried."""
    api = trt.api
    builder = api.Builder(trt.logger)
    # Precision comes from the graph: optional in 10, the only way in 11. The flag's number differs between them.
    network = builder.create_network(1 << int(api.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = api.OnnxParser(network, trt.logger)
    if not parser.parse_from_file(str(path)):  # By its path, so that it finds weights kept in other files.
        trt.logger.errors.extendleft(parser.get_error(index).desc() for index in range(parser.num_errors))
        raise trt.failure(f"read {graph.path}", "set models.engine to onnxruntime-gpu")
    config = builder.create_builder_config()
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    config.set_memory_pool_limit(api.MemoryPoolType.WORKSPACE, int(WORKSPACE_SHARE * memory_bytes))
    config.max_aux_streams = 0  # Streams of its own would not have our priority.
    if graph.record.profile:
        profile = builder.create_optimization_profile()
        for name, shapes in graph.record.profile.items():
            profile.set_shape(name, shapes.least, shapes.usual, shapes.most)
        config.add_optimization_profile(profile)
    timed = _attach_timings(config, timings.read() if timings else None)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise trt.failure(f"build an engine for {graph.path}", "free some memory and try again")
    return memoryview(plan), memoryview(timed.serialize())


def _attach_timings(config: Any, earlier: memoryview | None) -> Any:
    """TensorRT refuses timings from a device that differs in ways which our key does not show."""
    timed = config.create_timing_cache(earlier or b"")
    if timed is None or not config.set_timing_cache(timed, ignore_mismatch=False):
        timed = config.create_timing_cache(b"")
        config.set_timing_cache(timed, ignore_mismatch=False)
    return timed
