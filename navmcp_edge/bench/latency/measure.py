"""Runs the workload and turns its samples into a report."""

from __future__ import annotations

import asyncio
import resource
import statistics
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path

from navmcp_edge.assembly.models import Models
from navmcp_edge.assembly.policies import open_policy
from navmcp_edge.bench.latency.board import Board
from navmcp_edge.bench.latency.probes import spread
from navmcp_edge.bench.latency.treadmill import Treadmill
from navmcp_edge.bench.latency.workload import Samples, Timings, Workload
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.policy import Policy
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.ledger.store import SqliteLedger
from navmcp_edge.navigation.executor import SemanticExecutor
from navmcp_edge.runtime.lanes import ThreadLanes, real_loop
from navmcp_edge.runtime.parts import Parts

STAGES = (
    "scan",
    "map",
    "survey",
    "lidar_scan",
    "mapper",
    "guard_update",
    "guard_lidar",
    "guard_tick",
    "detector",
    "classifier",
    "summarizer",
    "ledger_commit",
)


def measure(settings: Settings, models: Models, board: Board, seconds: float, say: Callable[[str], None]) -> Json:
    """Whatever the settings name, no robot is opened and nothing is sent anywhere."""
    described = board.describe()
    opening = open_policy(settings) if settings.mission.executor == "robotnav" else nullcontext()
    with opening as policy, closing(real_loop()) as loop:
        timings = loop.run_until_complete(_run(settings, models, policy, board, seconds, say))
    timed = {
        "detector": models.detector,
        "summarizer": models.summarizer,
        "classifier": models.classifier,
        "policy": policy,
    }
    return {
        "schema": 1,
        "seconds": seconds,
        "threads": settings.models.threads,
        "engine": models.detector.engine,
        "engines": {name: engine for name, model in timed.items() if (engine := getattr(model, "engine", None))},
        "engine_notes": [*models.engine_notes, *getattr(policy, "engine_notes", ())],
        "board": described,
        **summarise(timings),
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def summarise(timings: Timings) -> Json:
    loaded = timings.loaded
    late, idle = spread(loaded["late"]), spread(timings.idle_late_s)
    names = (*STAGES, *(name for name in ("reader", "policy") if name in timings.unloaded), "camera_to_command")

    def stages(samples: Samples) -> Json:
        return {name: spread(samples[name]) for name in names}

    return {
        "control": {
            "real_time": timings.real_time,
            "ticks": late["count"],
            **{f"late_{rank}_ms": late[f"{rank}_ms"] for rank in ("p50", "p99", "worst")},
            **{f"idle_late_{rank}_ms": idle[f"{rank}_ms"] for rank in ("p50", "p99", "worst")},
            "worst_gap_ms": spread(loaded["gap"])["worst_ms"],
            "moving_share": round(statistics.fmean(loaded["moving"] or [0]), 3),
        },
        "stages": stages(loaded),
        "unloaded": stages(timings.unloaded),
        "power": {
            rail: {"idle_w": round(idle_w, 2), "mean_w": round(statistics.fmean(w), 2), "peak_w": round(max(w), 2)}
            for rail, idle_w in timings.idle_w.items()
            if (w := [sample[rail] for sample in timings.loaded_w if rail in sample])
        },
    }


async def _run(
    settings: Settings, models: Models, policy: Policy | None, board: Board, seconds: float, say: Callable[[str], None]
) -> Timings:
    clock = asyncio.get_running_loop().time
    with ExitStack() as stack:
        folder = stack.enter_context(_scratch(settings.storage.state_dir))
        ledger = stack.enter_context(closing(SqliteLedger(Path(folder))))
        lanes = stack.enter_context(closing(ThreadLanes()))
        stack.callback(models.summarizer.interrupt)
        treadmill, executor = Treadmill(settings.robot, clock), partial(SemanticExecutor, settings.robot)
        parts = Parts(
            settings,
            treadmill.robot,
            lanes,
            ledger,
            models.detector,
            models.summarizer,
            models.classifier,
            executor,
            policy,
            reader=models.reader,
        )
        return await Workload(parts, treadmill, board, clock).run(seconds, say)


def _scratch(state_dir: Path) -> tempfile.TemporaryDirectory[str]:
    """On the disk that missions commit to, since the usual temporary folder may be in memory."""
    try:
        return tempfile.TemporaryDirectory(prefix="latency-", dir=state_dir if state_dir.is_dir() else None)
    except OSError as error:
        raise BadInput(f"Cannot write in {state_dir}: {error.strerror}. Give another --state-dir.") from None
