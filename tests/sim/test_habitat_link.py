"""A shim that is missing, dead, silent, busy or of another release."""

import signal
import socket
import stat
import subprocess
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

from navmcp_edge.assembly.simulators import open_simulator
from navmcp_edge.core.geometry import Twist
from navmcp_edge.core.settings.habitat import HabitatSettings
from navmcp_edge.sim.habitat import shim
from navmcp_edge.sim.habitat.link import ShimLink, ShimLost
from tests.support.command import navmcp
from tests.support.habitat import habitat_settings, shim_process, start_shim
from tests.support.scenes import room


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory() as short:
        yield Path(short) / "shim.sock"


def opened(folder, path, **settings):
    return open_simulator(habitat_settings(folder, path, room(2, 2), (1, 1, 0), **settings), lambda: 0.0)


def last_words(path, **variables):
    with start_shim(path, stderr=subprocess.PIPE, **variables) as process:
        complaint = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    return complaint


def test_the_printed_script_runs_alone_on_a_private_socket_that_it_takes_away(capsys, tmp_path, path):
    (tmp_path / "shim.py").write_text(navmcp(capsys, "habitat-shim")[1])
    with shim_process(path, tmp_path / "shim.py") as process:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        with opened(tmp_path, path) as sim:
            assert sim.robot.camera.view().rgb.any()
        process.terminate()
        assert process.wait(30) == 0
    assert not path.exists()


def test_with_no_shim_the_command_says_how_to_start_one(capsys, tmp_path, path):
    code, _, errors = navmcp(capsys, "ask", "Is there a bed?", "--habitat", path, "--scene", tmp_path / "house.glb")
    assert code == 1
    assert "No Habitat shim listens" in errors
    assert "navmcp habitat-shim" in " ".join(errors.split())


def test_a_killed_shim_is_reported_and_another_takes_over_its_socket(tmp_path, path):
    with shim_process(path) as process, opened(tmp_path, path) as sim:
        process.kill()
        process.wait()
        for _ in range(2):
            with pytest.raises(ShimLost, match="died while running"):
                sim.robot.camera.view()
        sim.robot.body.stop()
    with shim_process(path), opened(tmp_path, path) as sim:
        sim.robot.body.move(Twist(0.1, 0, 0))
        assert sim.robot.camera.depth().range_m.any()


def test_a_scene_that_aborts_habitat_is_reported(tmp_path, path):
    (tmp_path / "fatal.glb").write_text("abort")
    with shim_process(path), pytest.raises(ShimLost, match="died while loading the scene"):
        opened(tmp_path, path, sim__scene=tmp_path / "fatal.glb").__enter__()


def test_a_silent_shim_is_given_up_and_its_late_reply_is_never_used(tmp_path, path):
    with shim_process(path) as process, opened(tmp_path, path, habitat__reply_s=2) as sim:
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(ShimLost, match=r"silent for 2 s.*habitat\.reply_s"):
            sim.robot.camera.depth()
        process.send_signal(signal.SIGCONT)
        with pytest.raises(ShimLost, match="silent"):
            sim.robot.camera.depth()


def test_a_second_client_or_shim_is_turned_away_and_the_first_goes_on(tmp_path, path):
    with shim_process(path), opened(tmp_path, path) as sim:
        with pytest.raises(ShimLost, match="serving another"):
            ShimLink(HabitatSettings(socket=path))
        assert "Cannot listen" in last_words(path)
        assert sim.robot.camera.view().rgb.any()


def test_a_shim_of_another_release_is_refused(tmp_path, path):
    newer = Path(shim.__file__).read_text().replace(f"PROTOCOL = {shim.PROTOCOL}\n", "PROTOCOL = 99\n")
    (tmp_path / "newer.py").write_text(newer)
    with shim_process(path, tmp_path / "newer.py"), pytest.raises(ShimLost, match="speaks protocol 99"):
        ShimLink(HabitatSettings(socket=path))


def test_a_fault_inside_the_shim_is_passed_on(path):
    with shim_process(path), closing(ShimLink(HabitatSettings(socket=path))) as link:
        with pytest.raises(ShimLost, match="failed: TypeError"):
            link.ask("load", dict)
        ShimLink(HabitatSettings(socket=path)).close()


@pytest.mark.parametrize("greeting", [b"HTTP/1.1 400 Bad Request\r\n", b"\0\0\0\1\xc1", b"\0\0\0\1\x07"])
def test_another_program_on_the_socket_is_not_taken_for_a_shim(path, greeting):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()

        def greet():
            with listener.accept()[0] as client:
                client.sendall(greeting)

        (server := threading.Thread(target=greet)).start()
        with pytest.raises(ShimLost, match="makes no sense"):
            ShimLink(HabitatSettings(socket=path))
        server.join()


def test_the_shim_refuses_another_habitat_or_none(path, tmp_path):
    assert "for habitat-sim 0.3.3, not 0.2.4" in last_words(path, STANDIN_HABITAT_VERSION="0.2.4")
    (tmp_path / "habitat_sim.py").write_text("raise ImportError('no libEGL')")
    assert "Habitat's own environment" in last_words(path, PYTHONPATH=str(tmp_path))


def test_the_shim_does_not_overwrite_a_file(path):
    path.write_text("notes")
    assert "Cannot listen" in last_words(path)
    assert path.read_text() == "notes"
