"""`--protocol paper`: a public benchmark as its authors' code runs it, within the NavMCP paper's limits."""

from __future__ import annotations

import random
from dataclasses import dataclass

from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.published import with_profile
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.settings import MAX_TIME_LIMIT_S, Settings
from navmcp_edge.core.settings.profiles import shipped_robot

_PADDING = "(Do not choose this option)"
_PAPER: dict[str, dict[str, float]] = {
    "mission": {"max_turns": 50, "max_call_steps": 64, "time_limit_s": MAX_TIME_LIMIT_S},
    "planner": {"context_tokens": 60_000},
    "sim": {"drift": 0.0},
}
_ALWAYS = (
    "The agent walks under the guard, where the benchmark's moves it from point to point.",
    "It keeps to the floor that it starts on.",
    "It has one camera, where the paper's has four. A step of a call is one second.",
    "The planner and the executor are those of this run, not a 397B model and Qwen-RobotNav-8B.",
)


@dataclass(frozen=True)
class _Benchmark:
    profile: str
    differences: tuple[str, ...] = ()


_BENCHMARKS = {
    "hm-eqa": _Benchmark("habitat-hm-eqa-paper"),
    "mt-hm3d": _Benchmark("habitat-mt-hm3d"),
    "express-bench": _Benchmark(
        "habitat-express", ("The judge, its prompt and the prompt for a blind guess are not the benchmark's.",)
    ),
}


def as_in_paper(settings: Settings, episode: Episode) -> tuple[Settings, list[str]]:
    """The settings for its benchmark, and what still differs. A setting that the user gave stays, and is listed."""
    if not episode.profile:
        raise BadInput("--protocol paper is for HM-EQA, MT-HM3D and EXPRESS-Bench. Leave it out for other episodes.")
    benchmark = _BENCHMARKS[episode.tier]
    differences = [*_ALWAYS, *benchmark.differences]
    for section, values in _PAPER.items():
        given = getattr(settings, section).model_dump(exclude_unset=True)
        differences += [
            f"{section}.{name} is {given[name]}, not {value}."
            for name, value in values.items()
            if given.get(name, value) != value
        ]
        if section != "planner" or settings.planner.kind == "remote":  # A local model's context takes memory.
            settings = settings.changed(**{section: {name: given.get(name, value) for name, value in values.items()}})
    settings = with_profile(settings, benchmark.profile)
    if settings.robot != shipped_robot(benchmark.profile):
        differences.append(f"The robot's settings are not those of {benchmark.profile}.")
    return settings, differences


def blind_choice(episode: Episode, seed: int) -> str:
    """A seeded random choice for an episode that ended without one, since the benchmarks require a choice."""
    offered = episode.question.choices
    return random.Random(f"{seed} {episode.id}").choice([one for one in offered if one != _PADDING] or offered)
