"""A schedule in words, such as "weekdays at 19:00", as cron's five fields."""

from __future__ import annotations

import re
from datetime import datetime

from cronsim import CronSim, CronSimError

from navmcp_edge.agent.language.tasks import WEEKDAYS
from navmcp_edge.core.errors import BadInput

_FORM = 'Write an order such as "weekdays at 19:00: is the window open?" or "every 2 hours: patrol".'
_DAYS = {"daily": "*", "day": "*", "night": "*", "weekday": "1-5", "weekend": "6,0"}
_DAYS |= {name[:length]: str((index + 1) % 7) for index, name in enumerate(WEEKDAYS) for length in (3, 9)}
_FILLERS = frozenset({"every", "each", "on", "and"})
_TIME = re.compile(r"(\d{1,2})(?:[:.](\d\d))? ?(am|pm)?")


def split_order(text: str) -> tuple[str, str]:
    """Its schedule and its question."""
    when, *question = re.split(r":(?!\d\d)", text, maxsplit=1)
    if not (when.strip() and question and question[0].strip()):
        raise BadInput(f"An order is a schedule, a colon and a question. {_FORM}")
    return " ".join(when.split()), question[0].strip()


def as_cron(when: str) -> str:
    """Five fields of cron are taken as they are."""
    said = " ".join(when.casefold().split())
    if every := re.fullmatch(r"hourly|every (?:(\d{1,2}) )?(hour|minute)s?", said):
        step = int(every[1] or 1)
        if not step or (60 if every[2] == "minute" else 24) % step:
            raise BadInput(f'"{when[:80]}" does not divide an hour or a day evenly. Give the times instead.')
        cron = f"*/{step} * * * *" if every[2] == "minute" else f"0 */{step} * * *"
    else:
        cron = _at_times(said) or said
    try:
        if len(cron.split()) != 5:
            raise CronSimError
        next(CronSim(cron, datetime(2000, 1, 1)))
    except (CronSimError, StopIteration):
        raise BadInput(f'The schedule "{when[:80]}" is not understood. {_FORM}') from None
    return cron


def next_due(cron: str, after: datetime) -> datetime:
    """Both are in local time, with no zone, so 19:00 stays 19:00 when the clocks change."""
    due: datetime = next(CronSim(cron, after))
    return due


def _at_times(said: str) -> str | None:
    days, _, times = said.rpartition("at ")
    names = [word.removesuffix("s") for word in re.findall(r"[^\s,]+", days) if word not in _FILLERS] or ["day"]
    found = [_TIME.fullmatch(each.strip()) for each in re.split(r",| and ", times.replace("noon", "12:00"))]
    clock = [(_hour(int(one[1]), one[3]), int(one[2] or 0)) for one in found if one]
    if len(clock) < len(found) or not set(names) <= _DAYS.keys():
        return None
    if len({minute for _, minute in clock}) > 1:
        raise BadInput("The times of one order must have the same minutes. Give each an order of its own.")
    return f"{clock[0][1]} {','.join(str(hour) for hour, _ in clock)} * * {','.join(_DAYS[name] for name in names)}"


def _hour(hour: int, half: str | None) -> int:
    return hour % 12 + 12 * (half == "pm") if half and hour <= 12 else hour
