"""A strict stand-in for habitat-sim 0.3.3, for Python 3.9. It imports nothing of navmcp-edge.

It has only names that the real one has, with their argument order, defaults and types, and refuses all else. Where the
real one is lax (it lets a sensor's spec take any attribute) this is not. A scene file is JSON: boxes, each a low
corner, a high corner and a colour. Like a bare .glb it is z up, and is turned to y up on loading.
"""

import enum
import json
import os
from pathlib import Path

import numpy as np
from magnum import Vector2i, number

from habitat_sim._drawing import draw, turn
from habitat_sim._navmesh import PathFinder, vector

__version__ = os.environ.get("STANDIN_HABITAT_VERSION", "0.3.3")


class SensorType(enum.Enum):
    NONE, COLOR, DEPTH = range(3)


def _exactly(kind):
    def check(value):
        if type(value) is not kind:
            raise TypeError(f"incompatible function arguments: {value!r} is not a {kind.__name__}")
        return value

    return check


def _resolution(value):
    return tuple(_exactly(Vector2i)(value))


class _Bound:
    """A C++ structure: it is made with no arguments, and has fixed, typed fields."""

    def __init__(self):
        self.__dict__.update({name: default for name, (_, default) in self._fields.items()})

    def __setattr__(self, name, value):
        if name not in self._fields:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        self.__dict__[name] = self._fields[name][0](value)


class SimulatorConfiguration(_Bound):
    _fields = {"scene_id": (_exactly(str), ""), "load_semantic_mesh": (_exactly(bool), True)}  # noqa: RUF012


class ShortestPath(_Bound):
    _fields = {"requested_start": (vector, None), "requested_end": (vector, None)}  # noqa: RUF012


class CameraSensorSpec(_Bound):
    _fields = {  # noqa: RUF012
        "uuid": (_exactly(str), "rgba_camera"),
        "sensor_type": (_exactly(SensorType), SensorType.COLOR),
        "resolution": (_resolution, (128, 128)),
        "hfov": (number, 90.0),
        "position": (vector, (0.0, 1.5, 0.0)),
        "orientation": (vector, (0.0, 0.0, 0.0)),
    }


class NavMeshSettings(_Bound):
    _fields = {"agent_radius": (number, 0.1), "agent_height": (number, 1.5)}  # noqa: RUF012

    def set_defaults(self):
        self.__init__()


class AgentConfiguration:
    __slots__ = ("height", "radius", "sensor_specifications")

    def __init__(self, height=1.5, radius=0.1, sensor_specifications=()):
        self.height, self.radius = number(height), number(radius)
        self.sensor_specifications = [_exactly(CameraSensorSpec)(spec) for spec in sensor_specifications]


class AgentState:
    __slots__ = ("position", "rotation")

    def __init__(self, position, rotation):
        """A rotation that is a list runs x, y, z, w."""
        if not np.isfinite(position).all():
            raise ValueError(f"{position} contains non-finite values")
        if np.shape(rotation) != (4,) or not np.isclose(np.linalg.norm(rotation), 1, rtol=1e-4, atol=0):
            raise ValueError(f"{rotation} is not a unit length vector")
        self.position, self.rotation = position, rotation


class Configuration:
    __slots__ = ("agents", "sim_cfg")

    def __init__(self, sim_cfg, agents):
        self.sim_cfg = _exactly(SimulatorConfiguration)(sim_cfg)
        self.agents = [_exactly(AgentConfiguration)(agent) for agent in agents]


class Agent:
    __slots__ = ("_axes", "_position", "_specs")

    def __init__(self, specs):
        self._specs, self._position, self._axes = specs, np.zeros(3), np.eye(3)

    def set_state(self, state, reset_sensors=True):
        *axis, w = _exactly(AgentState)(state).rotation
        cross = np.cross(np.eye(3), axis)
        self._position, self._axes = vector(state.position), np.eye(3) + 2 * w * cross + 2 * cross @ cross


class Simulator:
    __slots__ = ("_agents", "_boxes", "_buffers", "pathfinder")
    _open = []  # noqa: RUF012

    def __init__(self, config):
        if not _exactly(Configuration)(config).agents:
            raise RuntimeError("Config has not agents specified.")
        if self._open:
            raise SystemExit("Another simulator still holds the OpenGL context.")
        scene = Path(config.sim_cfg.scene_id)
        if scene.read_bytes() == b"abort":  # As the real one does on some files, and when it has no OpenGL.
            os._exit(134)
        try:
            boxes = np.array(json.loads(scene.read_bytes()), float)
        except ValueError:
            raise AssertionError(f"ESP_CHECK failed: Error loading general mesh data from {scene}") from None
        corners = boxes[:, :2] @ turn(0, -np.pi / 2).T.round()
        self._boxes = corners.min(axis=1), corners.max(axis=1), boxes[:, 2]
        self._agents, self._buffers = [Agent(agent.sensor_specifications) for agent in config.agents], {}
        self.pathfinder = PathFinder(*self._boxes[:2])
        self.pathfinder.load_nav_mesh(str(scene.with_suffix(".navmesh")))
        self._open.append(self)

    def close(self, destroy=True):
        self._agents = []
        self._open.clear()

    def recompute_navmesh(self, pathfinder, navmesh_settings):
        settings = _exactly(NavMeshSettings)(navmesh_settings)
        return _exactly(PathFinder)(pathfinder)._build(settings.agent_radius, settings.agent_height)

    def get_agent(self, agent_id):
        return self._agents[agent_id]

    def get_sensor_observations(self, agent_ids=0):
        """Each picture is an upside-down view of a buffer that the next one overwrites."""
        agent, pictures = self._agents[_exactly(int)(agent_ids)], {}
        for spec in agent._specs:
            about_x, about_y, about_z = spec.orientation
            axes = agent._axes @ turn(2, about_z) @ turn(1, about_y) @ turn(0, about_x)
            eye = agent._position + agent._axes @ spec.position
            picture = draw(self._boxes, eye, axes, spec.resolution, spec.hfov, spec.sensor_type is SensorType.COLOR)
            buffer = self._buffers.setdefault((agent_ids, spec.uuid), np.empty_like(picture))
            buffer[:] = picture[::-1]
            pictures[spec.uuid] = np.flip(buffer, axis=0)
        return pictures
