"""What a search must cover, from the size and the usual place of what it is for."""

from __future__ import annotations

from collections.abc import Iterable

from navmcp_edge.core.household import PRIORS, Prior
from navmcp_edge.core.reach import TOP_M, Reach

_LEAST_ANGLE_RAD = 0.1
"""A thing must fill this much of the view to be detected: one and a half of the detector's patches."""
_RANGE_M = (2.3, 4.5)
"""Nearer, the top of a wall is out of the picture. Further, depth is too noisy to place a thing."""
_TOO_SMALL_M = 0.15
_SHOWS_OVER_AN_EDGE_M = 0.3
_UNKNOWN = Prior((0.1, 0.9), raised=True)


def reach_for(names: Iterable[str]) -> Reach:
    """Enough for every one of these."""
    priors = [_prior(name) for name in names]
    if not priors:
        return Reach()
    range_m = min(prior.usual_m for prior in priors) / _LEAST_ANGLE_RAD
    least_m = min(prior.size_m[0] for prior in priors)
    return Reach(min(max(range_m, _RANGE_M[0]), _RANGE_M[1]), any(prior.raised for prior in priors), least_m)


def too_small_to_rule_out(name: str) -> bool:
    return _prior(name).usual_m < _TOO_SMALL_M


def easily_hidden(name: str) -> bool:
    """Whether one may lie on a table, out of sight of a camera that is lower than its top."""
    return _prior(name).size_m[0] < _SHOWS_OVER_AN_EDGE_M


def reach_in_words(name: str) -> str:
    """What a "no" does and does not claim."""
    where = f"up to {TOP_M:g} m" if _prior(name).raised else "on the floor"
    size = "" if name in PRIORS else f", if it is over {_UNKNOWN.usual_m:.1f} m across"
    return f"None was in view {where}{size}; I cannot see into cupboards or behind closed doors."


def _prior(name: str) -> Prior:
    return PRIORS.get(name, _UNKNOWN)
