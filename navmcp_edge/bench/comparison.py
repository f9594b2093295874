"""Several runs side by side, over the episodes that they all have."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from scipy.stats import binomtest

from navmcp_edge.bench.folder import ABOUT, SETTINGS, RunFolder
from navmcp_edge.bench.provenance import LOCATIONS, flattened
from navmcp_edge.bench.scoring import totals
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json

FULL = "full system"
PAPER_ACCURACY = {
    FULL: 0.740,
    "streamvln": 0.693,
    "frontier": 0.653,
    "random": 0.609,
    "episodic": 0.591,
    "final-view-only": 0.681,
    "no-cross-call-state": 0.694,
    "no-journey-analysis": 0.696,
    "sparse-keyframes": 0.712,
    "one-mode": 0.720,
    "reactive": 0.620,
    "single-round": 0.584,
    "first-view-only": 0.382,
}
"""Lei et al., 2026 (arXiv 2608.30396), on HM-EQA. It gives five of them as losses from its full system's 74.0%."""
PAPER_NOTE = (
    "The paper's figures are from a different test: HM-EQA's 500 questions in Habitat, with a 397B planner and "
    "Qwen-RobotNav-8B. Compare the order of the rows, not their values."
)
_SWITCHES = ("mission.executor", "mission.ablations")
_MAX_LABELLED = 3


def compare(paths: Sequence[Path]) -> Json:
    """Each run is also tested against the first, episode by episode."""
    folders = [RunFolder.existing(path) for path in paths]
    found = [folder.records() for folder in folders]
    for path, records in zip(paths, found, strict=True):
        if not records:
            raise BadInput(f"{path} has no finished episode yet.")
    common = [
        name
        for name, record in found[0].items()
        if all(records.get(name, {}).get("fingerprint") == record["fingerprint"] for records in found)
    ]
    if not common:
        raise BadInput("These runs have no finished episode in common. Run the same episodes in each.")
    settings = [flattened(folder.read(SETTINGS)) for folder in folders]
    labels, runs = _labels(folders, settings), []
    baseline = [found[0][name] for name in common]
    for index, (folder, records) in enumerate(zip(folders, found, strict=True)):
        own = [records[name] for name in common]
        paired = {name: _paired(baseline, own, key) for name, key in (("accuracy", "correct"), ("success", "success"))}
        runs.append(
            {"label": labels[index], "folder": str(folder.path), "left_out": len(records) - len(common)}
            | totals(own)
            | {"against_first": paired if index else None}
            | {"paper_accuracy": PAPER_ACCURACY.get(_variant(settings[index]))}
        )
    hashes = [models for folder in folders if (models := folder.read(ABOUT).get("models"))]
    other_models = sorted(
        {name for one in hashes for two in hashes for name in one if two.get(name, one[name]) != one[name]}
    )
    return {"episodes": len(common), "ids": common, "runs": runs, "other_models": other_models, "paper": PAPER_NOTE}


def _variant(settings: Json) -> str:
    executor = settings["mission.executor"]
    switches = [*([] if executor == "semantic" else [executor]), *settings["mission.ablations"]]
    return " + ".join(switches) or FULL


def _labels(folders: Sequence[RunFolder], settings: Sequence[Json]) -> list[str]:
    """A label for each run: its switches, its settings that differ from the first run's, and if need be its folder."""
    labels = []
    for own in settings:
        others = [name for name in own if own[name] != settings[0].get(name) and name not in (*_SWITCHES, *LOCATIONS)]
        if "robot.name" in others:  # The name stands for the whole profile.
            others = [name for name in others if name == "robot.name" or not name.startswith("robot.")]
        more = ["..."] if len(others) > _MAX_LABELLED else []
        labels.append(", ".join([_variant(own), *(f"{name}={own[name]}" for name in others[:_MAX_LABELLED]), *more]))
    return [
        f"{label} ({folder.path.name})" if labels.count(label) > 1 else label
        for label, folder in zip(labels, folders, strict=True)
    ]


def _paired(baseline: Sequence[Json], records: Sequence[Json], key: str) -> Json | None:
    """McNemar's exact test: only the episodes on which two runs differ say which is the better."""
    pairs = [
        (one[key], two[key]) for one, two in zip(baseline, records, strict=True) if None not in (one[key], two[key])
    ]
    if not pairs:
        return None
    gained, lost = pairs.count((False, True)), pairs.count((True, False))
    p = float(binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
    return {"gained": gained, "lost": lost, "p": round(p, 4)}
