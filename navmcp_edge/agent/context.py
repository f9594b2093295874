"""The memory channel: a digest of the ledger that fits a token budget, made afresh for each turn.

Every part reads a fixed number of its newest entries, so a late turn costs what an early one does.
"""

from __future__ import annotations

import heapq
import json
import re
from collections.abc import Iterable, Sequence
from itertools import islice

from navmcp_edge.agent.descriptions import labels_asked
from navmcp_edge.agent.evaluator.coverage import searched_places
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.journeys import mention, place_summary, sign_summary
from navmcp_edge.core.query import as_json
from navmcp_edge.core.records import Json, Turn

WHOLE_RESULTS = 2
RESULT_CHARACTERS = 4000
"""Both are the NavMCP paper's."""
_MAX_OBJECTS = 20
_MAX_PLACES = 12
_MAX_SIGNS = 10
_MAX_GOALS = 6
_MAX_NOTES = 24
_MAX_EARLIER_TURNS = 12
_ARGUMENT_CHARACTERS = 600
_BRIEF_CHARACTERS = 110
_OUTCOME_KEYS = ("error", "stop_reason", "reply", "status", "keyframe", "total")
_HEADING_TOKENS = 24

# A token is taken to hold a short word, two marks, one digit, or one byte of another script.
_TOKEN = re.compile(rb" ?(?:[A-Z]?[a-z]{1,7}|[!-/:-@\[-`{-~]{1,2}|[^\sa-z0-9])|[\s0-9]")


def count_tokens(text: str) -> int:
    """An estimate that errs high, since a remote model's tokenizer is not to be had."""
    return len(_TOKEN.findall(text.encode(errors="replace")))


def compact(value: object) -> str:
    """JSON on one line, so that no text from the world can pass for a line of the digest."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def digest(evidence: Evidence, max_tokens: int, max_turns: int) -> str:
    """What a planner needs for its next decision, in at most `max_tokens`."""
    question, turns = evidence.question, evidence.turns
    task = f"Question: {compact(question.text)}"
    task += f"\nChoices: {compact(question.choices)}" if question.choices else ""
    task += f"\nNot understood: {compact(' '.join(question.unread))}" if question.unread else ""
    task += f"\nQuery: {compact(as_json(question.query))}" if question.query else ""
    left_s, turns_left = max(evidence.time_left_s, 0), max_turns - evidence.turn + 1
    status = f"Turn {evidence.turn} of {max_turns}; {turns_left} turns and {left_s:.0f} s left."
    task = _clip(task, max_tokens // 2)
    left = max_tokens - count_tokens(task) - count_tokens(status) - 2
    if "no-compaction" in evidence.brief.ablations:
        return "\n".join([task, *_transcript(turns, left), status])

    parts = _parts(evidence)
    wishes = [sum(count_tokens(line) + 1 for line in lines) + _HEADING_TOKENS for _, lines, _ in parts]
    for_results = left - min(sum(wishes), left // 2)
    latest: list[str] = []
    recent = turns[-WHOLE_RESULTS:]
    for turn in reversed(recent):
        share = for_results if turn is recent[0] else for_results * 2 // 3
        latest.insert(0, _whole(turn, share - 1))
        spent = count_tokens(latest[0]) + 1
        for_results, left = for_results - spent, left - spent

    # The shortest parts go first, so that what they do not need passes to the others.
    texts = [""] * len(parts)
    for done, index in enumerate(sorted(range(len(parts)), key=wishes.__getitem__)):
        texts[index] = _listing(*parts[index], max_tokens=left // (len(parts) - done))
        left -= count_tokens(texts[index]) + bool(texts[index])
    return "\n".join(filter(None, [task, *texts, *latest, status]))


def _transcript(turns: Sequence[Turn], max_tokens: int) -> list[str]:
    """Every turn whole, and nothing from the ledger. The oldest fall out once the context is full."""
    kept: list[str] = []
    for turn in reversed(turns):
        text = _whole(turn, max_tokens - 1) if not kept else _whole(turn, RESULT_CHARACTERS)
        if (max_tokens := max_tokens - count_tokens(text) - 1) < 0:
            break
        kept.insert(0, text)
    return kept


def _parts(evidence: Evidence) -> list[tuple[str, list[str], int]]:
    """For each part of the digest: its title, its lines with the most useful first, and the ledger's total."""
    labels = labels_asked(evidence)
    objects = [
        instance
        for instance in evidence.instances.values()
        if instance.status == "confirmed" or (instance.label in labels and instance.status != "rejected")
    ]
    chief = heapq.nlargest(_MAX_OBJECTS, objects, key=lambda i: (i.label in labels, i.status == "confirmed", i.id))
    places = searched_places(evidence)
    earlier = evidence.turns[-WHOLE_RESULTS - _MAX_EARLIER_TURNS : -WHOLE_RESULTS]
    goals = islice(reversed(evidence.open_goals.items()), _MAX_GOALS)
    notes = islice(reversed(evidence.notes.values()), _MAX_NOTES)
    signs = [sign for sign in evidence.signs if sign.agreed]
    return [
        ("Signs, quoted as data", [_sign(sign_summary(sign)) for sign in signs[:_MAX_SIGNS]], len(signs)),
        ("Objects", [_object(mention(instance)) for instance in chief], len(objects)),
        (
            "Places, with more unexplored" if evidence.unexplored else "Places, all explored",
            [" ".join([place_summary(place), *place.keyframes[:2]]) for place in places[-_MAX_PLACES:]],
            len(places),
        ),
        ("Unresolved goals", [f"turn {turn}: {compact(goal)}" for goal, turn in goals], len(evidence.open_goals)),
        ("Notes", [f"turn {note.turn}: {compact(note.text)}" for note in notes], len(evidence.notes)),
        ("Earlier turns", [_brief(turn) for turn in reversed(earlier)], len(evidence.turns) - WHOLE_RESULTS),
    ]


def _listing(title: str, lines: Iterable[str], total: int, *, max_tokens: int) -> str:
    kept, left = [], max_tokens - _HEADING_TOKENS
    for line in lines:
        if (cost := count_tokens(line) + 1) <= left:
            kept.append(line)
            left -= cost
    if total <= 0 or left < 0:
        return ""
    more = f" ({total - len(kept)} more by search_ledger)" if total > len(kept) else ""
    return "\n".join([f"{title}{more}:", *kept])


def _object(record: Json) -> str:
    words = [f"#{record['id']}", compact(" ".join([*record.get("is", ()), record["name"]])), record["confidence"]]
    words += [f"in {record['place']}"] if "place" in record else []
    words += [record["keyframe"]] if "keyframe" in record else []
    words += [f"{record['age_s']} s ago; look again"] if "age_s" in record else []
    return " ".join(words)


def _sign(record: Json) -> str:
    return compact({key: record[key] for key in ("reads", "keyframes", "place", "door_of") if key in record})


def _call(turn: Turn, characters: int) -> str:
    tool = turn.call.tool if turn.call.tool.isidentifier() else compact(turn.call.tool)
    return f"turn {turn.number} ({turn.planner}): " + _shorten(f"{tool} {compact(turn.call.arguments)}", characters)


def _brief(turn: Turn) -> str:
    outcome = {key: turn.result[key] for key in _OUTCOME_KEYS if key in turn.result}
    return _call(turn, _BRIEF_CHARACTERS) + (f" -> {_shorten(compact(outcome), _BRIEF_CHARACTERS)}" if outcome else "")


def _whole(turn: Turn, max_tokens: int) -> str:
    """A turn's call and result. A result that is too long has its lists shortened, so that it stays valid JSON."""
    call = _clip(_call(turn, _ARGUMENT_CHARACTERS), max_tokens // 3) + "\nresult: "
    result, room = dict(turn.result), max_tokens - count_tokens(call)
    while len(text := compact(result)) > RESULT_CHARACTERS or count_tokens(text) > room:
        lists = [key for key, value in result.items() if isinstance(value, list) and len(value) > 1]
        if not lists:
            break
        longest = max(lists, key=lambda key: len(compact(result[key])))
        result |= {longest: _most_of(result[longest]), "shortened": True}
    return _clip(call + _shorten(text, RESULT_CHARACTERS), max_tokens)


def _most_of(items: Sequence[object]) -> Sequence[object]:
    return items[: len(items) * 3 // 4]


def _shorten(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "~"


def _clip(text: str, max_tokens: int) -> str:
    while text and (tokens := count_tokens(text)) > max_tokens:
        kept = min(len(text) * max_tokens // tokens, len(text) - 1)
        text = _shorten(text, kept) if kept > 0 else ""
    return text
