"""Ways of choosing where to go next that know nothing of rooms or the sub-goal, to compare `semantic` against."""

from __future__ import annotations

import math
import random

from navmcp_edge.core.geometry import Pose
from navmcp_edge.navigation.behaviours.candidates import Prospect, Quest, best_prospect, edges
from navmcp_edge.navigation.behaviours.context import Errand

_STRIDE_M = (1.0, 4.0)
"""The least and the most that a random walk goes before it chooses again."""


def next_prospect(errand: Errand, quest: Quest) -> Prospect | None:
    """By the errand's strategy. A baseline's choice has no promise, so nothing learnt of its room calls it off."""
    match errand.tried.strategy:
        case "frontier":
            return _nearest_frontier(errand, quest)
        case "random":
            return _anywhere(errand) if best_prospect(errand, quest) else None
    return best_prospect(errand, quest)


def _nearest_frontier(errand: Errand, quest: Quest) -> Prospect | None:
    nearest = next(edges(errand, Quest(only=quest.only)), None)
    return nearest and Prospect(nearest.view, nearest.room, 0.0, 0.0, nearest.edge)


def _anywhere(errand: Errand) -> Prospect | None:
    plan, pose = errand.chart.plan, errand.now.pose
    spots = plan.spots_within(*_STRIDE_M) or plan.spots_within(0.0, math.inf)
    if not spots:
        return None
    chance = random.Random(f"{pose.x:.3f} {pose.y:.3f} {len(errand.tried.views)}")  # So that a seeded run repeats.
    spot = chance.choice(spots)
    return Prospect(Pose(*spot, chance.uniform(-math.pi, math.pi)), plan.room_at(spot), 0.0, 0.0)
