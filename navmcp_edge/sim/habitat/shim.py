"""Serves habitat-sim to navmcp-edge on a Unix socket. Run it in Habitat's environment: python shim.py SOCKET

It needs Python 3.9, habitat-sim 0.3.3 and msgpack, and nothing of navmcp-edge.

A message is a msgpack map behind its length, four bytes, big-endian. The shim greets, then answers each request once.
Poses on the wire are z up: Habitat's (x, y, z) is (x, -z, y), and a yaw of 0 faces +x.
"""

from __future__ import annotations

import argparse
import math
import os
import select
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

PROTOCOL = 2
HABITAT_SIM = "0.3.3"
MAX_REQUEST_BYTES = 2**16
MAX_PICTURE_PIXELS = 4096
"""A side. The largest picture then fits in a reply."""
MAX_REPLY_BYTES = 2**26
FLOOR_BAND_M = 0.5
"""Navmesh this near the start's height is on its floor. Habitat's own top-down views allow the same."""
START_SLACK_M = 0.3
"""A start may be this far beside the navmesh, since a wider agent's lies further from the walls."""
PUBLISHED_AGENT_M = (0.1, 1.5)
"""The radius and height for which data sets' navmeshes are made: Habitat's defaults."""
_STRIDE_M = 0.025
_BLOCKED_M = 1e-4
"""More than float32 loses across a building."""
_FEET = {"position_m": (0.0, 0.0, FLOOR_BAND_M), "tilt_down_deg": 90.0, "size": (8, 8), "hfov_deg": 20.0}
_CLIENT_S = 30.0
"""For the rest of a message that has begun."""


class Refused(Exception):
    """This request cannot be met, though another may be."""


def send(link: socket.socket, message: dict[str, Any]) -> None:
    packed = msgpack.packb(message)
    link.sendall(len(packed).to_bytes(4, "big") + packed)


def receive(link: socket.socket, limit_bytes: int) -> dict[str, Any]:
    """Raises `OSError` if the link fails, and `ValueError` if what it carries is not a message."""
    size = int.from_bytes(_read(link, 4), "big")
    if size > limit_bytes:
        raise ValueError(f"a message of {size} bytes, over the limit of {limit_bytes}")
    message = msgpack.unpackb(_read(link, size))
    if not isinstance(message, dict):
        raise ValueError("a message that is not a map")
    return message


def _read(link: socket.socket, size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (more := link.recv(min(size - len(data), 2**20))):
            raise ConnectionError("it closed the connection")
        data += more
    return data


class World:
    """One scene, and an agent that keeps to one floor of it. Each camera has a Habitat agent, so is drawn alone."""

    def __init__(self, scene: str, radius_m: float, height_m: float, cameras: dict[str, Any]) -> None:
        import habitat_sim

        if not Path(scene).is_file():
            raise Refused(f"The Habitat shim finds no scene file {scene}. Give its path as the shim sees it.")
        cameras = {**cameras, "feet": _FEET}
        self._cameras = list(cameras)
        backend = habitat_sim.SimulatorConfiguration()
        backend.scene_id, backend.load_semantic_mesh = scene, False
        agents = [
            habitat_sim.AgentConfiguration(height_m, radius_m, [_sensor(name, **camera)])
            for name, camera in cameras.items()
        ]
        try:
            self._sim = habitat_sim.Simulator(habitat_sim.Configuration(backend, agents))
        except (AssertionError, RuntimeError) as error:
            raise Refused(f"Habitat cannot load the scene {scene}: {error}") from None
        try:
            self._find_navmesh(Path(scene).with_suffix(".navmesh"), radius_m, height_m)
        except Refused:
            self.close()
            raise

    def _find_navmesh(self, file: Path, radius_m: float, height_m: float) -> None:
        import habitat_sim

        if (radius_m, height_m) == PUBLISHED_AGENT_M and file.is_file():
            if not self._sim.pathfinder.load_nav_mesh(str(file)):
                raise Refused(f"The navmesh {file} is damaged. Fetch it again, or remove it to have one computed.")
            return
        settings = habitat_sim.NavMeshSettings()
        settings.set_defaults()
        settings.agent_radius, settings.agent_height = radius_m, height_m
        if not self._sim.recompute_navmesh(self._sim.pathfinder, settings):
            raise Refused(f"Habitat finds no floor beside {file} for this robot. It takes a bare .glb to be z up.")

    def close(self) -> None:
        self._sim.close()

    def place(self, x: float, y: float, z: float, yaw: float) -> dict[str, Any]:
        paths = self._sim.pathfinder
        snapped = paths.snap_point(_to_habitat(x, y, z))
        near = _from_habitat(snapped)
        if not (math.dist(near[:2], (x, y)) <= START_SLACK_M and abs(near[2] - z) <= FLOOR_BAND_M):  # NaN if far off.
            hint = "No navmesh is near" if math.isnan(near[0]) else "The nearest is {:.2f},{:.2f} at height {:.2f}"
            raise Refused(f"The start {x:g},{y:g} at height {z:g} is not on walkable floor. {hint.format(*near)}.")
        self._at, self._yaw, self._floor_z, self._sunk_m = near, yaw, near[2], 0.0

        corners = [_from_habitat(vertex) for vertex in paths.build_navmesh_vertices(paths.get_island(snapped))]
        a, b, c = np.reshape(corners, (-1, 3, 3)).transpose(1, 0, 2)
        on_floor = np.abs((a + b + c)[:, 2] / 3 - self._floor_z) <= FLOOR_BAND_M
        area_m2 = float(np.linalg.norm(np.cross(b - a, c - a), axis=1)[on_floor].sum() / 2)
        low, high = (_from_habitat(corner) for corner in paths.get_bounds())
        bounds_m2 = abs((high[0] - low[0]) * (high[1] - low[1]))
        return {"pose": (*near[:2], yaw), "area_m2": area_m2, "bounds_m2": bounds_m2}

    def move(self, forward_m: float, left_m: float, turn_rad: float) -> dict[str, Any]:
        """Along an arc, sliding along what is in the way, as Habitat's own actions do."""
        strides, blocked = max(math.ceil(math.hypot(forward_m, left_m) / _STRIDE_M), 1), False
        for _ in range(strides):
            cos, sin = (part(self._yaw + turn_rad / strides / 2) / strides for part in (math.cos, math.sin))
            self._yaw += turn_rad / strides
            if forward_m or left_m:
                blocked |= self._step(cos * forward_m - sin * left_m, sin * forward_m + cos * left_m)
        return {"pose": (*self._at[:2], self._yaw), "blocked": blocked}

    def _step(self, dx: float, dy: float) -> bool:
        x, y, z = self._at
        reached = _from_habitat(self._sim.pathfinder.try_step(_to_habitat(x, y, z), _to_habitat(x + dx, y + dy, z)))
        if abs(reached[2] - self._floor_z) > FLOOR_BAND_M:  # The navmesh goes on up or down the stairs.
            return True
        blocked = math.dist(reached[:2], (x + dx, y + dy)) > _BLOCKED_M
        self._at = reached if blocked else (x + dx, y + dy, reached[2])
        return blocked

    def distance(self, goal: list[float]) -> dict[str, Any]:
        """The shortest walk from the agent; None if there is none."""
        import habitat_sim

        path = habitat_sim.ShortestPath()
        path.requested_start, path.requested_end = _to_habitat(*self._at), _to_habitat(*goal)
        return {"metres": float(path.geodesic_distance) if self._sim.pathfinder.find_path(path) else None}

    def look(self, cameras: list[str]) -> dict[str, Any]:
        """Depth as little-endian float32 metres, 0 where unknown; colour as RGB bytes. Top row first."""
        # A navmesh is made of voxels 0.2 m high, so floats above the floor, which would then look like a drop.
        below_m = self._draw("feet", self._at[2]) - FLOOR_BAND_M
        if (felt := np.abs(below_m) < 0.9 * FLOOR_BAND_M).any():  # Otherwise the scan has a hole here.
            self._sunk_m = float(np.median(below_m[felt]))
        pictures = {name: self._draw(name, self._at[2] - self._sunk_m) for name in cameras}
        return {name: (it.astype("<f4") if it.ndim == 2 else it[..., :3]).tobytes() for name, it in pictures.items()}

    def _draw(self, camera: str, z: float) -> Any:
        import habitat_sim

        x, y, _ = self._at
        half_rad = (self._yaw - math.pi / 2) / 2  # Unturned, an agent faces -z, which is our +y.
        state = habitat_sim.AgentState(
            position=np.array([x, z, -y], np.float32), rotation=[0.0, math.sin(half_rad), 0.0, math.cos(half_rad)]
        )
        agent = self._cameras.index(camera)
        self._sim.get_agent(agent).set_state(state)
        return self._sim.get_sensor_observations(agent)[camera]


def _sensor(name: str, position_m: Any, tilt_down_deg: Any, size: Any, hfov_deg: Any) -> Any:
    import habitat_sim
    import magnum

    if not all(0 < pixels <= MAX_PICTURE_PIXELS for pixels in size):
        raise Refused(f"The {name} camera is {size[0]} x {size[1]} pixels. The most is {MAX_PICTURE_PIXELS} a side.")
    forward_m, left_m, up_m = position_m
    spec = habitat_sim.CameraSensorSpec()
    spec.uuid, spec.resolution, spec.hfov = name, magnum.Vector2i(size[1], size[0]), hfov_deg
    spec.sensor_type = habitat_sim.SensorType.DEPTH if name in ("depth", "feet") else habitat_sim.SensorType.COLOR
    spec.position = magnum.Vector3(-left_m, up_m, -forward_m)
    spec.orientation = magnum.Vector3(-math.radians(tilt_down_deg), 0.0, 0.0)
    return spec


def _to_habitat(x: float, y: float, z: float) -> Any:
    import magnum

    return magnum.Vector3(x, z, -y)


def _from_habitat(point: Any) -> tuple[float, float, float]:
    return point[0], -point[2], point[1]


class Shim:
    """Serves one client at a time, and keeps its scene loaded for the next."""

    def __init__(self) -> None:
        self._world: World | None = None
        self._loaded: object = None

    def serve(self, listener: socket.socket) -> None:
        client: socket.socket | None = None
        while True:
            ready = select.select([listener, client] if client else [listener], [], [])[0]
            if client and client in ready:  # First, so that one who has just left is not in the way of the next.
                try:
                    send(client, self._answer(receive(client, MAX_REQUEST_BYTES)))
                except (OSError, ValueError):
                    client.close()
                    client = None
                continue
            newcomer = listener.accept()[0]
            newcomer.settimeout(_CLIENT_S)
            with suppress(OSError):
                send(newcomer, {"protocol": PROTOCOL, "busy": client is not None})
            if client:
                newcomer.close()
            client = client or newcomer

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            action = request.pop("do")
            if action == "load":
                return self._load(**request)
            if self._world is None:
                raise Refused("No scene is loaded.")
            world = self._world
            actions: dict[str, Any] = {"move": world.move, "look": world.look, "distance": world.distance}
            return dict(actions[action](**request))
        except Refused as error:
            return {"refused": str(error)}
        except Exception as error:
            traceback.print_exc()
            return {"failed": f"{type(error).__name__}: {error}"}

    def _load(self, world: dict[str, Any], start: list[float]) -> dict[str, Any]:
        if self._world is None or world != self._loaded:
            old, self._world = self._world, None
            if old:
                old.close()  # First, since Habitat has one OpenGL context.
            self._world, self._loaded = World(**world), world
        return self._world.place(*start)


def _end_at_eof() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve habitat-sim to navmcp-edge.")
    parser.add_argument("socket", type=Path, help="the Unix socket to make; give navmcp the same with --habitat")
    parser.add_argument("--until-eof", action="store_true", help="end when standard input closes")
    given = parser.parse_args()
    path = given.socket
    if given.until_eof:
        threading.Thread(target=_end_at_eof, daemon=True).start()
    try:
        import habitat_sim
    except ImportError as error:
        sys.exit(f"Cannot import habitat_sim ({error}). Run this script in Habitat's own environment.")
    if habitat_sim.__version__ != HABITAT_SIM:
        sys.exit(f"This shim is for habitat-sim {HABITAT_SIM}, not {habitat_sim.__version__}. Install that version.")
    os.umask(0o177)  # Whoever can connect can have any file of this user's opened as a scene.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as probe:
        try:
            if path.is_socket() and probe.connect_ex(str(path)):  # Left by a shim that was killed.
                path.unlink()
            listener.bind(str(path))
        except OSError as error:
            sys.exit(f"Cannot listen on {path}: {error.strerror or error}. Choose another path.")
        try:
            listener.listen()
            print(f"Listening on {path}", flush=True)
            if given.until_eof:  # Nobody reads the pipe after that line, and Habitat's log would fill it.
                os.dup2(2, 1)
            with suppress(KeyboardInterrupt):
                Shim().serve(listener)
        finally:
            path.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
