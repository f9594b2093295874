"""A Go2's sport service on the real SDK's server, in a process of its own, with our simulator for its legs.

It follows Unitree's published interface, and departs from it as owners report that MCF firmware does.
"""

import json
import math
import multiprocessing
import struct
import threading
import time
from functools import partial

import numpy as np

from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.sim.robot import Simulation
from navmcp_edge.sim.traits import field_traits
from tests.support.isolation import require_isolation

CALLS = {1002: "BalanceStand", 1003: "StopMove", 1004: "StandUp", 1007: "Euler", 1008: "Move", 1010: "RiseSit"}
CALLS |= {1005: "StandDown", 1006: "RecoveryStand", 1028: "Pose"}
POSTURES = {"balance": (1013, 1), "locked": (1002, 6), "lying": (1004, 5), "damping": (1001, 7), "sitting": (1007, 10)}
POSTURES |= {"posing": (1091, 2), "lying as 100": (100, 0), "locked as 100": (100, 6)}
"""The `error_code` of firmware 1.1.6 and later, and the `mode` of earlier firmware."""
NORMAL = {
    "firmware": "new",
    "posture": "balance",
    "version": "1.0.0.1",
    "battery": 80,
    "motor_c": 40,
    "roll": 0.0,
    "keys": 0,
    "stick": 0.0,
    "stuck": False,
    "rising_s": 0.1,
    "ignores": (),
    "leaves_pose_on": "BalanceStand",
    "lifted": False,
    "lidar": False,
}
CLOUD_OFFSETS = {"x": 0, "y": 4, "z": 8, "intensity": 16, "ring": 20, "time": 24}
_UNFIT, _POSE_S = 4206, 0.5
_UPRIGHT = ("balance", "locked", "posing", "locked as 100")


class SportService:
    """The test's handle on the process. It is also a camera, of the same simulated robot."""

    def __init__(self, scene, start, address="127.0.0.1"):
        self._place, self._lock = (scene, start, address), threading.Lock()
        self.start()

    def start(self):
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, *self._place), daemon=True)
        self._process.start()
        theirs.close()
        self._pipe.recv()

    def kill(self):
        self._process.kill()
        self._process.join()

    def set(self, **conditions):
        self._ask("set", conditions)

    def reset(self, **conditions):
        self._ask("reset", conditions)

    def calls(self):
        """Each call's name, and its parameters."""
        return self._ask("heard")

    def names(self):
        return [name for name, _ in self.calls()]

    def still_t(self):
        """When the first zero Move after the last other one came, by the system's monotonic clock."""
        return self._ask("still_t")

    def truth(self):
        """The true pose, and the collisions so far."""
        return self._ask("truth")

    def depth(self):
        return self._ask("depth")

    def view(self, *, still=False):
        return self._ask("view", still)

    def _ask(self, *request):
        with self._lock:
            self._pipe.send(request)
            return self._pipe.recv()


class _Dog:
    def __init__(self, scene, start):
        self._sim = Simulation(scene, RobotProfile(), Pose(*start), time.monotonic, traits=field_traits(0))
        self._body, self._camera = self._sim.robot.body, self._sim.robot.camera
        self._booted, self._now, self._calls, self._rising = time.monotonic(), dict(NORMAL), [], None
        self.server, self._still_t = None, None

    def reset(self, conditions):
        self._body.stop()
        self._calls, self._rising = [], None
        self.set(NORMAL | conditions)

    def set(self, conditions):
        self._now.update(conditions)
        self.server._SetApiVersion(self._now["version"])

    def heard(self):
        return list(self._calls)

    def still_t(self):
        return self._still_t

    def truth(self):
        return self._sim.true_pose, self._sim.collisions

    def depth(self):
        return self._camera.depth()

    def view(self, still):
        return self._camera.view(still=still)

    def handle(self, api_id, text):
        name, now, given = CALLS.get(api_id, str(api_id)), self._now, json.loads(text)
        self._calls.append((name, given))
        posture = now["posture"]
        if name == "Move":
            self._still_t = None if any(given.values()) else self._still_t or time.monotonic()
        if name in now["ignores"]:
            pass
        elif posture == "posing" and name == now["leaves_pose_on"]:
            self._sim.robot.tilt(0.0)
            now["posture"] = "balance"
        elif name == "Move" and posture == "balance" and not now["stuck"]:
            self._body.move(Twist(given["x"], given["y"], given["z"]))
        elif name == "Euler" and (posture == "posing" or (posture == "balance" and now["firmware"] == "old")):
            self._sim.robot.tilt(given["y"])
        elif name == "Pose" and given["data"] and posture == "balance":
            self._rising = time.monotonic() + _POSE_S, "posing"
        elif name == "StopMove":
            self._body.stop()
        elif name == "BalanceStand" and posture != "posing":
            if posture not in _UPRIGHT:
                return _UNFIT, ""
            now["posture"] = "balance"
        elif name in ("StandUp", "RiseSit"):
            if (name == "RiseSit") != (posture == "sitting"):
                return _UNFIT, ""
            self._rising = time.monotonic() + now["rising_s"], "locked"
        elif name in ("RecoveryStand", "StandDown") and posture != "posing":
            self._rising = time.monotonic() + now["rising_s"], "lying as 100" if name == "StandDown" else "balance"
        return 0, "{}"

    def start_publishing(self):
        from unitree_sdk2py.core.channel import ChannelPublisher
        from unitree_sdk2py.idl import default
        from unitree_sdk2py.idl.sensor_msgs.msg.dds_ import PointCloud2_

        samples = {
            "rt/lf/sportmodestate": default.unitree_go_msg_dds__SportModeState_(),
            "rt/lf/lowstate": default.unitree_go_msg_dds__LowState_(),
            "rt/wirelesscontroller": default.unitree_go_msg_dds__WirelessController_(),
        }
        writers = [ChannelPublisher(topic, type(sample)) for topic, sample in samples.items()]
        # Topics are made on one thread only: the binding encodes every type's description in one shared buffer.
        clouds = ChannelPublisher("rt/utlidar/cloud", PointCloud2_)
        for writer in (*writers, clouds):
            writer.Init()
        threading.Thread(target=self._publish, args=(writers, samples), daemon=True).start()
        threading.Thread(target=self._publish_clouds, args=(clouds,), daemon=True).start()

    def _publish_clouds(self, writer):
        from unitree_sdk2py.idl.default import std_msgs_msg_dds__Header_
        from unitree_sdk2py.idl.sensor_msgs.msg.dds_ import PointCloud2_, PointField_

        fields = [PointField_(name, offset, 4 if name == "ring" else 7, 1) for name, offset in CLOUD_OFFSETS.items()]
        while True:
            time.sleep(1 / 15)
            if self._now["lidar"]:
                state, sweep = self._body.state(), self._sim.robot.lidar()
                to_body = RobotProfile().lidar_to_body(state.roll_rad, state.pitch_rad)
                rows = np.zeros((len(sweep.points), 8), "<f4")
                rows[:, :3] = (sweep.points - to_body[:3, 3]) @ to_body[:3, :3]
                header, data = std_msgs_msg_dds__Header_(), list(rows.tobytes())
                writer.Write(PointCloud2_(header, 1, len(rows), fields, False, 32, len(data), data, True))

    def _publish(self, writers, samples):
        while True:
            self._describe(*samples.values())
            for writer, sample in zip(writers, samples.values(), strict=True):
                writer.Write(sample)
            time.sleep(0.05)

    def _describe(self, sport, low, handset):
        if self._rising and time.monotonic() > self._rising[0]:
            self._now["posture"], self._rising = self._rising[1], None
        now, state = dict(self._now), self._body.state()
        code, mode = POSTURES[now["posture"]]
        sport.error_code, sport.mode = (code, 0) if now["firmware"] == "new" else (0, mode)
        sport.stamp.sec, sport.stamp.nanosec = divmod(int((state.t - self._booted) * 1e9), 10**9)
        sport.body_height = 0.32 if now["posture"] in _UPRIGHT else 0.096
        low.foot_force = [5 if now["lifted"] or now["posture"] not in _UPRIGHT else 60] * 4
        sport.foot_force = [0] * 4 if now["firmware"] == "new" else low.foot_force
        sport.position = [*state.pose.xy, sport.body_height]
        sport.velocity, sport.yaw_speed = [state.velocity.vx, state.velocity.vy, 0.0], state.velocity.wz
        sport.imu_state.rpy = [state.roll_rad + now["roll"], state.pitch_rad, state.pose.yaw]
        sport.imu_state.quaternion = [math.cos(state.pose.yaw / 2), 0.0, 0.0, math.sin(state.pose.yaw / 2)]
        low.power_v, low.bms_state.soc, low.motor_state[7].temperature = 28.0, now["battery"], now["motor_c"]
        remote = bytearray(40)
        struct.pack_into("<H", remote, 2, now["keys"])
        struct.pack_into("<f", remote, 20, now["stick"])
        low.wireless_remote, handset.keys, handset.ly = list(remote), now["keys"], now["stick"]


def _serve(pipe, scene, start, address):
    require_isolation()
    from unitree_sdk2py.core import channel
    from unitree_sdk2py.rpc import server, server_base

    server.print = server_base.print = lambda *_: None
    channel.ChannelConfigHasInterface = (
        f'<CycloneDDS><Domain Id="any"><General><Interfaces><NetworkInterface address="{address}"/>'
        "</Interfaces></General></Domain></CycloneDDS>"
    )
    channel.ChannelFactoryInitialize(0, "lo")
    dog = _Dog(scene, start)
    dog.server = server.Server("sport")
    for api_id in range(1001, 2060):  # All of them, so that a forbidden call would be heard.
        dog.server._RegistHandler(api_id, partial(dog.handle, api_id), False)
    dog.reset({})
    dog.start_publishing()
    dog.server.Start(False)
    pipe.send("ready")
    while True:
        name, *arguments = pipe.recv()
        pipe.send(getattr(dog, name)(*arguments))
