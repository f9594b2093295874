"""Has the released commit write `stored.tar.xz` and `surface.json`. Run it from this checkout's root:

    git worktree add ../release e329531
    PYTHONPATH=../release:../release/tools/export:. python tests/released/make_fixtures.py

The product and `tests.support` then come from the release, and so have its module names and need its `mujoco`.
The models are stand-ins, and the bundles are exported from tiny random checkpoints.
"""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

from navmcp_edge.interfaces.marks import Marks

from navmcp_edge.assembly.models import load_models
from navmcp_edge.core.settings import load_settings
from navmcp_edge.runtime.mission_queue import MissionQueue
from tests.released.stored import ARCHIVE, NOTE, SURFACE, model_outputs
from tests.released.surface import PARTS, QUESTION, SMALL_CAMERA
from tests.support import checkpoints
from tests.support.checkout import ROOT
from tests.support.episodes import episode_file
from tests.support.kills import FAR_BACK, SMALL_PICTURES, SOFA_AHEAD, read_the_sofa
from tests.support.lettering import FACING_B02S_SCREEN, numbered_rooms
from tests.support.missions import household, scene_options
from tests.support.recordings import navmcp

RELEASE = "e329531"
FOLDER = Path("/tmp/navmcp-0.1.0")
"""The release stores absolute paths, so it works in a folder that says nothing of whoever runs this."""
STATE = ("--state-dir", FOLDER / "state")


def run(*arguments):
    ran = navmcp(*arguments)
    assert ran.code == 0, ran.err
    return ran


def export_bundles():
    width = 32  # One block of Q8_0.
    sizes = {"hidden_size": width, "intermediate_size": 2 * width, "num_attention_heads": 4, "num_hidden_layers": 1}
    with mock.patch.multiple(checkpoints, WIDTH=width, LAYERS=1, _SIZES=sizes):
        run("export", "detector", "--source", checkpoints.tiny_owlvit(FOLDER / "sources/owlvit"), "--no-gpu")
        run("export", "summarizer", "--source", checkpoints.tiny_smolvlm(FOLDER / "sources/smolvlm"))
    shutil.rmtree(FOLDER / "sources")
    return model_outputs(load_models(load_settings()))


def write_settings():
    """Every setting that has a default, and profiles under a few that are changed."""

    def lines(table, prefix=""):
        for name, value in table.items():
            if isinstance(value, dict):
                yield from lines(value, f"{prefix}{name}.")
            elif value is not None:
                yield f"{prefix}{name} = {json.dumps(value)}\n"

    (FOLDER / "every.toml").write_text("".join(lines(load_settings().model_dump(mode="json"))))
    profiles = sorted(file.stem for file in (ROOT / "firmware_config").glob("*/*.toml"))
    for name in profiles:
        (FOLDER / f"{name}.toml").write_text(f'profiles = ["{name}"]\n[mission]\ntime_limit_s = 300\n')
    loaded = {name: load_settings(FOLDER / f"{name}.toml") for name in ("every", *profiles)}
    return {name: settings.model_dump(mode="json", exclude_unset=True) for name, settings in loaded.items()}


def fill_state():
    """A mission that read, one that was answered and recorded, and one that was interrupted; a queue; and marks."""
    with household(FOLDER, numbered_rooms(), FACING_B02S_SCREEN, **SMALL_PICTURES) as home:
        assert home.ask("What is the casting code in this room?").status == "answered"
    options = (*scene_options(FOLDER, SOFA_AHEAD, FAR_BACK), "--config", FOLDER / "small.toml")
    asked = run("ask", *QUESTION, *options, "--record", FOLDER / "run.mcap", "--json").json
    with household(FOLDER, SOFA_AHEAD, FAR_BACK, **SMALL_PICTURES) as home:
        read_the_sofa(home)
        home.call("write_notebook", notes=[NOTE])
        marks = Marks(home.runtime, lambda: None)
        home.run(marks.add_place(marks.epoch, "Kids' Den", (0.3, 0.0)))
        home.run(marks.add_line(marks.epoch, (-0.5, -1.0), (-0.5, 1.0)))
    run("queue", *QUESTION, *STATE)
    run("queue", "Is the TV on?", "--time-limit", 60, *STATE)
    queue = MissionQueue(FOLDER / "state")
    queue.finish(queue.take(), asked)
    return {"ask": asked} | {command: run(command, *STATE, "--json").json for command in ("missions", "queue")}


def run_half_a_benchmark():
    (FOLDER / "episodes").mkdir()
    facing_the_bed = {"start": (1.6, 1.3, 1.7)}
    file = episode_file(FOLDER / "episodes", a=facing_the_bed, b=facing_the_bed | {"answer": "no"})
    options = ("--config", FOLDER / "small.toml", "--out", FOLDER / "run", "--only", "a", "--json")
    return run("bench", "run", file, *options).json


def documented_modules():
    """Each `python -m` name in the manual, with the flags that it is shown with."""
    manual = "\n".join(page.read_text() for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")))
    modules = {}
    for name, rest in re.findall(r"python -m (navmcp_edge[\w.]+)([^`\n]*)", manual):
        modules[name] = sorted({*modules.get(name, ()), *re.findall(r"--[\w-]+", rest)})
    return dict(sorted(modules.items()))


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main():
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True)
    assert commit.startswith(RELEASE), f"{ROOT} is not at {RELEASE}. See this file's first lines."
    os.environ.update(XDG_CACHE_HOME=str(FOLDER / "cache"), XDG_STATE_HOME=str(FOLDER / "default"))
    FOLDER.mkdir()
    try:
        (FOLDER / "small.toml").write_text(SMALL_CAMERA)
        then = {"models": export_bundles(), "settings": write_settings(), "bench": run_half_a_benchmark()}
        (FOLDER / "then.json").write_text(json.dumps(then | fill_state()))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            archive.add(FOLDER, ".", filter=anonymous)
        surface = {"modules": documented_modules()}
        for name, part in PARTS.items():
            surface[name] = sorted(set(part(Path(tempfile.mkdtemp(dir=FOLDER)))))
        SURFACE.write_text(json.dumps(surface, indent=1) + "\n")
    finally:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
