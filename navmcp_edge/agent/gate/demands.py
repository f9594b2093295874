"""What a question's wording demands beyond one subject in one place: "all", "or", "under"."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.findings import Findings, describe
from navmcp_edge.agent.language.answers import Meaning
from navmcp_edge.core.records import Instance

_ON_THE_FLOOR_M = 0.25
_HEIGHT_SLACK_M = 0.1


def unmet_demand(evidence: Evidence, findings: Findings, said: Meaning, cited: Sequence[str]) -> str | None:
    """Why the evidence for the subject is not yet evidence for this answer; None if it is."""
    question = evidence.question
    if question.kind == "state":
        viewed = all(any(s.keyframe in evidence.shown for s in thing.sightings) for thing in findings.found)
        return _of_several(question.core, findings, said, viewed=viewed)
    if question.kind != "existence":
        return None
    seen = not evidence.shown.isdisjoint(cited)
    return _of_other_subjects(evidence, said) or (None if said.absent or seen else _of_relation(evidence, findings))


def _of_several(core: str, findings: Findings, said: Meaning, *, viewed: bool) -> str | None:
    """One light that is on settles "any", and one window that is open settles "all". Nothing else does."""
    words = set(core.split())
    universal = (said.yes is False and "any" in words) or (said.yes and words & {"all", "every", "both", "each"})
    if universal and findings.gap:
        return f"That speaks of every {findings.wanted.name}, but {findings.gap}"
    if universal and len(findings.found) > 1 and not viewed:
        return f"That speaks of every {findings.wanted.name}, and there are {len(findings.found)} to be looked at"
    return None


def _of_other_subjects(evidence: Evidence, said: Meaning) -> str | None:
    question = evidence.question
    either = re.search(r"\bn?or\b", question.core) is not None
    for name in (name for name in question.targets[1:] if name != question.anchor):
        other = Findings(evidence, describe(name, rooms=question.places, near=question.anchor))
        if said.absent and either and (other.found or other.gap):
            return f"The question also asks about a {name}, and " + ("one was found" if other.found else f"{other.gap}")
        if not said.absent and not either and not other.found:
            return f"The question also asks about a {name}, and none is confirmed"
    return None


def _of_relation(evidence: Evidence, findings: Findings) -> str | None:
    question, near = evidence.question, findings.wanted.near
    if near is None:
        low = any(thing.position[2] - thing.height_m / 2 < _ON_THE_FLOOR_M for thing in findings.found)
        holds = low or question.anchor not in ("floor", "ground")
    else:
        anchors = near.among(list(evidence.instances.values()))
        holds = any(_stands(question.relation, thing, anchor) for thing in findings.found for anchor in anchors)
    return (
        None if holds else f"The {findings.wanted.name} does not measure as {question.relation} the {question.anchor}"
    )


def _stands(relation: str | None, thing: Instance, anchor: Instance) -> bool:
    if relation not in ("on", "in", "under", "above"):
        return True
    over = math.dist(thing.position[:2], anchor.position[:2]) <= (thing.width_m + anchor.width_m) / 2
    rise_m = thing.position[2] - anchor.position[2]
    return over and (relation == "in" or (rise_m < 0 if relation == "under" else rise_m > -_HEIGHT_SLACK_M))
