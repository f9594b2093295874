"""The link to a Go2's sport service, through Unitree's SDK. Nothing else imports that."""

from __future__ import annotations

import importlib
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Protocol

from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Floats, Twist
from navmcp_edge.core.settings.hardware import Go2Settings
from navmcp_edge.robot.lidar import TOPIC, read_cloud
from navmcp_edge.robot.network import RETRY_S, find_address
from navmcp_edge.robot.reports import Handset, Motion, Vitals, read_handset, read_motion, read_vitals

log = logging.getLogger(__name__)

Request = Literal["BalanceStand", "StopMove", "StandUp", "StandDown", "RecoveryStand", "RiseSit"]
ALLOWED = {
    "BalanceStand": 1002,
    "StopMove": 1003,
    "StandUp": 1004,
    "StandDown": 1005,
    "RecoveryStand": 1006,
    "Euler": 1007,
    "Move": 1008,
    "RiseSit": 1010,
    "Pose": 1028,
}
"""The only calls registered with the SDK, which refuses any other before it is sent."""

OK, NOT_SENT, NO_REPLY, UNSUPPORTED = 0, 3102, 3104, 3203
MOVE_WAIT_S = 0.05
"""Under the SDK's 0.1 s polling step, so a Move that finds no service is dropped and never sent late. Zero fails."""
REPLY_WAIT_S = 0.3
"""Standing up may take longer to reply. That cancels nothing, and the state shows the outcome."""
SDK_SOURCE = "git+https://github.com/unitreerobotics/unitree_sdk2_python@37116c5"

_DDS_CONFIG = """<CycloneDDS><Domain Id="any"><General><Interfaces>
<NetworkInterface address="$__IF_NAME__$" priority="default" multicast="default"/>
</Interfaces></General></Domain></CycloneDDS>"""
"""The SDK's own traces to /tmp/cdds.LOG, and fails if another user left that file behind."""
_PRINTERS = ("core.channel", "rpc.client", "rpc.client_stub", "utils.future")


class Listener(Protocol):
    """Called on DDS's own threads, so each must be quick."""

    def on_motion(self, motion: Motion) -> None: ...

    def on_vitals(self, vitals: Vitals) -> None: ...

    def on_handset(self, handset: Handset) -> None: ...


class SportLink(Protocol):
    def move(self, velocity: Twist) -> None: ...

    def tilt(self, pitch_rad: float) -> None: ...

    def pose(self, on: bool) -> None: ...

    def request(self, name: Request) -> int: ...

    def version(self) -> str | None: ...


class Sport:
    """Any thread may call it, and no call waits for another. DDS starts once in a process and is never shut down."""

    def __init__(self, settings: Go2Settings, wait_s: float) -> None:
        self._channel = _sdk("core.channel")
        for name in _PRINTERS:  # They report failures on standard output, which belongs to --json and to MCP.
            _sdk(name).print = lambda *words: log.debug("%s", words)
        self._channel.ChannelConfigHasInterface = _DDS_CONFIG
        _encode_requests_apart()
        self._join(settings, wait_s)
        self._asker, self._mover = _client(REPLY_WAIT_S), _client(MOVE_WAIT_S)
        self._subscribers: list[Any] = []

    def listen(self, listener: Listener) -> None:
        """The slow topics give 20 reports a second. Decoding the fast ones would take an eighth of a core."""
        types = _sdk("idl.unitree_go.msg.dds_")
        for topic, kind, read, tell in (
            ("rt/lf/sportmodestate", types.SportModeState_, read_motion, listener.on_motion),
            ("rt/lf/lowstate", types.LowState_, read_vitals, listener.on_vitals),
            ("rt/wirelesscontroller", types.WirelessController_, read_handset, listener.on_handset),
        ):
            self._subscribe(topic, kind, partial(_deliver, read, tell))

    def listen_to_lidar(self, tell: Callable[[Floats], None]) -> None:
        self._subscribe(TOPIC, _sdk("idl.sensor_msgs.msg.dds_").PointCloud2_, partial(_deliver, read_cloud, tell))

    def _subscribe(self, topic: str, kind: Any, deliver: Callable[[Any], None]) -> None:
        self._subscribers.append(self._channel.ChannelSubscriber(topic, kind))
        # With no queue: the SDK's drops the newest sample when full, and dies at its first exception.
        self._subscribers[-1].Init(deliver, 0)

    def move(self, velocity: Twist) -> None:
        """Its return code is ignored, since it stays 0 for ten seconds after the service has died."""
        self._mover.Move(velocity.vx, velocity.vy, velocity.wz)

    def tilt(self, pitch_rad: float) -> None:
        """Waits for the reply no longer than a Move would for the service. The body's reports show the outcome."""
        self._mover.Euler(0.0, pitch_rad, 0.0)

    def pose(self, on: bool) -> None:
        self._asker.Pose(on)

    def request(self, name: Request) -> int:
        if name not in ALLOWED:
            raise ValueError(f"{name} is not among the calls allowed: {', '.join(ALLOWED)}.")
        return int(getattr(self._asker, name)())

    def version(self) -> str | None:
        """None if there is no service. Empty if there is one that does not say, as MCF firmware may not."""
        code, version = self._asker.GetServerApiVersion()
        return None if code == NOT_SENT else str(version or "")

    def close(self) -> None:
        while self._subscribers:
            self._subscribers.pop().Close()

    def _join(self, settings: Go2Settings, wait_s: float) -> None:
        deadline = time.monotonic() + wait_s
        while True:
            address = find_address(settings.subnet, deadline - time.monotonic())
            try:
                self._channel.ChannelFactoryInitialize(0, address)
                return
            except Exception:  # The SDK raises nothing narrower.
                if time.monotonic() >= deadline:
                    raise NavmcpError(
                        f"DDS would not start on {address}. Check that the interface is up and CycloneDDS is 0.10."
                    ) from None
                time.sleep(RETRY_S)


def _sdk(module: str) -> Any:
    try:
        return importlib.import_module(f"unitree_sdk2py.{module}")
    except Exception as error:  # The Python binding raises its own kind when the C library is missing.
        raise NavmcpError(
            f"Unitree's SDK cannot be loaded ({str(error).partition(chr(10))[0]}). With CYCLONEDDS_HOME set to a "
            f"CycloneDDS 0.10, run: pip install cyclonedds==0.10.2 && pip install --no-deps {SDK_SOURCE}"
        ) from None


def _encode_requests_apart() -> None:
    """CycloneDDS encodes all messages of a type in one buffer, so two threads could send a blend of their calls."""
    idl, buffers = (importlib.import_module(name) for name in ("cyclonedds.idl", "cyclonedds.idl._support"))

    def serialize(request: Any, **options: Any) -> Any:
        return idl.IdlStruct.serialize(request, buffer=buffers.Buffer(), **options)

    _sdk("idl.unitree_api.msg.dds_").Request_.serialize = serialize


def _client(wait_s: float) -> Any:
    client = _sdk("go2.sport.sport_client").SportClient()
    client.SetTimeout(wait_s)
    for api_id in ALLOWED.values():  # In place of `Init`, which registers flips and jumps too.
        client._RegistApi(api_id, 0)
    return client


def _deliver(read: Callable[[Any], Any], tell: Callable[[Any], None], sample: Any) -> None:
    if (report := read(sample)) is not None:
        tell(report)
