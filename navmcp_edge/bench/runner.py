"""Runs episodes, keeping each as it finishes so that a run can be resumed."""

from __future__ import annotations

import asyncio
import resource
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import PIL.Image

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.ports import Planner
from navmcp_edge.assembly import Assembly, assemble
from navmcp_edge.assembly.models import Models
from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.folder import ABOUT, SETTINGS, STATE, RunFolder, needs_playing
from navmcp_edge.bench.protocol import blind_choice
from navmcp_edge.bench.provenance import carried_on, differences, model_hashes, recorded, versions
from navmcp_edge.bench.scoring import equivalent_steps, score, step_budget, steps
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json, ToolCall
from navmcp_edge.core.result import Result
from navmcp_edge.core.settings import Settings
from navmcp_edge.runtime.mission import Mission
from navmcp_edge.runtime.runtime import Runtime

Attend = Callable[[Runtime], None]
"""Is given the runtime before it may move."""
Report = Callable[[str], None]

OUTAGES = ("simulator_lost", "planner_lost", "executor_lost")
"""Reasons for failing that are no fault of what is being tested, and so are in no figure."""
_COUNT_S = 0.1


class Run:
    def __init__(
        self, folder: Path, settings: Settings, planned: Sequence[Episode] = (), remarks: Json | None = None
    ) -> None:
        """`planned` is what all the shards together will run, so that a merge can tell what is missing."""
        self.folder = RunFolder(folder)
        self.folder.create()
        with self.folder.updating(SETTINGS) as earlier:
            if "mission" not in earlier and ((self.folder.path / SETTINGS).exists() or self.folder.records()):
                raise BadInput(
                    f"The {SETTINGS} in {folder} is missing, damaged or another program's, so nothing says how a run "
                    "there was made. Restore it, or choose another --out."
                )
            settings = carried_on(earlier, settings)
            if earlier and (changed := differences(earlier, recorded(settings))):
                raise BadInput(f"{folder} holds a run with another {changed[0]}. Choose another --out.")
            earlier.update(recorded(settings))
        self.settings = settings.changed(storage={"state_dir": self.folder.path / STATE}, site={"name": None})
        with self.folder.updating(ABOUT) as about:
            about.update(remarks or {}, seed=settings.sim.seed)
            about["planned"] = about.get("planned", {}) | {episode.id: episode.fingerprint for episode in planned}

    def note_models(self) -> None:
        """Call it once the models are loaded, and before they are used."""
        hashes = model_hashes(self.settings)
        with self.folder.updating(ABOUT) as about:
            earlier = about.get("models") if self.folder.records() else None
            if earlier:  # A run begun by a release with no classifier may be finished by this one.
                earlier = {"classifier": hashes["classifier"]} | earlier
            for name in (name for name in hashes if earlier and earlier.get(name) != hashes[name]):
                raise BadInput(f"{self.folder.path} holds a run with another {name} model. Choose another --out.")
            about.update(models=hashes, versions=versions())

    def begun(self, episode: Episode) -> Json:
        """Its record; empty if it has not run or has been edited since."""
        record = self.folder.record(episode.id)
        return record if record.get("fingerprint") == episode.fingerprint else {}

    def finished(self, episode: Episode) -> Json | None:
        record = self.folder.record(episode.id)
        if needs_playing(episode, record):
            return None
        return record if self.scored(episode, record) == record else self.keep(episode, record)

    def scored(self, episode: Episode, record: Json) -> Json:
        return record | score(episode, record, self._time_limit_s(episode))

    def keep(self, episode: Episode, record: Json) -> Json:
        """Score it afresh, and store it."""
        record = self.scored(episode, record)
        self.folder.keep(record)
        return record

    def play(self, episode: Episode, models: Models, attend: Attend, report: Report = lambda _: None) -> Json:
        """In the simulator. An episode that fails counts against the run until it has run again."""
        place = {"scene": episode.scene, "start": episode.start, "floor_z": episode.floor_z}
        settings = self.settings.changed(sim=place, mission={"time_limit_s": self._time_limit_s(episode)})
        meter = _Meter()
        with assemble(settings, lambda _: models) as built:
            record = self.attempt(built, episode, attend, report)
            status, reason = record["result"]["status"], record["result"]["reason"]
            if self._as_in_paper and status in ("answered", "unknown"):
                record |= self._for_the_paper(built, episode, record["result"])
        record |= meter.read()  # With the loading of its scene.
        return (self.scored if status == "stopped" or reason in OUTAGES else self.keep)(episode, record)

    def attempt(self, built: Assembly, episode: Episode, attend: Attend, report: Report) -> Json:
        """On a robot that is already open. The record is neither scored nor kept."""
        meter = _Meter()

        async def ask() -> tuple[Result, list[float]]:
            # A runtime of its own: no map, guard cell or kept view of another episode is in it.
            async with Runtime(built.parts) as runtime:
                attend(runtime)
                await runtime.arm()
                planner = _Paced(built.planner(report), lambda: runtime.drive.walked_m)
                mission = await runtime.start(episode.question, report, self._time_limit_s(episode))
                if not runtime.drive.armed:  # A stop came before there was a mission to hear it.
                    mission.stop("interrupted")
                budget = step_budget(built.simulation.bounds_m2) if built.simulation and self._as_in_paper else 0
                counting = asyncio.ensure_future(_keep_to(budget, planner, mission))
                try:
                    result = await mission.run(planner)
                finally:
                    counting.cancel()
                return result, planner.calls_m(result.path_m)

        ended, calls_m = built.loop.run_until_complete(ask())
        result = built.as_json(ended)
        if built.recorder:
            result["recording"] = str(built.recorder.path)
        walked = steps(calls_m, result.get("sim", {}))
        return meter.read() | walked | {"fingerprint": episode.fingerprint, "result": result}

    @property
    def _as_in_paper(self) -> bool:
        return self.settings.bench.protocol == "paper"

    def _for_the_paper(self, built: Assembly, episode: Episode, result: Json) -> Json:
        """What the paper's protocol adds: a forced choice, or the last frame and the distance to the goal."""
        from navmcp_edge.sim.habitat.robot import HabitatSimulation

        if episode.question.choices:
            return {} if result["choice"] else {"blind_choice": blind_choice(episode, self.settings.sim.seed)}
        assert isinstance(built.simulation, HabitatSimulation)
        view, last = built.simulation.robot.camera.view(still=True), {"image": f"{result['mission']}/last.jpg"}
        assert view is not None
        (file := self.folder.picture(last)).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(view.rgb).save(file)
        return {"last_view": [{"image": str(file)}], "d_t_m": episode.goal and built.simulation.walk_to_m(episode.goal)}

    def _time_limit_s(self, episode: Episode) -> float:
        return episode.time_limit_s or self.settings.mission.time_limit_s


class _Paced:
    """A planner that notes how far the robot has walked at each call, which an ablation may keep out of the turns."""

    def __init__(self, planner: Planner, walked_m: Callable[[], float]) -> None:
        self._planner, self._walked_m = planner, walked_m
        self._marks_m: list[float] = []

    @property
    def name(self) -> str:
        return self._planner.name

    @property
    def uplink_bytes(self) -> int:
        return self._planner.uplink_bytes

    async def decide(self, evidence: Evidence) -> ToolCall:
        call = await self._planner.decide(evidence)
        self._marks_m.append(self._walked_m())
        return call

    def calls_m(self, path_m: float | None = None) -> list[float]:
        return [
            end - start for start, end in pairwise([*self._marks_m, self._walked_m() if path_m is None else path_m])
        ]


async def _keep_to(budget: int, planner: _Paced, mission: Mission) -> None:
    """A budget of equivalent steps; 0 is none."""
    if not budget:
        return
    while equivalent_steps(planner.calls_m()) <= budget:  # noqa: ASYNC110 - walking raises no event.
        await asyncio.sleep(_COUNT_S)
    mission.wrap_up("step_limit", "I ran out of steps")


class _Meter:
    def __init__(self) -> None:
        self._started_s, self._started_cpu_s = time.monotonic(), time.process_time()

    def read(self) -> Json:
        return {
            "wall_s": round(time.monotonic() - self._started_s, 1),
            "cpu_s": round(time.process_time() - self._started_cpu_s, 1),
            "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        }
