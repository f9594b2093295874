"""Builds a replay from a recording and settings. No robot or simulator is opened, whatever the settings name."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from navmcp_edge.agent.ports import PlannerMaker
from navmcp_edge.assembly.models import Models
from navmcp_edge.assembly.planners import planner_maker
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.recorded_events import RecordedEvent, Sensed, Shown
from navmcp_edge.core.sensing import DepthFrame
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.profiles import merge
from navmcp_edge.ledger.store import SqliteLedger
from navmcp_edge.navigation.executor import SemanticExecutor
from navmcp_edge.recording.reader import Recording
from navmcp_edge.runtime.parts import Parts
from navmcp_edge.runtime.replay import Replay
from navmcp_edge.runtime.replay.passes import Tape
from navmcp_edge.runtime.replay.robot import ReplayRobot
from navmcp_edge.sim.clock import InlineLanes, VirtualLoop


@dataclass(frozen=True)
class ReplayAssembly:
    loop: VirtualLoop
    replay: Callable[[Callable[[str], None]], Replay]
    """Makes it, given where to report its progress."""
    tape: Tape
    planner: PlannerMaker


@contextmanager
def assemble_replay(
    settings: Settings, recording: Recording, models: Callable[[Settings], Models]
) -> Iterator[ReplayAssembly]:
    """The robot is the recorded one, but for those of its settings that are given now."""
    given = settings.robot.model_dump(exclude_unset=True)
    profile = RobotProfile.model_validate(merge(recording.profile.model_dump(), given))
    settings = settings.model_copy(update={"robot": profile})
    with ExitStack() as stack:
        loop = stack.enter_context(closing(VirtualLoop()))
        storage = settings.storage
        ledger = stack.enter_context(closing(SqliteLedger(storage.state_dir, storage.budget_mb * 10**6)))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="navmcp-replay-"))
        scratch = stack.enter_context(closing(SqliteLedger(Path(folder))))
        lanes = stack.enter_context(closing(InlineLanes(loop)))
        planner, loaded, replay_robot = planner_maker(settings, lanes), models(settings), ReplayRobot(profile)
        executor = partial(SemanticExecutor, profile)
        parts = Parts(
            settings,
            replay_robot.robot,
            lanes,
            ledger,
            loaded.detector,
            loaded.summarizer,
            loaded.classifier,
            executor,
            reader=loaded.reader,
        )
        tape = ((t, _remounted(event, recording.profile, profile)) for t, event in recording.events())
        yield ReplayAssembly(loop, partial(Replay, parts, replay_robot, scratch), tape, planner)


def _remounted(event: RecordedEvent, then: RobotProfile, now: RobotProfile) -> RecordedEvent:
    """Its frames as they would have been placed had the camera's mount been set as it is now."""
    if then.camera == now.camera or not isinstance(event, Sensed | Shown):
        return event
    change = np.linalg.inv(then.camera_to_body()) @ now.camera_to_body()

    def moved(frame: DepthFrame) -> DepthFrame:
        return replace(frame, to_body=frame.to_body @ change)

    if isinstance(event, Sensed):
        return Sensed(moved(event.frame))
    view, depth = event.view, moved(event.view.depth)
    to_body = depth.to_body @ np.linalg.inv(view.depth.to_body) @ view.to_body
    return replace(event, view=replace(view, to_body=to_body, depth=depth))
