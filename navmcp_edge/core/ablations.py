"""Parts of the protocol that can be switched off, to measure what each is worth. None touches the guard."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

Ablation = Literal[
    "episodic",
    "final-view-only",
    "no-cross-call-state",
    "no-journey-analysis",
    "sparse-keyframes",
    "one-mode",
    "first-view-only",
    "single-round",
    "reactive",
    "no-compaction",
    "no-zoom",
    "no-instance-merging",
    "no-gate",
]

_EPISODIC: tuple[Ablation, ...] = ("final-view-only", "no-cross-call-state", "no-journey-analysis")


def in_effect(chosen: Iterable[Ablation]) -> frozenset[Ablation]:
    """Those chosen, with the ones that they imply."""
    names = frozenset(chosen)
    return names.union(_EPISODIC) if "episodic" in names else names
