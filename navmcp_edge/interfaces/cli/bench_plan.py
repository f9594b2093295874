"""`navmcp bench run --dry-run` and `--preflight`: what would run, and what would stop it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from navmcp_edge.bench.episode import Episode
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.terminal import errors

_SHOWN = 3
_GET_HM3D = """The scenes are HM3D's. To get them:
  1. Accept its licence at https://matterport.com/habitat-matterport-3d-research-dataset, and make an API token.
  2. In Habitat's environment: python -m habitat_sim.utils.datasets_download --username TOKEN_ID \\
       --password TOKEN_SECRET --uids hm3d_train_v0.2 hm3d_val_v0.2 --data-path hm3d
  3. Give --scenes hm3d."""


def missing_scenes(episodes: Sequence[Episode]) -> list[str]:
    return sorted({str(episode.scene) for episode in episodes if episode.scene and not episode.scene.is_file()})


def show_plan(episodes: Sequence[Episode], more: Json, *, as_json: bool) -> None:
    missing = missing_scenes(episodes)
    if as_json:
        print(json.dumps({"episodes": len(episodes), "missing_scenes": missing} | more))
    else:
        kinds = ", ".join(f"{count} {name}" for name, count in Counter(one.category for one in episodes).items())
        lines = [*_some([f"{one.id}  {one.question.text}" for one in episodes]), *_some(missing, "missing: ")]
        print("\n".join(map(printable, [*lines, f"By category: {kinds[:400]}."])))
    errors.print(f"Episodes: {len(episodes)}. Missing scenes: {len(missing)}.")
    if missing and episodes[0].profile:
        errors.print(_GET_HM3D)


def problems(settings: Settings, episodes: Sequence[Episode]) -> list[str]:
    """Moves nothing and downloads nothing. It asks a model planner and a judge one made-up question each."""
    missing = missing_scenes(episodes)
    found = [f"scenes: {len(missing)} missing, such as {missing[0]}."] if missing else []
    for name, check in _checks(settings, episodes):
        try:
            check()
        except NavmcpError as error:
            found.append(f"{name}: {error}")
    return found


def _checks(settings: Settings, episodes: Sequence[Episode]) -> Iterator[tuple[str, Callable[[], object]]]:
    from navmcp_edge.bench.judge import Judge
    from navmcp_edge.models.store import check, chosen_model

    if episodes[0].profile or settings.habitat.socket or settings.habitat.python:
        yield "shim", partial(_greet_shim, settings)
    for kind in ("detector", "summarizer", "classifier"):
        if not (path := chosen_model(settings.models, kind)).is_file():
            yield kind, partial(check, path, kind)
    yield "executor", partial(_reach_executor, settings)
    if settings.planner.kind != "rules":
        yield "planner", partial(_try_planner, settings)
    if settings.judge.url:
        yield "judge", lambda: Judge(settings.judge).guess("What colour is the wall?")


def _greet_shim(settings: Settings) -> None:
    from navmcp_edge.assembly.simulators import with_own_shim
    from navmcp_edge.sim.habitat.link import ShimLink

    with with_own_shim(settings) as ready:
        if not ready.habitat.socket:
            raise NavmcpError("none is named. Give --habitat-python PYTHON, or --habitat SOCKET.")
        ShimLink(ready.habitat).close()


def _reach_executor(settings: Settings) -> None:
    from navmcp_edge.assembly.policies import open_policy

    with open_policy(settings) as policy:
        if policy:
            policy.reset()


def _try_planner(settings: Settings) -> None:
    from navmcp_edge.interfaces.doctor.planner import try_planner

    if (finding := try_planner(settings)).status == "failed":
        raise NavmcpError(finding.detail)


def _some(lines: Sequence[str], lead: str = "") -> list[str]:
    more = [f"and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    return [lead + line for line in (*lines[:_SHOWN], *more)]
