"""The two ways through a recording: a mission step by step as it went, or all that was seen for another question."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from navmcp_edge.agent.descriptions import colour_of, describe
from navmcp_edge.agent.language.named_places import PlaceNames
from navmcp_edge.core import recorded_events
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.query import Thing, parts
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import ToolCall
from navmcp_edge.core.sensing import DepthFrame
from navmcp_edge.perception.text.place_names import known_by_sign
from navmcp_edge.runtime.replay.player import Player

Tape = Iterable[tuple[float, recorded_events.RecordedEvent]]
Opener = Callable[[Question, bool], None]
"""Opens a mission on the player: the one whose result is wanted, or one that only leads up to it."""

_NOT_UPRIGHT = frozenset({"fall", "not_standing", "state_lost"})
"""The camera is then not where its frames say that it is."""


async def repeat(
    player: Player, tape: Tape, wanted: recorded_events.Began, open_mission: Opener
) -> tuple[str, ToolCall] | None:
    """Play a mission, after those that made its map. Gives the answer that the gate then accepted, and its planner."""
    current: recorded_events.Began | None = None
    called, accepted, began_t = None, None, 0.0
    for t, event in tape:
        await player.follow(event)
        match event:
            case recorded_events.NewMap(wanted.epoch):
                player.map_of(wanted.epoch)
            case recorded_events.Began(epoch=wanted.epoch):
                current, began_t = event, t
                player.report(f"{'replaying' if event == wanted else 'for its map, first replaying'}: {event.question}")
                open_mission(PlaceNames(event.named).question(event.question, event.choices), event == wanted)
                player.enter(event.epoch, event.start)
                player.map_of(event.epoch).named = event.named
            case recorded_events.Charted():
                player.snapshot(event)
            case recorded_events.Called():
                called = event
            case recorded_events.Returned(_, {"status": "answered"}) if called and current == wanted:
                accepted = called.planner, ToolCall(called.tool, called.arguments)
            case recorded_events.Reported(line) if current:
                player.report(f"recorded: {line}")
            case recorded_events.Ended(result) if current:
                player.now_s, player.replay_robot.held_s = result["duration_s"], result["held_s"]
                if current == wanted:
                    break
                current, player.replay_robot.held_s = None, 0.0
        if current:
            player.now_s = t - began_t
            await player.repeat(event)
    return accepted


async def browse(player: Player, tape: Tape, only: recorded_events.Began | None) -> None:
    """Look for the open mission's subject in everything recorded, or in the frames of one mission."""
    question, start_t = player.evidence.question, None
    in_mission, upright, last = False, True, None

    async def enter(epoch: str, pose: Pose) -> None:
        if player.semantic_map is None:
            player.from_m = player.replay_robot.walked_m
        elif player.semantic_map.epoch == epoch:
            return
        else:  # Once its map is gone, an object can no longer be checked.
            for thing in parts(question.query, Thing):
                colours = list(filter(None, [colour_of(thing)]))
                await player.robot.settle(describe(thing.name, colours, kinships=player.evidence.kinships))
        player.enter(epoch, pose)
        await player.robot.seek_what_is_asked()

    for t, event in tape:
        if only and start_t is None and event != only:
            if isinstance(event, recorded_events.Ticked | recorded_events.Sensed):
                await player.follow(event)
            continue
        start_t = t if start_t is None else start_t
        player.now_s = t - start_t
        # A mission chose which frames to map and which views to examine. Outside one, all are on offer.
        if in_mission or not isinstance(event, recorded_events.Mapped):
            await player.follow(event)
        match event:
            case recorded_events.Began():
                in_mission = True
                await enter(event.epoch, event.start)
                player.map_of(event.epoch).named = event.named
            case recorded_events.Ended(result):
                in_mission = False
                player.replay_robot.held_s += result["held_s"]
                if only:
                    break
            case recorded_events.Ticked(state) if state:
                upright = _NOT_UPRIGHT.isdisjoint(state.events)
                await enter(state.epoch, state.pose)
            case recorded_events.Sensed(frame) if upright and not in_mission and not _repeats(frame, last):
                player.integrate(last := frame, player.replay_robot.walked_m)
            case recorded_events.Shown(view, still, done) if upright and player.semantic_map:
                if isinstance(done, recorded_events.Filmed):  # Only a mission places its views on the map.
                    view = view.moved(player.drive.frame)
                telling = not in_mission and (still or player.robot.observer.is_new(view.pose))
                if telling or not isinstance(done, recorded_events.Filmed):
                    await _examine(player, replace(event, view=view))


async def _examine(player: Player, shown: recorded_events.Shown) -> None:
    if keyframe := await player.examine(shown, "close look" if shown.still else ""):
        player.report(f"{keyframe.id}: {keyframe.reason}")
        question = player.evidence.question
        if shown.still and (question.text_query or any(map(known_by_sign, question.places))):
            await player.robot.reader.decipher(shown.view, keyframe.id, player.replay_robot.walked_m)
    player.snapshot(recorded_events.Charted(shown.view.pose, ()))


def _repeats(frame: DepthFrame, last: DepthFrame | None) -> bool:
    """A stuck camera's picture would carry clear floor along with the body."""
    return last is not None and np.array_equal(frame.range_m, last.range_m)
