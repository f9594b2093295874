"""The answer that the text supports, in words. What a sign says appears only in quotation marks, or as a value."""

from __future__ import annotations

from navmcp_edge.agent import visual_questions
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.text import fits, views_of
from navmcp_edge.agent.text_answers import TextAnswer, Unread, text_answers, whereabouts
from navmcp_edge.agent.text_targets import text_target_of
from navmcp_edge.agent.tools.schemas import GiveAnswer
from navmcp_edge.core.text_query import TextQuery
from navmcp_edge.perception.text.place_names import says

_MOST_CHARACTERS = 1500


def quote(evidence: Evidence, text_query: TextQuery) -> GiveAnswer:
    """Raises `Unread`."""
    question, supported = evidence.question, text_answers(evidence, text_query)
    if text_query.claim and text_query.asks == "wording":
        supported.sort(key=lambda one: not says(one.sign.agreed_text, text_query.claim or ""))
    for one in supported:
        chosen = [
            choice for choice in visual_questions.real_choices(question) if fits(evidence, text_query, one, choice)
        ]
        # Of "Luna" and "Luna Park", both on the sign, the longer says more.
        chosen = [c for c in chosen if not any(other != c and says(other, c) for other in chosen)] or chosen
        if len(chosen) == 1 or not question.choices:
            return GiveAnswer(text=_in_words(text_query, one), choice=next(iter(chosen), None), citations=views_of(one))
    raise Unread(f'what I read ("{supported[0].value[:200]}") does not settle which choice is right')


def _in_words(text_query: TextQuery, one: TextAnswer) -> str:
    text_target = text_target_of(text_query)
    where = f" {place}" if (place := whereabouts(text_query, text_target)) else ""
    read = '"' + " / ".join(line.text for line in one.lines)[:_MOST_CHARACTERS].replace('"', "'") + '"'
    shop = f"{'nearest ' * text_query.nearest}{text_target.shop}"
    walk_m = one.sign.chief.from_start_m
    match text_query.asks:
        case "code":
            return f"The code{where} is {one.value}."
        case "state":
            return (
                f"{'Yes' if one.value == text_query.claim else 'No'}, the {shop} is {one.value}: its sign reads {read}."
            )
        case "presence":
            away = f" about {walk_m:.0f} m on foot from where I started" if walk_m is not None else ""
            return f"There is a {text_target.shop}{away}: its sign reads {read}."
        case "name" if text_target.shop:
            return f"The {shop} is {one.value}: its sign reads {read}."
    lead = "The" if not text_query.claim else "Yes, the" if says(one.sign.agreed_text, text_query.claim) else "No, the"
    rest = "" if one.sign.settled else " I could not make out the rest."
    return f"{lead} lettering{where} reads {read}.{rest}"
