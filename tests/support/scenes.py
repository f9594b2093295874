"""Small scenes of boxes. Rooms start at the origin and lie along +x; colours are sRGB from 0 to 1."""

import numpy as np

from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.sim.robot import Simulation
from navmcp_edge.sim.scene import Part, Scene, box

WALL_M = 0.1
HEIGHT_M = 2.5
DOOR_HEIGHT_M = 2.05
PLASTER, WOOD, GREY = (0.9, 0.88, 0.82), (0.6, 0.45, 0.3), (0.5, 0.5, 0.5)
RED, GREEN, BLUE = (0.8, 0.1, 0.1), (0.1, 0.6, 0.15), (0.1, 0.2, 0.8)


def block(x, y, size=(0.5, 0.5, 0.5), rgb=GREY, *, z=0.0):
    """A box whose underside is centred on x, y, z."""
    return box((x - size[0] / 2, y - size[1] / 2, z), (x + size[0] / 2, y + size[1] / 2, z + size[2]), rgb)


def platform(length=4.0, width=4.0, *, extras=()):
    """A floor from (0, 0) to (length, width), with no walls and a drop all round."""
    return Scene([box((0, 0, -0.1), (length, width, 0), WOOD), *extras])


def profiled(*section, width=4.0):
    """A floor with no walls, whose height along x runs through these (x, z) points."""
    vertices = np.array([(x, y, z) for x, z in section for y in (0, width)], float)
    faces = [np.add(face, 2 * index) for index in range(len(section) - 1) for face in ((0, 2, 1), (1, 2, 3))]
    return Scene([Part(vertices, np.array(faces), WOOD)])


def slotted(x, slot_m):
    """A thin floor with no walls, cut right across from `x`. Nothing is under the cut, so it gives no depth."""
    return Scene([*profiled((0, 0), (x, 0)).parts, *profiled((x + slot_m, 0), (9, 0)).parts])


def room(length=5.0, width=4.0, *, extras=()):
    """A closed room whose clear floor runs from (0, 0) to (length, width)."""
    return rooms(1, length, width, extras=extras)


def rooms(count=2, length=4.0, width=4.0, *, door_m=0.9, door_y=None, extras=()):
    """A row of rooms. The wall centred on each multiple of `length` has a doorway at `door_y` (default: the middle)."""
    end, w = count * length, WALL_M
    door_y = width / 2 if door_y is None else door_y
    parts = [
        box((-w, -w, -w), (end + w, width + w, 0), WOOD),
        box((-w, -w, HEIGHT_M), (end + w, width + w, HEIGHT_M + w), PLASTER),
        box((-w, -w, 0), (0, width + w, HEIGHT_M), PLASTER),
        box((end, -w, 0), (end + w, width + w, HEIGHT_M), PLASTER),
        box((0, -w, 0), (end, 0, HEIGHT_M), PLASTER),
        box((0, width, 0), (end, width + w, HEIGHT_M), PLASTER),
    ]
    for index in range(1, count):
        near, far = index * length - w / 2, index * length + w / 2
        right, left = door_y - door_m / 2, door_y + door_m / 2
        parts += [
            box((near, 0, 0), (far, right, HEIGHT_M), PLASTER),
            box((near, left, 0), (far, width, HEIGHT_M), PLASTER),
            box((near, right, DOOR_HEIGHT_M), (far, left, HEIGHT_M), PLASTER),
        ]
    return Scene([*parts, *extras])


class Rig:
    """A simulation whose clock the test moves."""

    def __init__(self, scene, start, **options):
        self.now = 0.0
        self.sim = Simulation(scene, RobotProfile(), start, lambda: self.now, **options)
        self.body, self.camera = self.sim.robot.body, self.sim.robot.camera

    def wait(self, seconds):
        self.now += seconds
        return self.body.state()

    def drive(self, velocity, seconds):
        """Keep the command alive for that long."""
        repeats = int(seconds / 0.5) + 1
        for _ in range(repeats):
            self.body.move(velocity)
            self.wait(seconds / repeats)
        return self.body.state()
