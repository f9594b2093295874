"""A run as CSV, in which text stays text when a spreadsheet opens it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence

from navmcp_edge.bench.scoring import RATES, STEPS, collisions, interventions
from navmcp_edge.core.records import Json
from navmcp_edge.core.text import printable

_RESULT_KEYS = ("answer", "choice", "status", "reason", "path_m", "duration_s", "turns", "uplink_bytes", "mission")
_RATE_KEYS = ("count", "of", "rate", "low", "high")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
"""Where a formula could begin: in some countries a spreadsheet starts a new cell at each semicolon."""
_VALUE = re.compile(rf"\s*(?:true|false|#\S+|(?=.*\d)(?:[\d\s.,:/%$\u20ac\u00a3()+\-et]|[ap]m|{_MONTH})+)\s*", re.I)
"""What a spreadsheet would take for a number, a date or the like: the codes 0042, 7E4 and MAR-12, say."""
_SHOWN_AS_TYPED = re.compile(r"0|[1-9]\d{0,10}|\d{8}-\d{6}-[\da-f]{6}")
"""What a spreadsheet leaves as it is: a short whole number, or a mission's id."""


def results_sheet(records: Sequence[Json]) -> bytes:
    return _sheet([_result_row(record) for record in records])


def summary_sheet(summary: Json) -> bytes:
    groups = {"tier": summary["by_tier"], "category": summary["by_category"], "total": {"total": summary}}
    columns = [name for name in next(iter(summary["by_tier"].values())) if name not in RATES]
    return _sheet(
        [
            {"group": group, "name": name}
            | {f"{measure}_{key}": (totals[measure] or {}).get(key) for measure in RATES for key in _RATE_KEYS}
            | {column: totals[column] for column in columns}
            for group, rows in groups.items()
            for name, totals in rows.items()
        ]
    )


def _result_row(record: Json) -> Json:
    judge = record.get("judge", {})
    return {
        **{key: record.get(key) for key in ("id", "tier", "category", "question", "expected", "correct", "success")},
        **{key: record["result"][key] for key in _RESULT_KEYS},
        **{key: record.get(key) for key in STEPS},
        "collisions": collisions(record),
        "interventions": interventions(record),
        "repeats": len(record.get("discarded", ())),
        "judge_accuracy": judge.get("accuracy"),
        "judge_grounding": judge.get("grounding"),
        "note": record.get("operator", {}).get("note"),
        "d_t_m": record.get("d_t_m"),
        "blind_guess": record.get("blind_choice") or record.get("blind_answer"),
    }


def _sheet(rows: Sequence[Json]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)])
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel takes it for the local code page.


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    text = _FORMULA.sub("'", printable(value))
    return f"'{text}" if _VALUE.fullmatch(text) and not _SHOWN_AS_TYPED.fullmatch(text) else text
