"""Answers a question about the past from the ledger, with no robot and no model."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from datetime import datetime, timedelta

from navmcp_edge.agent.descriptions import labels_for
from navmcp_edge.core.patrol import Change, ChangesSince, LastSeen
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import Answer, Citation
from navmcp_edge.core.result import Brief, Outcome, Result
from navmcp_edge.core.settings import Settings
from navmcp_edge.ledger.memory import PastPatrol, last_sighting, past_patrols
from navmcp_edge.ledger.store import SqliteLedger
from navmcp_edge.runtime.sites.folder import SiteFolder

NAME = "memory"
_MAX_PATROLS = 200
_MAX_SAID, _MAX_CITED = 12, 8


def recollect(settings: Settings, question: Question) -> Result:
    """It blocks on the disk, and may run beside a mission. The answer goes into the ledger like any other."""
    robot = settings.hardware.robot or "sim" if settings.real_robot else "habitat" if settings.habitat.socket else "sim"
    brief, changes = Brief(question, 0.0, robot, "none", settings.robot.name), None
    with closing(SqliteLedger(settings.storage.state_dir)) as ledger:
        patrols = past_patrols(settings.storage.state_dir, settings.site.name, _MAX_PATROLS)
        if isinstance(question.task, LastSeen):
            answer = _last_seen(settings, question.task, robot, patrols)
        else:
            assert isinstance(question.task, ChangesSince)
            answer, changes = _changed(question.task, patrols, datetime.now().astimezone())
        ending: tuple[Outcome, str] = (
            ("answered", "evidence_found") if answer.supported else ("unknown", "insufficient_evidence")
        )
        result = Result(
            ledger.open_mission(brief), brief, *ending, answer, (), NAME, 0, 0.0, 0.0, 0.0, 0, changes=changes
        )
        ledger.close_mission(result)
    return result


def _last_seen(settings: Settings, wanted: LastSeen, robot: str, patrols: Sequence[PastPatrol]) -> Answer:
    state_dir, name = settings.storage.state_dir, settings.site.name
    site, labels = SiteFolder(state_dir).load(name) if name else None, labels_for(wanted.name, {})
    seen = last_sighting(state_dir, labels, wanted.room, robot, site.contents.epoch if site else name)
    if seen is None:
        where = f" in the {wanted.room}" if wanted.room else ""
        return _unknown(f"I have no record of seeing any {wanted.name}{where}. Ask where it is, and I will look")
    label, place, cited = seen
    text = (
        f"I last saw the {label} {f'in the {place}' if place else 'in a room that I could not name'}, {_when(cited)}."
    )
    for change in (change for patrol in patrols for change in patrol.changes):
        since = change.after.taken_at and cited.taken_at and change.after.taken_at > cited.taken_at
        if since and (change.kind, change.label) == ("removed", label) and place in (None, change.place):
            return Answer(
                f"{text} A patrol found one gone from there {_when(change.after)}.",
                None,
                (cited, change.after),
                True,
                "measured",
            )
    return Answer(text, None, (cited,), True, "measured")


def _changed(asked: ChangesSince, patrols: Sequence[PastPatrol], now: datetime) -> tuple[Answer, tuple[Change, ...]]:
    since = _start(asked, now)
    compared = [
        one for one in (patrols if since else patrols[:1]) if not one.first and (not since or one.started_at >= since)
    ]
    if not compared:
        return _unknown("no patrol in that time had an earlier one to compare with. Send me on a patrol"), ()
    latest, where = compared[0], f" in the {asked.room}" if asked.room else ""
    found = (change for patrol in reversed(compared) for change in patrol.changes)
    changes = tuple(change for change in found if asked.room in (None, change.place, change.moved_from))
    as_of = f"My last patrol began on {latest.started_at.astimezone():%Y-%m-%d at %H:%M}"
    missed = f", and did not get into: {', '.join(latest.not_entered)}" if latest.not_entered else ""
    if changes:
        said = "; ".join(
            f"{one.in_words()} (pictured {_when(one.before)} and {_when(one.after)})" for one in changes[-_MAX_SAID:]
        )
        cited = tuple(picture for change in changes[-_MAX_CITED // 2 :] for picture in (change.before, change.after))
        return Answer(
            f"{len(changes)} change{'s' * (len(changes) > 1)}{where}: {said}. {as_of}{missed}.",
            None,
            cited,
            True,
            "measured",
        ), changes
    if asked.room and asked.room not in latest.entered:
        return _unknown(f"my last patrol went over no room that I know as the {asked.room}"), ()
    return Answer(f"My patrols found no change{where}. {as_of}{missed}.", None, latest.citations, True, "measured"), ()


def _start(asked: ChangesSince, now: datetime) -> datetime | None:
    if asked.hours_back is not None:
        return now - timedelta(hours=asked.hours_back)
    days = asked.days_back if asked.weekday is None else (now.weekday() - asked.weekday - 1) % 7 + 1
    return None if days is None else now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days)


def _when(cited: Citation) -> str:
    return f"on {cited.taken_at.astimezone():%Y-%m-%d at %H:%M}" if cited.taken_at else "at some time"


def _unknown(why: str) -> Answer:
    return Answer(f"I don't know: {why}.", None, (), False)
