"""Unitree's real SDK, talking DDS to a simulated sport service in another process."""

import asyncio
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.assembly.robots import open_robot, probe_body, stop_directly
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Twist
from navmcp_edge.robot import go2
from navmcp_edge.robot.remote import ARM_CHORD, ARM_HOLD_S
from navmcp_edge.robot.sport import Sport
from navmcp_edge.runtime.mission_manager import MissionManager
from navmcp_edge.runtime.resting import rest_when_idle
from tests.robot.watchdog_kills import stopped_after_s
from tests.support.checkout import ROOT
from tests.support.hardware import camera_of, eventually, on_loopback, real_household
from tests.support.isolation import isolated, unshare

pytestmark = pytest.mark.slow

TURN = Twist(0, 0, 0.8)


@pytest.fixture
def service(sport_service):
    sport_service.reset()
    return sport_service


@pytest.fixture
def robot(service):
    with camera_of(service), open_robot(on_loopback(), time.monotonic) as robot:
        eventually(lambda: "StopMove" in service.names() and robot.body.state())
        service.reset()
        yield robot


def shows(robot, event):
    return eventually(lambda: event in robot.body.state().events)


def clears(robot, event):
    return eventually(lambda: event not in robot.body.state().events)


def let_go(service, robot):
    service.set(stick=0.0)
    eventually(lambda: not getattr(robot.body, "_body", robot.body)._remote.touched)


def turning(robot):
    robot.body.move(TURN)
    return robot.body.state().velocity.wz > 0.4


@isolated
def test_a_tilt_goes_out_as_euler_and_a_stop_levels_the_body(service, robot):
    robot.prepare()
    eventually(lambda: robot.tilt(-0.3) or robot.body.state().pitch_rad < -0.28)
    assert ("Euler", {"x": 0.0, "y": -0.3, "z": 0.0}) in service.calls()
    assert service.calls().index(("Pose", {"data": True})) < service.names().index("Euler")
    robot.body.stop()
    eventually(lambda: abs(robot.body.state().pitch_rad) < 0.02)
    eventually(lambda: turning(robot))


@isolated
def test_the_lidars_clouds_arrive_with_the_floor_at_zero_and_each_only_once(service, robot):
    assert robot.lidar() is None
    service.set(lidar=True)
    sweep = eventually(robot.lidar)
    assert len(sweep.points) > 1000 and abs(np.median(sweep.points[:, 2])) < 0.02 and sweep.points[:, 2].max() > 0.4
    service.set(lidar=False)
    eventually(lambda: robot.lidar() is None)


@isolated
def test_the_ways_out_of_pose_mode_are_tried_in_turn_and_then_it_is_an_event(service, robot, monkeypatch):
    monkeypatch.setattr("navmcp_edge.robot.pose_mode.LEAVING_S", 0.5)
    ways = ["BalanceStand", "StopMove", "RecoveryStand"]
    for way in (*ways, None):
        service.reset(leaves_pose_on=way)
        robot.prepare()
        eventually(lambda: robot.tilt(-0.2) or "Euler" in service.names())
        robot.tilt(0.0)
        eventually(lambda: not robot.body.state().posing)
        calls = service.names()[service.calls().index(("Pose", {"data": False})) + 1 :]
        assert calls[: ways.index(way or ways[-1]) + 1] == ways[: ways.index(way or ways[-1]) + 1]
        assert ("stuck_in_pose" in robot.body.state().events) == (way is None)
    with pytest.raises(NavmcpError, match="will not leave pose mode"):
        robot.prepare()
    service.set(leaves_pose_on="StopMove")
    robot.prepare()
    eventually(lambda: turning(robot))


@isolated
def test_standing_is_confirmed_by_height_and_a_stand_up_that_does_nothing_is_followed_up(service, robot, monkeypatch):
    monkeypatch.setattr(go2, "RISING_S", 2.0)
    service.reset(posture="lying as 100", ignores=["StandUp"])
    shows(robot, "not_standing")
    robot.prepare()
    assert service.names() == ["StandUp", "RecoveryStand", "BalanceStand"]
    time.sleep(2)  # For it to learn its usual load.
    service.set(lifted=True)
    shows(robot, "not_standing")


@isolated
def test_the_watchdog_stops_the_body_when_the_process_is_killed_or_hangs(service):
    for number in (signal.SIGKILL, signal.SIGSTOP):
        service.reset()
        assert stopped_after_s(service, number) is not None


@isolated
def test_a_killed_watchdog_is_noticed_and_replaced(service, robot):
    eventually(lambda: robot.body.state().watched)
    robot.body._watchdog.process.kill()
    eventually(lambda: not robot.body.state().watched)
    eventually(lambda: robot.body.state().watched)
    assert service.calls() == []


@isolated
def test_an_idle_robot_lies_down_and_the_next_question_stands_it_up(service, tmp_path):
    async def scenario(built, runtime):
        manager = MissionManager(built, runtime)
        resting = asyncio.ensure_future(rest_when_idle(manager))
        await asyncio.sleep(1.5)
        assert "StandDown" not in service.names()  # Nobody has armed it.
        await manager.arm()
        await asyncio.to_thread(eventually, lambda: "not_standing" in runtime.events)
        assert manager.resting and manager.may_run_queue and not manager.lock
        job = await manager.begin(understand("Is there a guitar?"), "test")
        assert "StandUp" in service.names() and not manager.resting
        manager.stop("operator")
        await job.result
        await asyncio.sleep(1.5)
        assert service.names().count("StandDown") == 1  # A robot that was stopped stays as it is.
        service.set(battery=5)
        await asyncio.to_thread(eventually, lambda: service.names().count("StandDown") == 2)
        manager.shut()
        await resting

    with real_household(service, tmp_path, rest_after_s=0.5) as home:
        home.run(scenario(home.built, home.runtime))


@isolated
def test_a_whole_mission_runs_on_the_real_clock(service, tmp_path):
    service.reset(posture="lying")
    start, _ = service.truth()
    with real_household(service, tmp_path) as home:
        assert service.truth()[0] == start and set(service.names()) <= {"StopMove"}
        home.run(home.runtime.arm())
        result = home.built.as_json(home.ask("Is there a guitar?"))
    assert (result["status"], result["robot"]) == ("answered", "go2"), result
    assert result["answer"].startswith("Yes") and Path(result["citations"][0]["image"]).exists()
    assert home.built.simulation is None and "sim" not in result
    assert not {"DracoPy", "trimesh"} & set(sys.modules)
    end, collisions = service.truth()
    assert end != start and collisions == 0
    assert set(service.names()) - {"Pose", "Euler"} == {
        "StandUp",
        "BalanceStand",
        "Move",
        "StopMove",
    }  # It may look up.
    assert "StopMove" in service.names()[-2:]


@isolated
def test_it_stands_up_from_every_posture_on_both_firmwares(service, robot):
    first = {"lying": ["StandUp"], "damping": ["StandUp"], "sitting": ["RiseSit"], "locked": []}
    for firmware in ("new", "old"):
        for posture, calls in first.items():
            service.reset(firmware=firmware, posture=posture)
            shows(robot, "not_standing")
            robot.prepare()
            assert [name for name in service.names() if name != "StopMove"] == [*calls, "BalanceStand"]
            assert robot.body.state().events == frozenset()
    eventually(lambda: turning(robot))
    robot.body.move(Twist(*np.float32([-5, 0, 0])))
    eventually(lambda: ("Move", {"x": pytest.approx(-0.3), "y": 0, "z": 0}) in service.calls())


@isolated
def test_a_stop_or_the_remote_cuts_standing_up_short(service, tmp_path):
    async def interrupted(runtime, interrupt):
        service.reset(posture="lying", rising_s=600)
        while "not_standing" not in runtime.events:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        arming = asyncio.ensure_future(runtime.arm())
        await asyncio.to_thread(eventually, lambda: "StandUp" in service.names())
        interrupt()
        await arming

    with real_household(service, tmp_path) as home:
        with pytest.raises(NavmcpError, match="stopped while"):
            home.run(interrupted(home.runtime, lambda: home.runtime.stop("asked")))
        with pytest.raises(NavmcpError, match="remote is in use"):
            home.run(interrupted(home.runtime, lambda: service.set(stick=0.5)))
        assert not home.runtime.drive.armed and "BalanceStand" not in service.names()

        async def stop_then_arm():
            home.runtime.stop("asked")
            await home.runtime.arm()

        service.reset()
        let_go(service, home.built.parts.robot)
        home.run(stop_then_arm())
        assert home.runtime.drive.armed


@isolated
def test_the_remote_takes_over_until_its_chord_arms_again(service, robot):
    robot.prepare()
    eventually(lambda: turning(robot))
    service.set(stick=0.6)
    shows(robot, "remote_takeover")
    eventually(lambda: service.names()[-1] == "StopMove")
    heard = service.calls()
    let_go(service, robot)
    service.set(keys=ARM_CHORD)
    for _ in range(20):
        robot.body.move(TURN)
        robot.body.stop()
        time.sleep(ARM_HOLD_S / 10)
        assert "remote_arm" not in robot.body.state().events
    assert service.calls() == heard
    service.set(keys=0)
    shows(robot, "remote_arm")
    robot.prepare()
    eventually(lambda: turning(robot))
    assert "remote_takeover" not in robot.body.state().events


@isolated
def test_faults_become_events_and_refuse_arming(service, robot, monkeypatch):
    for fault, event, refusal in (
        ({"roll": 2.0}, "fall", "fallen"),
        ({"motor_c": 85}, "overheating", "too hot"),
        ({"battery": 5}, "battery_critical", "nearly empty"),
    ):
        service.reset(**fault)
        shows(robot, event)
        with pytest.raises(NavmcpError, match=refusal):
            robot.prepare()
        assert service.calls() == []
    service.reset(battery=18)
    clears(robot, "battery_critical")
    robot.prepare()
    assert (robot.body.state().events, robot.body.state().battery_percent) == ({"battery_low"}, 18)

    monkeypatch.setattr("navmcp_edge.robot.health.STALLED_S", 0.5)
    service.set(stuck=True)
    eventually(lambda: turning(robot) or "not_moving" in robot.body.state().events)
    assert "not_moving" in robot.body.state().events

    service.set(version="2.0.0.0")
    with pytest.raises(NavmcpError, match=r"version '2\.0\.0\.0'"):
        robot.prepare()


@isolated
def test_no_call_outside_the_allowed_ones_leaves_the_process(service):
    link = Sport(on_loopback().hardware.go2, 0)
    eventually(link.version)
    with pytest.raises(ValueError, match="not among"):
        link.request("FrontFlip")
    for client in (link._asker, link._mover):
        for api_id in range(1001, 2060):
            if api_id not in (1002, 1003, 1004, 1005, 1006, 1007, 1008, 1010, 1028):
                assert client._Call(api_id, "{}")[0] == client._CallNoReply(api_id, "{}") == 3103
    link.request("StopMove")
    assert set(eventually(service.names)) == {"StopMove"}


@isolated
def test_others_may_look_and_stop_but_not_own_the_robot(service, robot):
    with pytest.raises(NavmcpError, match="Another navmcp process"), open_robot(on_loopback(), time.monotonic):
        pass
    assert probe_body(on_loopback()).battery_percent == 80
    assert service.calls() == []
    stop_directly(on_loopback())
    assert service.calls()[-2:] == [("Move", {"x": 0, "y": 0, "z": 0}), ("StopMove", {})]


@isolated
def test_a_killed_service_is_noticed_and_its_return_is_a_new_epoch(service, robot, monkeypatch, capsys):
    robot.prepare()
    eventually(lambda: turning(robot))
    epoch = robot.body.state().epoch
    service.kill()
    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        for module in (go2, sys.modules[stop_directly.__module__]):
            patch.setattr(module, "ANSWER_S", 0.5)
        for attempt in (pool.submit(robot.prepare), pool.submit(stop_directly, on_loopback())):
            with pytest.raises(NavmcpError, match=r"does not answer.*EDU"):
                attempt.result()
    shows(robot, "state_lost")
    service.start()
    clears(robot, "state_lost")
    assert robot.body.state().epoch != epoch
    robot.prepare()
    eventually(lambda: turning(robot))
    assert capsys.readouterr().out == ""


_LATE = """
import subprocess, time, pytest
from concurrent.futures import ThreadPoolExecutor
from navmcp_edge.assembly.robots import open_robot, probe_body
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.settings import Settings
from navmcp_edge.robot import network
from tests.support.hardware import camera_of, eventually
from tests.support.scenes import room
from tests.support.sport_service import SportService

settings = Settings.model_validate({"hardware": {"robot": "go2"}})
with pytest.raises(NavmcpError, match="192.168.123.0/24"):
    probe_body(settings)
looks, look = [], network._addresses
network._addresses = lambda subnet: looks.append(subnet) or look(subnet)

def cable():
    eventually(lambda: len(looks) > 1)
    subprocess.run("ip address add 192.168.123.18/24 dev lo".split(), check=True)
    return SportService(room(), (2, 2, 0), "192.168.123.18")

with ThreadPoolExecutor() as pool, camera_of(None):
    service = pool.submit(cable)
    with open_robot(settings, time.monotonic) as robot:
        service.result()
        robot.prepare()
        assert "BalanceStand" in service.result().names()
"""


@isolated
def test_an_interface_that_comes_up_late_is_waited_for():
    """In a process and a namespace of its own, since DDS starts only once in each."""
    done = subprocess.run([*unshare(), sys.executable, "-c", _LATE], cwd=ROOT, capture_output=True, timeout=90)
    assert (done.returncode, done.stdout) == (0, b""), done.stderr.decode()
