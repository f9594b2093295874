"""The same episodes under several seeds."""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence

from navmcp_edge.bench.scoring import RATES
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json

MAX_SEEDS = 100
_AMOUNTS = ("spl", "judge_score", "grounded_score", "e_path", "mean_d_t_m", "mean_equivalent_steps", "mean_path_m")


def read_seeds(text: str) -> list[int]:
    words = re.split(r"[\s,;]+", text.strip(" ,;"))
    if not all(re.fullmatch(r"[0-9]{1,9}", word) for word in words) or len(words) > MAX_SEEDS:
        raise BadInput(f"--seeds takes up to {MAX_SEEDS} whole numbers, such as 0,1,2; got {text[:60]!r}.")
    return list(dict.fromkeys(map(int, words)))


def over_seeds(summaries: Sequence[Json]) -> Json:
    """Each measure's mean and sample standard deviation. One that a run lacks is null."""
    columns = {name: [summary[name] and summary[name]["rate"] for summary in summaries] for name in RATES}
    columns |= {name: [summary[name] for summary in summaries] for name in _AMOUNTS}
    return {
        "seeds": [summary["seed"] for summary in summaries],
        "measures": {name: None if None in values else _spread(values) for name, values in columns.items()},
        "runs": list(summaries),
    }


def _spread(values: Sequence[float]) -> Json:
    deviation = round(statistics.stdev(values), 4) if len(values) > 1 else None
    return {"mean": round(statistics.fmean(values), 4), "sd": deviation, "min": min(values), "max": max(values)}
