"""The states that a thing can be in."""

from __future__ import annotations

from navmcp_edge.agent.language.lexicon import synonyms

STATES = synonyms(
    "on running lit playing burning glowing in_use, off unlit put_out blown_out shut_off shut_down, open opened "
    "ajar, closed shut, up raised, down lowered, full filled, empty emptied, clean cleaned cleaned_up washed, dirty, "
    "tidy tidied neat, messy untidy cluttered, plugged_in plugged, clear cleared, pushed_in tucked_in, locked, "
    "unlocked, unplugged, made, unmade, folded, unfolded, covered, uncovered, wet, dry, broken, occupied, free, "
    "ready, upright, charging, asleep, awake, drawn, blocked, hot, cold, warm, alive, dead, safe, set_up, put_away"
)
STATE_VERBS = synonyms(
    "open, closed close shut, locked lock, unlocked unlock, unplugged unplug, plugged_in plug, made make, folded fold, "
    "covered cover, empty, full fill, clean wash, clear, tidy, on light, up raise, down lower, watered water"
)
"""From what someone does to a thing, to the state that it leaves."""
_PAIRS = synonyms(
    "on off, open closed, up down, full empty, locked unlocked, clean dirty, tidy messy, wet dry, plugged_in unplugged"
)
_OPPOSITES = {one: other for pair in _PAIRS.items() for one, other in (pair, pair[::-1]) if one != other}


def opposite(state: str) -> str:
    state = STATES.get(state, state)
    if state.startswith("not "):
        return state.removeprefix("not ")
    return _OPPOSITES.get(state, f"not {state}")
