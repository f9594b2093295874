"""The default executor: it navigates by a map of rooms and objects, and needs no learned policy."""

from __future__ import annotations

import numpy as np

from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.intent import Done, Intent, Step
from navmcp_edge.core.map_shift import MapShift
from navmcp_edge.core.marks import lines_in_words, lines_near
from navmcp_edge.core.motion import OBSTACLE, UNSEEN_FLOOR, Situation
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.navigation.behaviours.context import Attempts, Behaviour, BehaviourContext, Strategy
from navmcp_edge.navigation.behaviours.door_signs import find_in_room
from navmcp_edge.navigation.behaviours.reading import read_target
from navmcp_edge.navigation.behaviours.references import go_to
from navmcp_edge.navigation.behaviours.routes import follow_route
from navmcp_edge.navigation.behaviours.search import find_object
from navmcp_edge.navigation.motion.moves import SNAG, Mover
from navmcp_edge.perception.semantic_map import SemanticMap

_OBSTRUCTIONS = {
    SNAG: "I got stuck on something that I cannot see, backed out, and am avoiding that spot",
    UNSEEN_FLOOR: "there is floor in the way that I cannot see to be safe, such as a dark or shiny patch",
    OBSTACLE: "the way on is blocked or too narrow",
}


class SemanticExecutor:
    def __init__(
        self, profile: RobotProfile, semantic_map: SemanticMap, start: Pose, strategy: Strategy = "semantic"
    ) -> None:
        self._profile, self._semantic_map, self._start = profile, semantic_map, start
        self._strategy = strategy
        self._intent: Intent | None = None
        self._context: BehaviourContext | None = None
        self._behaviour: Behaviour[Done] | None = None
        self.reset()

    @property
    def activity(self) -> str:
        return self._context.activity if self._context else "waiting"

    @property
    def obstruction(self) -> str | None:
        plan = self._semantic_map.latest.plan if self._semantic_map.latest else None
        if self._mover.barring_lines:
            return f"the way is barred by {lines_in_words(self._mover.barring_lines)}"
        if plan and plan.closing_lines:
            return f"part of the building is closed off by {lines_in_words(plan.closing_lines)}"
        return _OBSTRUCTIONS.get(SNAG if plan and plan.fenced_off else self._mover.held_by or "")

    def reset(self) -> None:
        self._tried = Attempts(self._start, self._strategy)
        self._mover = Mover(self._profile, self._semantic_map.occupancy.snapshot)

    def move(self, shift: MapShift) -> None:
        self._start = shift.pose(self._start)
        self._tried.move(shift)

    def begin(self, intent: Intent) -> None:
        self._intent, self._context, self._behaviour = intent, None, None

    def step(self, situation: Situation) -> Step:
        try:
            if self._behaviour is not None:
                return self._behaviour.send(situation)
            if self._intent is None:
                return None
            self._context = BehaviourContext(
                self._semantic_map, self._mover, self._profile, self._tried, self._intent, situation
            )
            self._behaviour = _carry_out(self._context)
            return next(self._behaviour)
        except StopIteration as end:
            self._intent = self._behaviour = None
            done: Done = end.value
            return done


def _carry_out(context: BehaviourContext) -> Behaviour[Done]:
    intent = context.intent
    if intent.text_target:
        return (yield from read_target(context, intent.text_target))
    if intent.wanted:
        return (yield from (find_in_room if intent.wanted.rooms else find_object)(context, intent.wanted))
    if intent.destination:
        return (yield from go_to(context, intent.destination))
    if intent.route:
        return (yield from follow_route(context, intent.route))
    if intent.look_round:
        yield from context.get_bearings()
    move = intent.nudge
    if move is None:
        return Done("arrived")
    context.activity = "lining up a view"
    way = np.linspace(context.now.pose.xy, context.now.pose.compose(move).xy)
    if (yield from (context.nudge(move) if move.x or move.y else context.turn(move.yaw))) == "arrived":
        return Done("arrived")
    lines = lines_near(context.now.nearby.fences if context.now.nearby else (), way, context.profile.length_m / 2)
    return Done(
        "stuck", f"the way is barred by {lines_in_words(lines)}" if lines else "the way is not seen to be clear"
    )
