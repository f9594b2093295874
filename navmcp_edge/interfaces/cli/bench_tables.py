"""A run's summary, and a comparison of runs, in a terminal."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from rich.box import SIMPLE
from rich.table import Table
from rich.text import Text

from navmcp_edge.core.records import Json
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.terminal import output

Columns = Mapping[str, Callable[[Json], str]]
_MAX_LISTED = 20
_UNLIMITED_COLUMNS = 200


def _rate(name: str) -> Callable[[Json], str]:
    return lambda row: "{count} of {of} ({low:.0%}-{high:.0%})".format_map(row[name]) if row[name] else "-"


def _figure(name: str, form: str = "{:.1f}") -> Callable[[Json], str]:
    return lambda row: "-" if row[name] is None else form.format(row[name])


def _score(name: str) -> Callable[[Json], str]:
    form = "{:.1f} ({:.0f}-{:.0f})"
    return lambda row: "-" if row[name] is None else form.format(row[name], row[f"{name}_low"], row[f"{name}_high"])


def _against_first(name: str) -> Callable[[Json], str]:
    def cell(row: Json) -> str:
        paired = row["against_first"] and row["against_first"][name]
        return "+{gained} -{lost}, p={p:.2f}".format_map(paired) if paired else ""

    return cell


_RATES: Columns = {
    "Success": _rate("success"),
    "Accuracy": _rate("accuracy"),
    "Wrong": _rate("wrong_share"),
    "SPL": _score("spl"),
}
_MARKS: Columns = {
    "Judge": _score("judge_score"),
    "Grounded": _score("grounded_score"),
    "E_path": _score("e_path"),
    "d_T": _figure("mean_d_t_m", "{:.1f} m"),
}
_COSTS: Columns = {
    "Collisions": _figure("collisions", "{}"),
    "Steps": _figure("mean_equivalent_steps"),
    "Walk": _figure("median_path_m", "{:.0f} m"),
    "Time": _figure("mean_duration_s", "{:.0f} s"),
}
_LEGEND = (
    "Brackets hold 95% Wilson intervals. Accuracy counts a right guess; success does not. "
    "Wrong counts only results that were `answered`. Steps and time are means; walk and wall time are medians."
)


def show_summary(summary: Json) -> None:
    groups = (summary["by_tier"], summary["by_category"], {"total": summary})
    sections = [list(rows.items()) for rows in groups if list(rows) != ["all"]]
    _print(sections, _RATES)
    if summary["judged"]:
        _print(sections, _MARKS)
    more: Columns = {
        "Held by guard": "{held_s:.0f} of {duration_s:.0f} s".format_map,
        "Uplink": lambda row: f"{row['uplink_bytes'] / 1e6:.1f} MB",
        "Wall": _figure("median_wall_s", "{:.0f} s"),
    }
    _print(sections, {**_COSTS, **more})
    output.print(_LEGEND)
    planners = ", ".join(f"{name} {episodes}" for name, episodes in summary["planners"].items())
    output.print(f"Profile {summary['profile']}. Peak memory {summary['peak_rss_mb']} MB.")
    output.print(f"Episodes by the planner that finished them: {planners}.")
    if summary["failed"] or summary["blind_guesses"]:
        output.print(
            "Episodes that failed, and count against it: {failed}. Blind guesses: {blind_guesses}.".format_map(summary)
        )
    if summary["interventions"] or summary["repeats"]:
        output.print("Interventions: {interventions}. Attempts discarded and repeated: {repeats}.".format_map(summary))
    if summary["judged"]:
        output.print(printable(f"{summary['judged']} answers were marked by {', '.join(summary['judges'])}."))
    if summary["unscored"]:
        output.print(f"{summary['unscored']} answers are in no rate until a judge marks them: see --judge-url.")


def show_seeds(spread: Json) -> None:
    _print([[(f"seed {run['seed']}", run) for run in spread["runs"]]], {**_RATES, **_COSTS})
    measures = [(name, figures) for name, figures in spread["measures"].items() if figures]
    _print([measures], {name: _figure(name.lower(), "{:.3f}") for name in ("Mean", "SD", "Min", "Max")})
    output.print(f"{_LEGEND} SD is the sample standard deviation over the seeds.")


def show_comparison(comparison: Json) -> None:
    runs = comparison["runs"]
    rows = [[(run["label"], run) for run in runs]]
    columns: Columns = {
        "Success": _rate("success"),
        "Accuracy": _rate("accuracy"),
        "Paper's accuracy\n(a different test)": _figure("paper_accuracy", "{:.1%}"),
    }
    output.print(f"Over the {comparison['episodes']} episodes that every run has finished:")
    _print(rows, columns)
    _print(rows, {"Wrong": _rate("wrong_share"), "SPL": _score("spl"), "Failed": _figure("failed", "{}"), **_COSTS})
    if any(run["judged"] for run in runs):
        _print(rows, _MARKS)
    if len(runs) > 1:
        _print(
            [rows[0][1:]],
            {f"{name.title()} against the first": _against_first(name) for name in ("success", "accuracy")},
        )
        output.print("Episodes gained and lost, and McNemar's exact p. Above 0.05, no difference has been shown.")
    output.print(f"{_LEGEND}\n{comparison['paper']}")
    for run in (run for run in runs if run["left_out"]):
        output.print(printable(f"Left out of {run['label']}: {run['left_out']} that another run has not finished."))
    if comparison["other_models"]:
        output.print(printable(f"These runs differ in their models too: {', '.join(comparison['other_models'])}."))


def listed(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - _MAX_LISTED} more" if len(ids) > _MAX_LISTED else ""
    return printable(", ".join(ids[:_MAX_LISTED]) + more)


def _print(sections: Sequence[Sequence[tuple[str, Json]]], columns: Columns) -> None:
    table = Table("", *columns, box=SIMPLE, pad_edge=False)
    for rows in sections:
        for name, row in rows:
            table.add_row(Text(printable(name)), *(cell(row) for cell in columns.values()))
        table.add_section()
    # Squeezed into a narrow terminal, or the 80 columns assumed of a file, figures would be cut short.
    table.width = output.measure(table, options=output.options.update_width(_UNLIMITED_COLUMNS)).maximum
    output.print(table)
