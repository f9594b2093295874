"""Episode files for the small flat, and records made up without running anything."""

import csv
import json

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.bench.episode import Episode
from navmcp_edge.bench.runner import Run
from navmcp_edge.core.settings import load_settings
from navmcp_edge.sim.gltf import save_scene
from tests.support.missions import START, flat

BED = {"scene": "scene.glb", "start": START, "question": "Is there a bed?", "choices": ["yes", "no"], "answer": "yes"}


def episode_file(folder, **changes_by_id):
    save_scene(flat(), folder / "scene.glb")
    file = folder / "episodes.jsonl"
    file.write_text("\n".join(json.dumps({"id": name} | BED | changes) for name, changes in changes_by_id.items()))
    return file


def sheet(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def made_up(name="a", question="Is there a bed?", choices=("yes", "no"), answer="yes", **more):
    return Episode(name, None, None, understand(question, choices), None, answer, "all", "all", **more)


def attempt(episode, **changes):
    result = {"status": "answered", "reason": "evidence_found", "answer": "Yes.", "choice": "yes", "citations": []}
    result |= {"mission": "m", "turns": 2, "path_m": 4.0, "duration_s": 10.0, "held_s": 0.0, "uplink_bytes": 0}
    result |= {"planner": "rules"}
    return {"fingerprint": episode.fingerprint, "wall_s": 1.0, "peak_rss_mb": 100, "result": result | changes}


def made_up_run(folder, outcomes, models=None, **settings):
    """`outcomes` has a letter an episode: right, wrong, or - for not run. Settings are as `sim__seed=1`."""
    episodes = [made_up(str(index)) for index in range(len(outcomes))]
    run = Run(folder, load_settings(None, {name.replace("__", "."): v for name, v in settings.items()}), episodes)
    with run.folder.updating("run.json") as about:
        about["models"] = models or {"detector": "aa"}
    for episode, outcome in zip(episodes, outcomes, strict=True):
        if outcome != "-":
            run.keep(episode, attempt(episode, choice={"r": "yes", "w": "no"}[outcome]))
    return folder
