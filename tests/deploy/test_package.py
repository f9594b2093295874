"""The package as users get it: built, installed in an empty environment, and run far from the checkout.

It fetches every dependency, so it runs only when NAVMCP_TEST_WHEELS names the folder with the compiled llama.cpp.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.checkout import ROOT

WHEELS = os.environ.get("NAVMCP_TEST_WHEELS")
PACKAGES = {"navmcp_edge": ROOT, "firmware_config": ROOT, "navmcp_export": ROOT / "tools/export"}
CLEAN = {
    name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "NAVMCP_", "GIT_", "PIP_QUIET"))
}

ON_THE_ROBOT = """
import numpy, navmcp_edge.interfaces.service.process, navmcp_edge.models.detector, navmcp_edge.models.llama
import navmcp_export.defaults
from navmcp_edge.core.settings.profiles import shipped_profiles
from navmcp_edge.models.ocr import RapidOcrReader
assert "go2" in shipped_profiles() and RapidOcrReader().read(numpy.zeros((64, 64, 3), "uint8")) == []
"""

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not WHEELS, reason="needs NAVMCP_TEST_WHEELS and a package index")]


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, env=CLEAN, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def environment_with(folder, requirement):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-compile", "--find-links", WHEELS, requirement)
    return folder / "bin"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """Of the files as they are now, so that work not yet committed is tested, and no old build folder is."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
        run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, repository)
    return next(folder.glob("*.whl"))


@pytest.fixture
def elsewhere(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # An environment is over a gigabyte.


def test_the_wheel_holds_every_file_of_the_packages_and_the_unit(wheel, repository):
    held = set(zipfile.ZipFile(wheel).namelist())
    for package, parent in PACKAGES.items():
        listed = run("git", "ls-files", package, cwd=repository / parent.relative_to(ROOT)).splitlines()
        assert listed and sorted(set(listed) - held) == []
    assert any(name.endswith("systemd/navmcp.service") for name in held)
    assert {name.split("/")[0] for name in held if not name.startswith("navmcp_edge-")} == set(PACKAGES)


@pytest.mark.models
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_navmcp_answers_and_reports(source, wheel, repository, elsewhere):
    # Older pips take no git URL without a host.
    address = wheel.as_uri() if source == "wheel" else f"git+file://localhost{repository}"
    command = environment_with(elsewhere / "venv", f"navmcp-edge[sim] @ {address}") / "navmcp"

    def navmcp(*arguments):
        return run(command, *arguments, "--state-dir", "state", cwd=elsewhere)

    result = json.loads(navmcp("ask", "Is there a bed in the bedroom?", "--choice=no", "--choice=yes", "--json"))
    assert (result["status"], result["choice"], result["sim"]["collisions"]) == ("answered", "yes", 0)
    report = (elsewhere / navmcp("report").strip()).read_text()
    assert result["answer"] in report and "data:image/jpeg" in report and ".verdict" in report
    assert "habitat_sim" in run(command, "habitat-shim", cwd=elsewhere)


def test_the_robots_extra_loads_the_service_with_no_torch_and_no_simulator(wheel, elsewhere):
    tools = environment_with(elsewhere / "venv", f"navmcp-edge[robot] @ {wheel.as_uri()}")
    names = {entry["name"].lower() for entry in json.loads(run(tools / "pip", "list", "--format=json"))}
    assert {"cyclonedds", "onnxruntime", "pyrealsense2"} <= names
    assert names.isdisjoint({"torch", "torchvision", "transformers", "dracopy", "trimesh"})
    assert [name for name in names if name.startswith("opencv")] == ["opencv-python-headless"]
    run(tools / "python", "-c", ON_THE_ROBOT, cwd=elsewhere)
    asked = [tools / "navmcp", "ask", "Is there a bed?", "--state-dir", "state"]
    refused = subprocess.run(asked, cwd=elsewhere, env=CLEAN, capture_output=True, text=True)
    assert refused.returncode == 1 and "navmcp-edge[sim]" in refused.stderr
