"""How the service is doing: for people, for health checks and for Prometheus."""

from __future__ import annotations

import asyncio
import math
import os
import shutil
from contextlib import suppress
from pathlib import Path
from time import monotonic

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest
from starlette.requests import Request
from starlette.responses import Response

from navmcp_edge.control.controller import POSE_AGE_S
from navmcp_edge.core.records import Json
from navmcp_edge.core.result import EXIT_CODES
from navmcp_edge.runtime.mission_manager import MissionManager, in_words
from navmcp_edge.runtime.queue_runner import QueueRunner
from navmcp_edge.runtime.runtime import Runtime

_TICK_AGE_S = 1.0
_SWEEP_AGE_S = 3.0
_DISK_PERIOD_S = 0.5
_LEAST_FREE_BYTES = 5 * 10**6
"""About what a short mission stores."""


def status(manager: MissionManager, queue_runner: QueueRunner) -> Json:
    parts, job, cut = manager.built.parts, manager.job, manager.interrupted
    state = parts.robot.body.state()
    return {
        "armed": manager.disarmed is None,
        "disarmed": manager.disarmed,
        "locked": manager.needs_person,
        "stamp": monotonic(),
        "interrupted": cut and {"mission": cut.mission, "question": cut.question},
        "resting": manager.resting,
        "faults": faults(manager),
        "events": sorted(manager.runtime.events),
        "battery_percent": state.battery_percent if state else None,
        "robot": parts.robot.name,
        "calibrated": parts.robot.profile.calibrated,
        "watchdog": bool(state and state.watched),
        "lidar": any(t > manager.built.loop.time() - _SWEEP_AGE_S for t in manager.runtime.drive.sweeps_t),
        "site": _site(manager.runtime),
        "engine": parts.detector.engine,
        "engine_notes": list(manager.built.engine_notes),
        "mission": job and {"mission": job.id, "question": job.question.text, "source": job.source, **job.vitals()},
        "queue": {"waiting": queue_runner.waiting, "running": manager.may_run_queue},
    }


def _site(runtime: Runtime) -> Json | None:
    """`placed` is also true of a site that this run began."""
    if (keeper := runtime.parts.site) is None:
        return None
    visit = runtime.active_map and runtime.active_map.visit
    placed = keeper.saved is None or keeper.saved.contents.epoch == runtime.map_epoch
    return {"name": keeper.name, "localized": bool(visit and visit.localized), "placed": placed}


def faults(manager: MissionManager) -> list[str]:
    """What keeps the service from working at all. Being disarmed is no fault."""
    now, state = manager.built.loop.time(), manager.built.parts.robot.body.state()
    found = {
        "control_stalled": _tick_age_s(manager) > _TICK_AGE_S,
        "no_robot_state": not state or now - state.t > POSE_AGE_S,
    }
    return [*(fault for fault, holds in found.items() if holds), *filter(None, [manager.disk_fault])]


async def watch_disk(manager: MissionManager) -> None:
    """Until the mission manager is shut."""
    while not manager.closed:
        manager.disk_fault = await asyncio.to_thread(_disk_fault, manager.built.parts.settings.storage.state_dir)
        await asyncio.sleep(_DISK_PERIOD_S)


def _disk_fault(state_dir: Path) -> str | None:
    with suppress(OSError):
        if os.access(state_dir, os.W_OK):
            return "disk_full" if shutil.disk_usage(state_dir).free < _LEAST_FREE_BYTES else None
    return "disk_unwritable"


def headline(manager: MissionManager, queue_runner: QueueRunner) -> str:
    """For `systemctl status`, which any user can read, so without the question."""
    armed = f"Disarmed ({in_words(manager.disarmed)})" if manager.disarmed else "Armed"
    mission = f"mission {manager.job.id}" if manager.job else "idle"
    return "; ".join([armed, mission, f"{queue_runner.waiting} queued", *map(in_words, faults(manager))])


class Metrics:
    def __init__(self, manager: MissionManager, queue_runner: QueueRunner) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        for name, meaning, read in (
            ("armed", "1 while the robot may move", lambda: manager.disarmed is None),
            ("mission_running", "1 during a mission", lambda: manager.job is not None),
            ("queue_waiting", "Queued questions with no outcome yet", lambda: queue_runner.waiting),
            ("battery_percent", "NaN if the robot reports none", lambda: _battery_percent(manager)),
            ("control_tick_age_seconds", "Since the last control tick", lambda: _tick_age_s(manager)),
        ):
            Gauge(f"navmcp_{name}", meaning, registry=registry).set_function(read)
        self._missions = Counter("navmcp_missions", "Finished missions", ["status"], registry=registry)
        self._refusals = Counter("navmcp_http_refusals", "Requests turned away unserved", ["code"], registry=registry)
        self._sums = {
            key: Counter(f"navmcp_{name}", meaning, registry=registry)
            for key, name, meaning in (
                ("duration_s", "mission_seconds", "Time in finished missions"),
                ("held_s", "held_seconds", "Of that, time held by the guard"),
                ("path_m", "walked_meters", "Distance walked in finished missions"),
                ("uplink_bytes", "uplink_bytes", "Sent to planners in finished missions"),
            )
        }
        for outcome in EXIT_CODES:
            self._missions.labels(outcome)

    def count_result(self, result: Json) -> None:
        self._missions.labels(result["status"]).inc()
        for key, counter in self._sums.items():
            counter.inc(result[key])

    def count_refusal(self, code: int) -> None:
        self._refusals.labels(code).inc()

    async def serve(self, request: Request) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)


def _tick_age_s(manager: MissionManager) -> float:
    last_t = manager.runtime.drive.last_tick_t
    return math.inf if last_t is None else manager.built.loop.time() - last_t


def _battery_percent(manager: MissionManager) -> float:
    state = manager.built.parts.robot.body.state()
    return math.nan if state is None or state.battery_percent is None else state.battery_percent
