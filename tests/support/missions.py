"""Whole missions in a small flat of painted boxes, with stand-in perception."""

import sys
from contextlib import contextmanager

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.assembly import assemble
from navmcp_edge.core.records import ToolCall
from navmcp_edge.core.settings import load_settings
from navmcp_edge.runtime.runtime import Runtime
from tests.support.scenes import block, rooms
from tests.support.standins import paint, standin_models

START = (2.0, 2.0, 0.0)
NAVMCP = [sys.executable, "-m", "tests.support.standins"]
"""The command line with stand-in models. Run it from the checkout's root."""


def flat():
    """A bedroom with a bed and a guitar, and through its door a living room with a sofa, a TV and three chairs."""
    chairs = [block(x, 0.3, (0.4, 0.4, 0.8), paint("chair")) for x in (5.2, 6.3, 7.4)]
    return rooms(
        extras=[
            block(1.1, 3.45, (2.0, 1.0, 0.55), paint("bed")),
            block(1.0, 0.15, (0.35, 0.15, 1.0), paint("guitar")),
            block(5.2, 3.55, (1.8, 0.8, 0.8), paint("sofa")),
            block(7.9, 3.2, (0.1, 1.0, 0.6), paint("tv"), z=0.4),
            *chairs,
        ]
    )


def save(scene, folder):
    """trimesh is imported only here, so that a test on the real adapters can show that they do without it."""
    from navmcp_edge.sim.gltf import save_scene

    save_scene(scene or flat(), folder / "scene.glb")


def scene_options(folder, scene=None, start=START):
    """Command-line options for a mission in the flat."""
    save(scene, folder)
    return [
        "--scene",
        str(folder / "scene.glb"),
        "--start={},{},{}".format(*start),
        "--state-dir",
        str(folder / "state"),
    ]


class Household:
    """An armed runtime that a test drives from outside its loop."""

    def __init__(self, built, runtime):
        self.built, self.runtime, self.run = built, runtime, built.loop.run_until_complete
        self.reports = []

    def ask(self, text, choices=(), planner=None):
        planner = planner or self.built.planner(self.reports.append)
        return self.run(self.runtime.ask(understand(text, choices), planner, self.reports.append))

    def start(self, text, choices=()):
        self.end()
        return self.run(self.runtime.start(understand(text, choices)))

    def call(self, tool, **arguments):
        """As a planner that is given each picture that it asks for."""
        mission = self.runtime.mission
        result = self.run(mission.call(ToolCall(tool, arguments), "test")).result
        mission.evidence.delivered(result.get("picture", ""))
        return result

    def end(self):
        """Close any mission, leaving the robot armed."""
        result = self.runtime.mission and self.run(self.runtime.mission.close("test"))
        self.run(self.runtime.arm())
        return result


@contextmanager
def household(folder, scene=None, start=START, models=standin_models, **settings):
    """Settings are given by keyword, as in `mission__time_limit_s=30`."""
    save(scene, folder)
    given = {"sim.scene": folder / "scene.glb", "sim.start": start, "storage.state_dir": folder / "state"}
    given |= {name.replace("__", "."): value for name, value in settings.items()}
    with assemble(load_settings(None, given), models) as built:
        home = Household(built, Runtime(built.parts))
        home.run(home.runtime.__aenter__())
        try:
            home.run(home.runtime.arm())
            yield home
        finally:
            if home.runtime.mission:
                home.run(home.runtime.mission.close("test"))
            home.run(home.runtime.__aexit__())
