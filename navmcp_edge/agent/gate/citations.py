"""What each cited keyframe proves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from navmcp_edge.agent.descriptions import is_region, names_asked
from navmcp_edge.agent.evaluator.phrases import room_names
from navmcp_edge.agent.evaluator.selection import Selection
from navmcp_edge.agent.evaluator.verdict import Verdict
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.language.names import is_kind_of
from navmcp_edge.agent.language.tagging import plural
from navmcp_edge.core.query import Exists, Thing, Where
from navmcp_edge.core.records import Citation


def cite(selection: Selection, verdict: Verdict, cited: Sequence[str]) -> tuple[Citation, ...]:
    """The citations for a verdict, with its landmarks added. Empty if no cited keyframe shows its subject."""
    evidence = selection.evidence
    citations = _of_subjects(evidence, verdict, cited)
    for instance in verdict.landmarks if citations and verdict.value is not None else ():
        if {citation.keyframe.id for citation in citations}.isdisjoint(seen.keyframe for seen in instance.sightings):
            citations += (Citation(evidence.keyframes[instance.best.keyframe], instance.label, instance.best.box),)
    return citations


def unconfirmed(selection: Selection, things: Sequence[Thing], citations: Sequence[Citation]) -> str | None:
    """The first of the objects that an answer names which the question does not, and no cited picture shows."""
    views, asked = {citation.keyframe.id for citation in citations}, names_asked(selection.evidence.question)
    for thing in (thing for thing in things if not is_region(thing.name) and not thing.vague):
        shown = any(seen.keyframe in views for instance in selection.named(thing.name) for seen in instance.sightings)
        if not shown and not any(is_kind_of(name, thing.name) for name in asked):
            return thing.name
    return None


def _of_subjects(evidence: Evidence, verdict: Verdict, cited: Sequence[str]) -> tuple[Citation, ...]:
    if not verdict.objects:
        what = f"no {verdict.absent} in this view" if verdict.absent else "a view"
        views = {view: place for place in verdict.covered for view in place.keyframes}
        return tuple(Citation(evidence.keyframes[k], f"{what} of the {views[k].name}") for k in cited if k in views)
    shown = [(i, s) for keyframe in cited for i in verdict.objects for s in i.sightings if s.keyframe == keyframe]
    if shown and verdict.value is not None and not isinstance(evidence.question.query, Exists | Where):
        shown += [(instance, instance.best) for instance in verdict.objects if all(instance is not i for i, _ in shown)]
    replies = {reading.instance: f" ({reading.reply})" for reading in verdict.readings if reading.sure}
    citations: dict[str, Citation] = {}
    for instance, sighting in shown:
        labels = Counter(other.label for other, seen in shown if seen.keyframe == sighting.keyframe)
        claim = " and ".join(label if n == 1 else f"{n} {plural(label)}" for label, n in labels.items())
        claim = ", ".join([claim + replies.get(instance.id, ""), *room_names(instance)[:1]])
        citations.setdefault(sighting.keyframe, Citation(evidence.keyframes[sighting.keyframe], claim, sighting.box))
    return tuple(citations.values())
