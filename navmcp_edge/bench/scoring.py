"""Scores episodes against their ground truth, and sums up a run."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence

from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.intervals import mean, rate, score_out_of_100
from navmcp_edge.bench.matching import says
from navmcp_edge.core.records import Json

STEP_M = 3.0
"""The furthest that Explore-EQA moves in one step, and so what the NavMCP paper counts a walk in."""
STEPS_PER_ROOT_M2 = 3
TOP_MARK, RIGHT_FROM_MARK = 5, 4
"""The judge's scale is EXPRESS-Bench's. Where a mark starts to count as right is our own choice."""
RATES = ("accuracy", "success", "wrong_share", "collided")
STEPS = ("equivalent_steps", "normalised_steps", "normalised_steps_by_bounds")


def score(episode: Episode, record: Json, time_limit_s: float) -> Json:
    """Success is a right answer that the gate accepted, in time, with nothing touched and nobody helping.

    `record` has the result, and any verdict of an operator or a judge. Where one is needed and absent, both are None.
    """
    result, correct = record["result"], _is_correct(episode, record)
    clean = result["status"] == "answered" and result["duration_s"] <= time_limit_s
    return {
        "id": episode.id,
        "tier": episode.tier,
        "category": episode.category,
        "question": episode.question.text,
        "expected": episode.answer,
        "free_form": not episode.question.choices,
        "shortest_m": episode.shortest_m,
        "correct": correct,
        "success": correct and clean and not collisions(record) and not interventions(record),
    }


def _is_correct(episode: Episode, record: Json) -> bool | None:
    result = record["result"]
    if operator := record.get("operator"):
        return bool(operator["right"])
    if episode.answer is None:
        return None
    if episode.needs_judge:
        return bool(record["judge"]["accuracy"] >= RIGHT_FROM_MARK) if record.get("judge") else None
    if episode.question.choices:
        chosen = result["choice"] or record.get("blind_choice", "")
        return bool(chosen.strip().casefold() == episode.answer.strip().casefold())
    return result["status"] == "answered" and says(result["answer"], episode.answer, episode.question)


def collisions(record: Json) -> int:
    return int((record.get("operator") or record["result"].get("sim") or {}).get("collisions", 0))


def interventions(record: Json) -> int:
    return int(record.get("operator", {}).get("interventions", 0))


def equivalent_steps(calls_m: Sequence[float]) -> int:
    return sum(max(1, math.ceil(length_m / STEP_M)) for length_m in calls_m)


def step_budget(area_m2: float | None) -> int:
    return math.floor(STEPS_PER_ROOT_M2 * math.sqrt(area_m2 or 0))


def steps(calls_m: Sequence[float], sim: Json) -> Json:
    """The paper's equivalent steps, from how far each of the planner's calls walked.

    The paper divides them by a budget from the navigable area; Explore-EQA takes the navmesh's bounding box.
    """
    equivalent, budgets = equivalent_steps(calls_m), (step_budget(sim.get(key)) for key in ("area_m2", "bounds_m2"))
    shares = (round(equivalent / budget, 4) if budget else None for budget in budgets)
    return dict(zip(STEPS, (equivalent, *shares), strict=True))


def summarise(records: Sequence[Json]) -> Json:
    groups = {
        key: {name: totals([r for r in records if r[key] == name]) for name in dict.fromkeys(r[key] for r in records)}
        for key in ("tier", "category")
    }
    peak_mb = max(record["peak_rss_mb"] for record in records)
    planners = dict(Counter(record["result"]["planner"] for record in records))
    overall = totals(records) | {"peak_rss_mb": peak_mb, "judges": judges(records), "planners": planners}
    return overall | {"by_tier": groups["tier"], "by_category": groups["category"]}


def judges(records: Iterable[Json]) -> list[str]:
    return sorted({record["judge"]["model"] for record in records if record.get("judge")})


def totals(records: Sequence[Json]) -> Json:
    results = [record["result"] for record in records]
    scored = [record for record in records if record["correct"] is not None]
    wrong = [not record["correct"] for record in scored if record["result"]["status"] == "answered"]
    return {
        "episodes": len(records),
        "successes": sum(record["success"] for record in scored) if scored else None,
        "on_the_planners_word": sum(result.get("basis") == "planner" for result in results),
        "answered": sum(result["status"] == "answered" for result in results),
        "wrong_while_answered": sum(wrong) if scored else None,
        "unscored": len(records) - len(scored),
        "accuracy": rate(record["correct"] for record in scored),
        "success": rate(record["success"] for record in scored),
        "wrong_share": rate(wrong),
        "collided": rate(collisions(record) > 0 for record in records),
        "failed": sum(result["status"] == "failed" for result in results),
        "blind_guesses": sum("blind_choice" in record or "blind_answer" in record for record in records),
        **score_out_of_100("spl", [r["success"] * _directness(r) for r in scored if r["shortest_m"] is not None]),
        **_marks(records),
        "collisions": sum(map(collisions, records)),
        "interventions": sum(map(interventions, records)),
        "repeats": sum(len(record.get("discarded", ())) for record in records),
        "held_s": round(sum(result["held_s"] for result in results), 1),
        "duration_s": round(sum(result["duration_s"] for result in results), 1),
        "uplink_bytes": sum(result["uplink_bytes"] for result in results),
        **_means(records),
        "median_path_m": round(statistics.median(result["path_m"] for result in results), 1),
        "median_wall_s": round(statistics.median(record["wall_s"] for record in records), 1),
    }


def _means(records: Sequence[Json]) -> Json:
    columns = {name: [record.get(name) for record in records] for name in (*STEPS, "d_t_m")}
    columns |= {
        name: [record["result"][name] for record in records] for name in ("path_m", "duration_s", "uplink_bytes")
    }
    return {key: value for name, values in columns.items() for key, value in mean(f"mean_{name}", values).items()}


def _marks(records: Sequence[Json]) -> Json:
    """EXPRESS-Bench's measures, out of 100, over the episodes that have what each needs."""
    judged = [record for record in records if record.get("judge")]
    grounded = [record for record in judged if record["judge"]["grounding"] is not None]
    # If the judge saw no pictures, only uncited answers have a grounding, all 0. Report no figure then.
    grounded = grounded if len(grounded) == len(judged) else []
    walked = [record for record in grounded if record["shortest_m"] is not None]
    return {
        "judged": len(judged),
        **score_out_of_100("judge_score", [_merit(record) for record in judged]),
        **score_out_of_100("grounded_score", [_merit(record) * record["judge"]["grounding"] for record in grounded]),
        **score_out_of_100("e_path", [_merit(r) * r["judge"]["grounding"] * _directness(r) for r in walked]),
    }


def _merit(record: Json) -> float:
    return float(record["judge"]["accuracy"] / TOP_MARK)


def _directness(record: Json) -> float:
    shortest_m, path_m = record["shortest_m"], record["result"]["path_m"]
    return float(shortest_m / path_m) if path_m > shortest_m else 1.0
