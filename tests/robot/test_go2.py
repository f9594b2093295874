"""The Go2 adapter's decisions, over a link that the test controls and with no DDS."""

import json
import math
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import astuple, replace
from ipaddress import IPv4Network
from types import SimpleNamespace

import numpy as np
import pytest

from navmcp_edge.assembly.robots import stop_directly
from navmcp_edge.core.errors import BadInput, NavmcpError
from navmcp_edge.core.geometry import STILL, Pose, Twist
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.settings import Settings, load_settings
from navmcp_edge.core.settings.hardware import Go2Settings
from navmcp_edge.robot import go2, network, sport
from navmcp_edge.robot.commands import STOP_TRIES, Commands, bounded
from navmcp_edge.robot.go2 import Go2
from navmcp_edge.robot.pose_mode import PoseMode
from navmcp_edge.robot.remote import ARM_CHORD, L1
from navmcp_edge.robot.reports import Handset, Motion, Vitals, read_motion, read_vitals
from tests.support.hardware import eventually

PROFILE = RobotProfile()
WALK = Twist(0.4, 0, 0)


class Link:
    """Each kind of call blocks while its gate is shut."""

    def __init__(self):
        self.calls, self.code = [], 0
        self.moves, self.requests = threading.Event(), threading.Event()
        self.moves.set()
        self.requests.set()

    def move(self, velocity):
        self.calls.append(velocity)
        self.moves.wait(60)

    def tilt(self, pitch_rad):
        self.calls.append(pitch_rad)

    def pose(self, on):
        self.calls.append(f"Pose({on})")

    def request(self, name):
        self.calls.append(name)
        self.requests.wait(60)
        return self.code

    def version(self):
        return "1.0.0.1"


class Dog:
    """Reports at 20 Hz, on a clock that only its reports move."""

    def __init__(self):
        self.now, self.link = 100.0, Link()
        self.body = Go2(self.link, PROFILE, Go2Settings(), lambda: self.now)
        self.motion, self.vitals = Motion(5, Pose(2, 1, 0), STILL, 0, 0, "ready", 200), Vitals(80, 40, Handset())
        self.epoch = self.report().epoch

    def report(self, seconds=0.05, **changes):
        own = ("battery_percent", "hottest_motor_c", "handset")
        self.vitals = replace(self.vitals, **{key: changes.pop(key) for key in own if key in changes})
        for _ in range(round(seconds / 0.05)):
            self.now += 0.05
            self.motion = replace(self.motion, **{"stamp_s": self.motion.stamp_s + 0.05} | changes)
            self.body.on_motion(self.motion)
            self.body.on_vitals(self.vitals)
        return self.body.state()

    def prepare(self, *needs):
        with ThreadPoolExecutor() as pool:
            preparing = pool.submit(self.body.prepare, *needs)
            eventually(lambda: self.report() and preparing.done())
        preparing.result()
        self.link.calls.clear()

    def walk(self):
        sent = len(self.link.calls)
        self.body.move(WALK)
        eventually(lambda: len(self.link.calls) > sent)


@pytest.fixture
def dog():
    dog = Dog()
    with closing(dog.body):
        yield dog


def test_velocities_are_plain_floats_within_limits_on_the_same_path():
    velocity = bounded(Twist(*np.float32([3, 0.5, -1])), PROFILE)
    assert astuple(velocity) == pytest.approx((0.6, 0.1, -0.2))
    assert {type(value) for value in astuple(velocity)} == {float}
    assert astuple(bounded(Twist(-0.6, 0, 0.9), PROFILE)) == pytest.approx((-0.3, 0, 0.45))
    assert bounded(WALK, PROFILE) == WALK


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_velocity_that_is_not_a_number_stops_the_robot(dog, bad):
    dog.prepare()
    with pytest.raises(ValueError, match="not a velocity"):
        dog.body.move(Twist(0.1, 0, bad))
    eventually(lambda: set(dog.link.calls) == {STILL, "StopMove"})


def test_nothing_is_sent_before_it_is_prepared(dog):
    dog.body.move(WALK)
    dog.body.close()
    assert dog.link.calls == []


@pytest.mark.parametrize("blocked", ["moves", "requests"])
def test_a_stop_does_not_wait_behind_a_blocked_call(blocked):
    link = Link()
    with closing(Commands(link, PROFILE, time.monotonic, PoseMode(link, lambda: "ready"), lambda _: None)) as commands:
        commands.permit()
        getattr(link, blocked).clear()
        if blocked == "requests":
            commands.stop()
            eventually(lambda: len(link.calls) == 2)
        commands.move(WALK)
        eventually(lambda: WALK in link.calls)
        commands.stop()
        eventually(lambda: link.calls[-1] == {"moves": "StopMove", "requests": STILL}[blocked])
        getattr(link, blocked).set()
    assert [call for call in link.calls if call != "StopMove"][-1] == STILL


def test_an_unanswered_stop_is_repeated_a_few_times(dog):
    dog.link.code = sport.NO_REPLY
    dog.body.stop()
    dog.body.close()
    assert dog.link.calls == ["StopMove"] * STOP_TRIES


@pytest.mark.parametrize("touch", [Handset(keys=1 << 9), Handset(sticks=(0, -0.3)), Handset(sticks=(math.nan,))])
def test_a_touch_gets_one_stop_and_then_silence(dog, touch):
    dog.prepare()
    dog.walk()
    dog.body.on_handset(touch)
    dog.body.on_handset(Handset())
    assert dog.report(2).events == {"remote_takeover"}
    dog.body.move(WALK)
    dog.body.stop()
    dog.body.close()
    assert dog.link.calls == [WALK, "StopMove"]


@pytest.mark.parametrize(
    ("then", "sent"),
    [
        (lambda body: body.tilt(0.0), [0.0, "Pose(False)", "BalanceStand"]),
        (lambda body: body.move(WALK), [0.0, "Pose(False)", "BalanceStand"]),
        (lambda body: body.stop(), [0.0, "Pose(False)", "BalanceStand", STILL]),
        (lambda body: body.on_handset(Handset(keys=1)), []),
    ],
)
def test_a_tilt_is_undone_by_a_move_a_stop_or_a_touch(dog, then, sent):
    dog.prepare()
    dog.body.tilt(-0.3)
    eventually(lambda: dog.link.calls == ["Pose(True)"])
    assert dog.report(posture="posing").posing and not dog.report().events
    dog.body.tilt(-0.3)
    eventually(lambda: -0.3 in dog.link.calls)
    then(dog.body)
    eventually(lambda: "BalanceStand" in dog.link.calls or (not sent and "StopMove" in dog.link.calls))
    dog.report(posture="ready")
    eventually(lambda: [call for call in dog.link.calls if call != "StopMove"] == ["Pose(True)", -0.3, *sent])
    assert not dog.report().posing


def test_pose_mode_that_we_did_not_ask_for_is_not_standing(dog):
    assert dog.report(posture="posing").events == {"not_standing"}


def test_lifting_shows_in_the_low_level_feet_when_the_others_read_zero(dog):
    def report(seconds, load):
        dog.vitals = replace(dog.vitals, foot_load=load)
        return dog.report(seconds, foot_load=0)

    assert not report(3, 240).events
    assert report(1, 30).events == {"not_standing"}


def test_pulses_too_short_or_small_to_take_effect_are_not_a_stall(dog):
    dog.prepare()
    for velocity, seconds in [(WALK, 0.25), (STILL, 0.1)] * 15 + [(Twist(0.2), 0.5)] * 8:
        dog.body.move(velocity)
        eventually(lambda velocity=velocity: dog.link.calls[-1:] == [velocity])
        assert not dog.report(seconds).events


def test_a_service_that_does_not_give_its_version_is_used(dog):
    dog.link.version = lambda: ""
    dog.prepare()
    dog.walk()


def test_no_tilt_is_sent_unprepared_while_walking_or_beyond_the_limit(dog):
    dog.body.tilt(-0.3)
    dog.prepare()
    dog.walk()
    dog.body.tilt(-0.3)
    for bad in (0.5, math.nan):
        with pytest.raises(ValueError, match="beyond its profile's limit"):
            dog.body.tilt(bad)
    dog.body.close()
    assert set(dog.link.calls) == {WALK, STILL, "StopMove"}


def test_a_stick_at_rest_is_no_touch(dog):
    assert not dog.report(handset=Handset(sticks=(0.03, -0.02))).events


@pytest.mark.parametrize(
    ("presses", "arms"),
    [
        ([(L1, 0.1), (ARM_CHORD, 1.2), (L1, 0.1)], True),
        ([(ARM_CHORD, 0.6)], False),
        ([(L1, 2)], False),
        ([(ARM_CHORD, 1.2), (ARM_CHORD | 1 << 8, 0.1)], False),
        ([(ARM_CHORD, 0.6), (0, 0.1), (ARM_CHORD, 0.6)], False),
    ],
)
def test_only_the_held_chord_arms_and_only_on_release(dog, presses, arms):
    for keys, seconds in presses:
        assert dog.report(seconds, handset=Handset(keys)).events == {"remote_takeover"}
    assert dog.report(handset=Handset()).events == {"remote_arm" if arms else "remote_takeover"}
    assert "remote_arm" not in dog.report(1).events


def test_the_chord_waits_for_the_slower_topic_and_not_for_a_lost_link(dog):
    dog.report(1.2, handset=Handset(ARM_CHORD))
    dog.body.on_handset(Handset())
    assert dog.body.state().events == {"remote_takeover"}
    dog.now += 2
    assert dog.report(handset=Handset()).events == {"remote_takeover"}


def test_heat_and_battery_clear_only_with_a_margin(dog):
    both = {"overheating", "battery_low"}
    assert not dog.report(hottest_motor_c=79, battery_percent=21).events
    assert dog.report(hottest_motor_c=80, battery_percent=20).events == both
    assert dog.report(hottest_motor_c=75, battery_percent=23).events == both
    assert not dog.report(hottest_motor_c=70, battery_percent=25).events


def test_not_moving_needs_a_command_and_no_progress(dog):
    dog.prepare()
    assert not dog.report(5).events
    for step in range(10):
        dog.walk()
        assert not dog.report(0.5, pose=Pose(2 + 0.03 * step, 1, 0)).events
    for _ in range(7):
        dog.walk()
        dog.report(0.5)
    assert dog.report(5).events == {"not_moving"}
    dog.prepare()
    assert not dog.report().events


def test_losing_either_kind_of_report_is_an_event(dog):
    dog.now += 4
    dog.body.on_motion(replace(dog.motion, stamp_s=9))
    assert dog.body.state().events == {"state_lost"}


def test_a_report_that_only_repeats_is_not_fresh(dog):
    t = dog.body.state().t
    state = dog.report(4, stamp_s=dog.motion.stamp_s)
    assert (state.t, state.events) == (t, {"state_lost"})


@pytest.mark.parametrize(
    ("silence_s", "reports", "changes"),
    [
        (0, [{"pose": Pose(2.19, 1, 0.1), "velocity": Twist(3.5, 0, 2)}], False),
        (2, [{}], False),
        (0, [{"posture": "lying", "foot_load": 0}] * 20 + [{"posture": "ready", "foot_load": 200}], False),
        (4, [{}], True),
        (0, [{"stamp_s": 0.1}], True),
        (0, [{"pose": Pose(2.3, 1, 0)}], True),
        (0, [{"pose": Pose(2, 1, 0.5)}], True),
        (0, [{"foot_load": 20}] * 15 + [{"foot_load": 200}], True),
        (0, [{"posture": "lying", "pose": Pose(2, 1, yaw)} for yaw in (0, 0.1, 0.2, 0.3)], True),
        (0, [{"roll_rad": 2}, {"roll_rad": 0}], True),
    ],
    ids=["running", "brief gap", "lay down", "long gap", "reboot", "jump", "twist", "lifted", "carried lying", "fell"],
)
def test_the_epoch_changes_when_odometry_cannot_be_trusted(dog, silence_s, reports, changes):
    dog.report(3)
    dog.now += silence_s
    epochs = [dog.report(**report).epoch for report in reports]
    assert set(epochs[:-1]) <= {dog.epoch} and (epochs[-1] != dog.epoch) == changes


@pytest.mark.parametrize("reported", [Twist(0.4, 0, 0), Twist(0, 0.4, 0)], ids=["body frame", "world frame"])
def test_velocity_comes_out_in_the_bodys_frame(dog, reported):
    for step in range(4):
        state = dog.report(pose=Pose(2, 1 + 0.02 * step, math.pi / 2), velocity=reported)
    assert astuple(state.velocity) == pytest.approx(astuple(WALK))


@pytest.mark.parametrize(
    ("posture", "code", "message"),
    [
        ("sitting", 3203, "lacks RiseSit"),
        ("lying", 4206, "code 4206"),
        ("lying", 3104, "not obey"),
        ("busy", 0, "trick"),
    ],
)
def test_a_robot_that_will_not_stand_is_explained_and_not_asked_twice(dog, monkeypatch, posture, code, message):
    monkeypatch.setattr(go2, "RISING_S", 0.1)
    dog.report(posture=posture)
    dog.link.code = code
    with pytest.raises(NavmcpError, match=message):
        dog.prepare()
    assert len(dog.link.calls) == len(set(dog.link.calls)) == (posture != "busy") + (code == 3104)


def test_it_does_not_stand_up_without_its_camera(dog, monkeypatch):
    monkeypatch.setattr(go2, "RISING_S", 0.1)
    with pytest.raises(NavmcpError, match="No camera"):
        dog.prepare(lambda: "No camera.")
    assert dog.link.calls == []


def test_empty_and_broken_samples_are_no_reports():
    default = pytest.importorskip("unitree_sdk2py.idl.default")
    sample = default.unitree_go_msg_dds__SportModeState_()
    assert read_motion(sample) is None and read_vitals(default.unitree_go_msg_dds__LowState_()) is None
    sample.imu_state.quaternion[0], sample.body_height = 1, 0.31
    assert read_motion(sample).posture == "ready"
    sample.error_code = 2011
    assert read_motion(sample).posture == "busy"
    sample.position[0] = math.nan
    assert read_motion(sample) is None


def test_requests_encoded_by_two_threads_at_once_do_not_blend():
    api = pytest.importorskip("unitree_sdk2py.idl.unitree_api.msg.dds_")
    sport._encode_requests_apart()

    def request(api_id, parameter):
        header = api.RequestHeader_(api.RequestIdentity_(1, api_id), api.RequestLease_(0), api.RequestPolicy_(0, True))
        return api.Request_(header, parameter, [])

    requests = [request(1003, "{}"), request(1008, '{"x": 0.4, "y": 0, "z": 0}')]
    alone, interval_s = [{each.serialize()} for each in requests], sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor() as pool:
            together = list(pool.map(lambda each: {each.serialize() for _ in range(3000)}, requests))
    finally:
        sys.setswitchinterval(interval_s)
    assert together == alone


def test_only_one_connected_interface_is_accepted(monkeypatch):
    def link(name, *flags):
        return {"ifname": name, "flags": flags, "addr_info": [{}, {"local": f"192.168.123.{len(name)}"}]}

    links, subnet = [link("eth0", "NO-CARRIER"), link("enP8p1s0", "LOWER_UP")], IPv4Network("192.168.123.0/24")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=json.dumps(links)))
    assert network.find_address(subnet, 0) == "192.168.123.8"
    links.append(link("wlan0", "LOWER_UP"))
    with pytest.raises(NavmcpError, match="enP8p1s0, wlan0"):
        network.find_address(subnet, 0)


def test_a_missing_sdk_says_in_one_line_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "unitree_sdk2py.core.channel", None)
    with pytest.raises(NavmcpError, match=r"^.*pip install --no-deps git\+.*@37116c5$"):
        sport.Sport(Go2Settings(), 0)


def test_bad_hardware_settings_are_refused():
    with pytest.raises(BadInput, match="No robot is configured"):
        stop_directly(Settings())
    for go2_settings, named in (({"subnet": "eth0"}, "subnet"), ({"battery_low_percent": 5}, "battery_critical")):
        with pytest.raises(BadInput, match=named):
            load_settings(None, {"hardware.go2": go2_settings})


def test_no_vendor_library_is_imported_until_it_is_chosen():
    code = "import sys, navmcp_edge.assembly.robots; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"unitree_sdk2py", "cyclonedds", "pyrealsense2", "DracoPy", "trimesh"} & set(modules)
