"""Builds a runtime from settings. Everything that can be refused is checked before anything can move."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from navmcp_edge.agent.language.tagging import plural, singular
from navmcp_edge.agent.ports import PlannerMaker
from navmcp_edge.assembly.models import Models, load_models
from navmcp_edge.assembly.planners import planner_maker
from navmcp_edge.assembly.policies import check_policy, open_policy
from navmcp_edge.assembly.recollection import recollect
from navmcp_edge.assembly.robots import RobotLanes, open_robot
from navmcp_edge.assembly.simulators import Simulator, open_simulator
from navmcp_edge.core.ports import Lanes, Robot
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import Json
from navmcp_edge.core.result import Result
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.calibration import calibrated
from navmcp_edge.ledger.store import SqliteLedger
from navmcp_edge.navigation.executor import SemanticExecutor
from navmcp_edge.recording.folder import Destination
from navmcp_edge.robot.correction import corrected
from navmcp_edge.runtime.lanes import ThreadLanes, real_loop
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.sites.folder import SiteKeeper
from navmcp_edge.sim.clock import InlineLanes, VirtualLoop

if TYPE_CHECKING:
    from navmcp_edge.recording.recorder import Recorder

_BASELINES: tuple[Literal["frontier"], Literal["random"]] = ("frontier", "random")
_RESUMED = {"sim", "mission", "lightnav", "streamvln", "robotnav", "models", "site"}
"""The settings kept with a mission, for `navmcp resume` to restart with."""


@dataclass(frozen=True)
class Assembly:
    loop: asyncio.AbstractEventLoop
    """The runtime must run on this one, since it may keep virtual time."""
    parts: Parts
    planner: PlannerMaker
    simulation: Simulator | None
    """None on a real robot."""
    engine_notes: tuple[str, ...] = ()
    """A line for each model that runs on a lesser engine than the settings ask for."""
    recorder: Recorder | None = None

    def as_json(self, result: Result) -> Json:
        """A result with what only the simulator knows."""
        if self.simulation is None:
            return result.as_json()
        return result.as_json() | {"sim": _truth(self.simulation)}

    def recollect(self, question: Question) -> Result:
        return recollect(self.parts.settings, question)

    def score_from(self, elapsed_s: float) -> Callable[[], Json]:
        """Returns a function that gives a result's `sim` for a mission that began `elapsed_s` ago."""
        if (sim := self.simulation) is None:
            return dict
        started_t, collisions, bumped = self.loop.time() - elapsed_s, sim.collisions, sim.bumped
        return lambda: {"sim": _truth(sim, started_t, collisions, bumped)}


def _truth(sim: Simulator, started_t: float | None = None, collisions: int = 0, bumped: int = 0) -> Json:
    """A result's `sim`. Given `started_t` and the counts until then, it holds only what came later, timed from then."""
    trace, zero_t = (sim.trace, 0.0) if started_t is None else (sim.trace_since(started_t), started_t)
    contacts = [each.as_json(zero_t) for each in sim.contacts[collisions:]]
    return {
        "collisions": len(contacts),
        "contacts": contacts,
        "bumped": sim.bumped - bumped,
        "trace": [[round(value, 3) for value in (max(0.0, t - zero_t), *pose)] for t, *pose in trace],
        "area_m2": sim.area_m2,
        "bounds_m2": sim.bounds_m2,
    }


@contextmanager
def open_body(
    settings: Settings, profile: RobotProfile, *, calibrating: bool = False
) -> Iterator[tuple[asyncio.AbstractEventLoop, Lanes, Robot, Simulator | None]]:
    """The real robot or a simulated one, with the loop and the lanes to drive it on. The caller closes the lanes.

    For calibrating it has no watchdog, and a simulated one with no scene stands in an empty room.
    """
    with closing(real_loop() if settings.real_robot or settings.sim.realtime else VirtualLoop()) as loop:
        if settings.real_robot:
            with open_robot(
                settings.model_copy(update={"robot": profile}), loop.time, watched=not calibrating
            ) as robot:
                yield loop, RobotLanes(robot), robot, None
        else:
            with open_simulator(settings, loop.time, profile, calibrating=calibrating) as simulation:
                lanes = InlineLanes(loop) if isinstance(loop, VirtualLoop) else ThreadLanes()
                yield loop, lanes, simulation.robot, simulation


@contextmanager
def assemble(settings: Settings, models: Callable[[Settings], Models] = load_models) -> Iterator[Assembly]:
    """`models` is called last, as it is slow, and a bad scene or state folder should be refused at once."""
    check_policy(settings)
    stated, settings = settings, calibrated(settings)
    destination = Destination(settings) if settings.recording.enabled else None
    site = SiteKeeper(settings.storage.state_dir, settings.site.name) if settings.site.name else None
    with ExitStack() as stack:
        loop, lanes, robot, simulation = stack.enter_context(open_body(stated, settings.robot))
        virtual = isinstance(loop, VirtualLoop)
        if not settings.habitat.socket:
            robot = corrected(robot)
        resumed = _RESUMED | {"habitat", "robot"} if settings.habitat.socket else _RESUMED
        setup = settings.model_dump(mode="json", include=resumed, exclude_defaults=True)
        ledger = SqliteLedger(settings.storage.state_dir, settings.storage.budget_mb * 10**6, setup)
        stack.callback(ledger.close)
        policy = stack.enter_context(open_policy(settings))
        stack.callback(lanes.close)
        planner = planner_maker(settings, lanes)
        loaded = models(settings)
        plural(singular("chairs"))  # The dictionaries take half a second to load, which must not hold up control.
        name = "frontier" if "reactive" in settings.mission.ablations else settings.mission.executor
        executor = partial(SemanticExecutor, settings.robot, strategy=name if name in _BASELINES else "semantic")
        parts = Parts(
            settings,
            robot,
            lanes,
            ledger,
            loaded.detector,
            loaded.summarizer,
            loaded.classifier,
            executor,
            policy,
            reader=loaded.reader,
            site=site,
        )
        recorder = None
        if destination:
            from navmcp_edge.recording.recorder import Recorder

            recorder = Recorder(destination, robot, loaded.detector.engine, loop.time, threads=not virtual)
            stack.enter_context(closing(recorder))
            parts = replace(parts, robot=recorder.robot, emit=recorder.emit)
        notes = loaded.engine_notes + getattr(policy, "engine_notes", ())
        yield Assembly(loop, parts, planner, simulation, notes, recorder)
