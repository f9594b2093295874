"""The answer that the lettering supports, in words. What a sign says appears only in quotation marks, or as a value."""

from __future__ import annotations

from navmcp_edge.agent import queries
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.text import fits, views_of
from navmcp_edge.agent.text_answers import Transcript, Unread, transcripts, whereabouts
from navmcp_edge.agent.text_targets import legend_of
from navmcp_edge.agent.tools.schemas import GiveAnswer
from navmcp_edge.core.text_query import Inquiry
from navmcp_edge.perception.text.place_names import says

_MOST_CHARACTERS = 1500


def quote(evidence: Evidence, inquiry: Inquiry) -> GiveAnswer:
    """Raises `Unread`."""
    question, supported = evidence.question, transcripts(evidence, inquiry)
    if inquiry.claim and inquiry.asks == "wording":
        supported.sort(key=lambda one: not says(one.sign.agreed_text, inquiry.claim or ""))
    for one in supported:
        chosen = [choice for choice in queries.real_choices(question) if fits(evidence, inquiry, one, choice)]
        # Of "Luna" and "Luna Park", both on the sign, the longer says more.
        chosen = [c for c in chosen if not any(other != c and says(other, c) for other in chosen)] or chosen
        if len(chosen) == 1 or not question.choices:
            return GiveAnswer(text=_in_words(inquiry, one), choice=next(iter(chosen), None), citations=views_of(one))
    raise Unread(f'what I read ("{supported[0].value[:200]}") does not settle which choice is right')


def _in_words(inquiry: Inquiry, one: Transcript) -> str:
    legend = legend_of(inquiry)
    where = f" {place}" if (place := whereabouts(inquiry, legend)) else ""
    read = '"' + " / ".join(line.text for line in one.lines)[:_MOST_CHARACTERS].replace('"', "'") + '"'
    shop = f"{'nearest ' * inquiry.nearest}{legend.shop}"
    walk_m = one.sign.chief.from_start_m
    match inquiry.asks:
        case "code":
            return f"The code{where} is {one.value}."
        case "state":
            return f"{'Yes' if one.value == inquiry.claim else 'No'}, the {shop} is {one.value}: its sign reads {read}."
        case "presence":
            away = f" about {walk_m:.0f} m on foot from where I started" if walk_m is not None else ""
            return f"There is a {legend.shop}{away}: its sign reads {read}."
        case "name" if legend.shop:
            return f"The {shop} is {one.value}: its sign reads {read}."
    lead = "The" if not inquiry.claim else "Yes, the" if says(one.sign.agreed_text, inquiry.claim) else "No, the"
    rest = "" if one.sign.settled else " I could not make out the rest."
    return f"{lead} lettering{where} reads {read}.{rest}"
