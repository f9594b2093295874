"""bundle.sh, then install.sh --from with no network: a real venv, real pip and a wheel of this checkout.

To stay quick, the libraries come from the environment that runs the tests, and what a Jetson compiles is carried as
empty wheels.
"""

import io
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
from navmcp_export import export_detector

from navmcp_edge.core.settings.profiles import shipped_profiles
from navmcp_edge.models.store import check
from tests.support.checkout import ROOT
from tests.support.checkpoints import flip_a_bit, tiny_owlvit
from tests.support.isolation import unshare
from tests.support.jetson import BUILDS, BUILT, SYSTEM, TOOLS, Jetson

LAPTOP_PYTHON = f"""
case "$1 $2 $3" in
"-m venv "*) mkdir -p "$3/bin"; cp "$0" "$3/bin/python" ;;
"-m pip wheel") exec {sys.executable} "$@" --no-build-isolation --no-index ;;
"-m pip download")
    while [ "$1" != --dest ]; do shift; done
    cp "$STANDINS"/../index/* "$2"
    if [ "$5" = --requirement ]; then cp "$6" "$STANDINS/requirements"; fi ;;
*) exec {sys.executable} "$@" ;;
esac"""


def empty_wheel(folder, name, release, module):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{release}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{release}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{module}.py", "")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def make_bundle(laptop, *options):
    command = ["bash", laptop.root / "checkout/deploy/bundle.sh", "--python", "python3", *options]
    return subprocess.run(command, env=laptop.environment | {"HOME": laptop.root}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laptop")
    laptop = Jetson(folder, commands={"git": TOOLS["git"], "python3": LAPTOP_PYTHON})
    checkout = laptop.root / "checkout"
    checkout.mkdir()
    for name in ("deploy", "firmware_config", "systemd", "navmcp_edge", "tools"):
        shutil.copytree(ROOT / name, checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout)
    (checkout / "deploy/constraints.txt").write_text(f"numpy=={version('numpy')}\n")

    empty_wheel(folder / "index", "pyrealsense2", "2.57.7", "pyrealsense2")
    with tarfile.open(folder / "index/llama_cpp_python-0.3.38.tar.gz", "w:gz") as source:
        entry, text = tarfile.TarInfo("llama/PKG-INFO"), b'Requires-Dist: diskcache\nRequires-Dist: x; extra == "y"\n'
        entry.size = len(text)
        source.addfile(entry, io.BytesIO(text))
    wheels = [
        ("cyclonedds", "0.10.2", "cyclonedds"),
        ("unitree_sdk2py", "1.0.1", "unitree_sdk2py"),
        ("llama_cpp_python", version("llama_cpp_python"), "llama_cpp"),
    ]
    for build, wheel in zip(BUILDS, wheels, strict=True):
        empty_wheel(laptop.root / "built" / BUILT / build, *wheel)
        laptop.write(f"built/{BUILT}/{build}/complete", "")
    models = laptop.root / ".cache/navmcp-edge/models"
    export_detector(str(tiny_owlvit(folder / "owlvit")), models / "detector")
    for kind in ("summarizer", "classifier"):
        shutil.copytree(models / "detector", models / kind)
    return laptop


@pytest.fixture(scope="module")
def made(laptop):
    done = make_bundle(laptop, laptop.root / "bundle", "--built", laptop.root / "built")
    assert done.returncode == 0, done.stdout + done.stderr
    return laptop.root / "bundle"


@pytest.fixture
def bundle(made, tmp_path):
    return shutil.copytree(made, tmp_path / "usb stick")


@pytest.fixture
def libraries(tmp_path):
    """This environment's packages, less those that the installer has to bring."""
    brought = ("navmcp", "__editable__", "pip", "cyclonedds", "unitree", "llama_cpp", "pyrealsense2")
    (tmp_path / "libraries").mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith(brought):
            (tmp_path / "libraries" / entry.name).symlink_to(entry)
    return tmp_path / "libraries"


@pytest.mark.slow
def test_a_bundle_installs_with_no_network_and_its_package_finds_the_profiles(tmp_path, bundle, libraries):
    if not unshare():
        pytest.skip("cannot make a network namespace with only loopback")
    jetson = Jetson(tmp_path, commands=SYSTEM | {"date": "echo 1970"})
    (jetson.standins / "installed").touch()

    def install():
        options = ["--from", bundle, "--python", sys.executable]
        done = jetson.install(*options, source=bundle, prefix=unshare(), PYTHONPATH=str(libraries), PIP_COMPILE="0")
        assert done.returncode == 0, done.stdout + done.stderr

    install()
    listing = "from navmcp_edge.core.settings.profiles import *; print(*shipped_profiles().values(), sep='\\n')"
    command = [jetson.home / "venv/bin/python", "-c", listing]
    found = subprocess.check_output(command, cwd=tmp_path, env={"PYTHONPATH": libraries}, text=True).splitlines()
    assert [Path(file).stem for file in found] == list(shipped_profiles())
    assert all(Path(file).is_relative_to(jetson.home) for file in found)
    command[-1] = "import os; print(os.environ['CYCLONEDDS_HOME'], end='')"
    chosen = subprocess.check_output(command, env={"CYCLONEDDS_HOME": "/opt/ros"}, text=True)
    assert Path(chosen) == jetson.home / "built" / BUILT / BUILDS[0]
    unit = (jetson.home / "venv/share/navmcp-edge/systemd/navmcp.service").read_text()
    assert (jetson.root / "etc/systemd/system/navmcp.service").read_text() == unit

    detector = jetson.root / "var/cache/navmcp/navmcp-edge/models/detector"
    flip_a_bit(detector / "text.onnx")
    install()
    assert check(detector, "detector")
    assert check(detector.with_name("classifier"))


def test_the_bundle_asks_for_aarch64_wheels_of_all_but_what_is_compiled(laptop, made):
    requirements = (laptop.standins / "requirements").read_text()
    assert "pydantic" in requirements
    assert requirements.endswith("diskcache\n")
    assert not any(name in requirements for name in ("llama", "torch", "trimesh"))
    assert "--platform manylinux_2_28_aarch64" in (laptop.standins / "calls").read_text()


def test_the_bundle_never_goes_into_a_folder_that_holds_something(laptop, made):
    assert "not empty" in make_bundle(laptop, made).stderr
    assert "navmcp export detector" in make_bundle(laptop, laptop.root / "new", "--models", laptop.root).stderr
    assert not (laptop.root / "new").exists()


def test_without_carried_builds_or_a_classifier_it_compiles_the_bundles_sources(tmp_path, laptop, bundle):
    jetson = Jetson(tmp_path)
    shutil.rmtree(bundle / "built")
    shutil.rmtree(bundle / "models/classifier")
    sums = (bundle / "SHA256SUMS").read_text().splitlines(keepends=True)
    (bundle / "SHA256SUMS").write_text(
        "".join(line for line in sums if " built/" not in line and "classifier" not in line)
    )
    assert "Missing system packages: build-essential" in jetson.install("--from", bundle, source=bundle).stderr
    (bundle / "debs").mkdir()
    done = jetson.install("--from", bundle, source=bundle)
    assert (done.returncode, "has no classifier" in done.stdout + done.stderr) == (0, True)
    assert len(jetson.called("pip wheel")) == len(BUILDS)
    assert jetson.called(" -m pip ") == jetson.called(" -m pip ", "--no-index")
    assert not [call for call in jetson.calls if call.startswith(("git", "apt-get"))]
    assert jetson.called("setpriv", "export") == jetson.called("setpriv", "export engines")


def test_a_bundle_that_cannot_serve_is_refused_before_anything_changes(tmp_path, bundle):
    jetson = Jetson(tmp_path)
    assert "Give --from" in jetson.install(source=bundle).stderr
    assert "--built" in jetson.install("--from", bundle, "--realsense", "rsusb", source=bundle).stderr
    other = "3.11" if sys.version_info[:2] == (3, 12) else "3.12"
    jetson.stand_in("python3", f"echo {other}")
    assert f"--python python{other}" in jetson.install("--from", bundle, source=bundle).stderr
    flip_a_bit(bundle / "models/detector/text.onnx")
    assert "damaged" in jetson.install("--from", bundle, source=bundle).stderr
    assert not jetson.home.exists()
