"""Counts contacts on errands among people: `python -m tests.support.crowds RUNS BERTH_M [--no-giving-way]`."""

import random
import sys
from unittest import mock

from navmcp_edge.control.pedestrians import PedestrianYield
from navmcp_edge.core.geometry import Pose
from navmcp_edge.sim.scene import Person, Scene
from tests.support.driving import Rig
from tests.support.scenes import room

LENGTH_M, WIDTH_M = 12.0, 2.3


def errands(seed, berth_m, count=5):
    """In a corridor that three people pace, walk to spots and face a wall at each. Gives the totals."""
    chance = random.Random(seed)
    lanes = [(1, 0.7), (6, 0.7), (11, 0.7), (11, 1.6), (6, 1.6), (1, 1.6)]
    people = [
        Person(route=lanes[first:] + lanes[:first], speed_mps=chance.uniform(0.9, 1.4), berth_m=berth_m)
        for first in (1, 3, 4)
    ]
    with Rig(Scene(room(LENGTH_M, WIDTH_M).parts, people), Pose(3, 1.15), seed=seed) as rig:
        arrived = 0
        for number in range(count):
            ahead = Pose(chance.uniform(*((5, 7), (8, 9.5))[number % 2]), chance.uniform(0.7, 1.6))
            goal = rig.in_odometry(ahead.compose(Pose(yaw=chance.choice((-1.57, 1.57)))))
            if number == 0:
                rig.wait(1)
            walk = rig.mover.walk_to(rig.situation(), goal.xy, face=goal.yaw)
            arrived += rig.play(walk, limit_s=200).result == "arrived"
        return {"arrived": arrived, "seconds": rig.now, "collisions": rig.sim.collisions, "bumped": rig.sim.bumped}


if __name__ == "__main__":
    if "--no-giving-way" in sys.argv:
        mock.patch.object(PedestrianYield, "waits", return_value=False).start()
    runs = [errands(seed, float(sys.argv[2])) for seed in range(int(sys.argv[1]))]
    print({key: round(sum(run[key] for run in runs)) for key in runs[0]})
