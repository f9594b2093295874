"""Ways of choosing where to go next that know nothing of rooms or the sub-goal, to compare `semantic` against."""

from __future__ import annotations

import math
import random

from navmcp_edge.core.geometry import Pose
from navmcp_edge.navigation.behaviours.candidates import CandidateView, SearchGoal, best_candidate, edges
from navmcp_edge.navigation.behaviours.context import BehaviourContext

_STRIDE_M = (1.0, 4.0)
"""The least and the most that a random walk goes before it chooses again."""


def baseline_candidate(context: BehaviourContext, goal: SearchGoal) -> CandidateView | None:
    """The next view by a baseline strategy. Its promise is zero, so an unlikely room never cancels the walk."""
    if context.tried.strategy == "frontier":
        return _nearest_frontier(context, goal)
    return _anywhere(context) if best_candidate(context, goal) else None


def _nearest_frontier(context: BehaviourContext, goal: SearchGoal) -> CandidateView | None:
    nearest = next(edges(context, SearchGoal(only=goal.only)), None)
    return nearest and CandidateView(nearest.view, nearest.room, 0.0, 0.0, nearest.edge)


def _anywhere(context: BehaviourContext) -> CandidateView | None:
    plan, pose = context.snapshot.plan, context.now.pose
    spots = plan.spots_within(*_STRIDE_M) or plan.spots_within(0.0, math.inf)
    if not spots:
        return None
    chance = random.Random(f"{pose.x:.3f} {pose.y:.3f} {len(context.tried.views)}")  # So that a seeded run repeats.
    spot = chance.choice(spots)
    return CandidateView(Pose(*spot, chance.uniform(-math.pi, math.pi)), plan.room_at(spot), 0.0, 0.0)
