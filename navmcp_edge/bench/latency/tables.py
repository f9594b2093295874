"""A latency report as Markdown, to be read in a terminal or pasted into a page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from navmcp_edge.core.records import Json

LATE_TIMES, WORST_GAP_MS, AUC_SLACK = 2, 35, 0.02
_PEERS = {
    "detector": ("Detector, a frame", "transformers' OWL-ViT", 5),
    "classifier": ("Classifier, a picture", "transformers' SigLIP 2", 2),
    "summarizer": ("Summarizer, a keyframe and 8 questions", "llama-cpp-python's chat handler", 13),
    "llama_server": ("Summarizer, the same", "llama-server with its prompt cache", None),
    "robotnav": ("RobotNav, a step with 16 frames", "transformers, recomputed each step", 3.5),
}
"""For each contest: the stage, the peer, and the speed-up aimed at."""

Row = Sequence[str]


def render(report: Json) -> str:
    board, engines = report["board"], ", ".join(f"{name} on {engine}" for name, engine in report["engines"].items())
    lines = [
        f"{board['model']}, {board['cores']} cores, power mode {board['power_mode'] or 'not reported'}; "
        f"load average {board['load_before']} before the run.",
        f"Engines: {engines}; {report['threads']} threads. Peak memory {report['peak_rss_mb']} MB.",
        *report["engine_notes"],
        *(
            ()
            if report["control"]["real_time"]
            else ("Control was not allowed a real-time priority: see docs/latency.md.",)
        ),
        *(
            f"Power on {rail}: {w['idle_w']} W idle; under load {w['mean_w']} W, and {w['peak_w']} W at most."
            for rail, w in report["power"].items()
        ),
        *(() if report["power"] else ("The board reports no power.",)),
    ]
    ranks = ("p50", "p99", "worst")
    stages = _table(("Stage, ms", "Runs", *ranks, *(f"Unloaded {rank}" for rank in ranks)), list(_stages(report)))
    targets = _table(("Stage", "Peer", "Ours", "The peer's", "Ratio", "Target"), [*_control(report), *_peers(report)])
    return "\n\n".join(("\n".join(lines), stages, targets))


def _stages(report: Json) -> Iterator[Row]:
    for name, loaded in report["stages"].items():
        figures = (
            each[f"{rank}_ms"] for each in (loaded, report["unloaded"][name]) for rank in ("p50", "p99", "worst")
        )
        yield name.replace("_", " "), str(loaded["count"]), *map(milliseconds, figures)


def _control(report: Json) -> Iterator[Row]:
    control = report["control"]
    late_ms, idle_ms, gap_ms = control["late_p99_ms"], control["idle_late_p99_ms"], control["worst_gap_ms"]
    ratio = late_ms / idle_ms if late_ms is not None and idle_ms else None
    yield (
        f"Control tick, p99 lateness over {report['seconds']:g} s",
        "an idle asyncio ticker",
        f"{milliseconds(late_ms)} ms",
        f"{milliseconds(idle_ms)} ms",
        "-" if ratio is None else f"{ratio:.2f} x as late",
        _verdict(f"within {LATE_TIMES} x", ratio is not None and ratio <= LATE_TIMES),
    )
    within = _verdict(f"at most {WORST_GAP_MS} ms", gap_ms is not None and gap_ms <= WORST_GAP_MS)
    yield "Control tick, worst gap", "", f"{milliseconds(gap_ms)} ms", "", "", within


def _peers(report: Json) -> Iterator[Row]:
    for name, timing in report.get("peers", {}).items():
        stage, peer, target = _PEERS[name]
        if "skipped" in timing:
            yield stage, peer, "", f"not run: {timing['skipped']}", "", ""
            continue
        *seconds, ratio = _race(timing)
        as_good = True
        if "answers" in timing:
            as_good = timing["ours_right"] >= timing["peer_right"]
            ratio += f", {timing['ours_right']} of {len(timing['answers'])} right against {timing['peer_right']}"
        if "our_auc" in timing:
            as_good = timing["our_auc"] >= timing["peer_auc"] - AUC_SLACK
            ratio += f", AUC {timing['our_auc']:.3f} against {timing['peer_auc']:.3f}"
        met = bool(target and as_good and timing["peer_s"] >= target * timing["ours_s"])
        yield stage, peer, *seconds, ratio, _verdict(f"{target} x", met) if target else ""
        if "one_label" in timing:
            yield f"The same with 1 label, not {timing['labels']}", peer, *_race(timing["one_label"]), ""


def _race(timing: Json) -> Row:
    ours_s, peer_s = timing["ours_s"], timing["peer_s"]
    return f"{ours_s:.3g} s", f"{peer_s:.3g} s", f"{peer_s / ours_s:.2f} x as fast"


def _verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'missed'}"


def milliseconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def _table(heading: Row, rows: Sequence[Row]) -> str:
    cells = [[cell.replace("|", "/") for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)
