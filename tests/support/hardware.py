"""The real adapters against the simulated sport service. Only for use inside a network namespace."""

import time
from contextlib import contextmanager
from unittest import mock

from navmcp_edge.assembly import assemble, robots
from navmcp_edge.core.settings import Settings
from navmcp_edge.runtime.runtime import Runtime
from tests.support.isolation import require_isolation
from tests.support.missions import Household
from tests.support.standins import standin_models


def eventually(condition, wait_s=20):
    """Its first true value. The wait is long, so that a loaded machine only makes a test slow."""
    deadline = time.monotonic() + wait_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
    return value


def on_loopback(state_dir=".", **go2):
    hardware = {"robot": "go2", "go2": {"subnet": "127.0.0.0/8", **go2}}
    return Settings.model_validate({"hardware": hardware, "storage": {"state_dir": state_dir}})


@contextmanager
def camera_of(service):
    """Has `open_robot` take its pictures from the simulator behind the service."""
    require_isolation()
    healthy = mock.Mock(trouble=lambda: None)
    with mock.patch.multiple(robots, RealSense=lambda *_: healthy, PosedCamera=lambda *_: service):
        yield


@contextmanager
def real_household(service, folder, models=standin_models, **go2):
    """A runtime assembled as on the robot, not yet armed."""
    with camera_of(service), assemble(on_loopback(folder / "state", **go2), models) as built:
        home = Household(built, Runtime(built.parts))
        home.run(home.runtime.__aenter__())
        try:
            yield home
        finally:
            home.run(home.runtime.__aexit__())
