"""Calibrates seeded simulated bodies, and compares what was measured with what they are."""

import random
from contextlib import closing
from dataclasses import asdict

from navmcp_edge.calibration.procedure import calibrate
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.profile import CameraProfile, RobotProfile
from navmcp_edge.sim.clock import InlineLanes, VirtualLoop
from navmcp_edge.sim.robot import Simulation
from navmcp_edge.sim.shell import empty_room
from navmcp_edge.sim.traits import field_traits

STATED = RobotProfile(camera=CameraProfile(depth_size=(106, 60)))
ALLOWED = {"heading_scale": 0.005, "distance_scale": 0.02, "camera_tilt_down_deg": 0.3}
"""Shares of the truth, and 15% for the rest; but degrees for the tilt, whose truth may be zero."""


def measure(true=STATED, start=Pose(), scene=None, **options):  # noqa: B008 (a pose is frozen)
    with (
        closing(VirtualLoop()) as loop,
        closing(InlineLanes(loop)) as lanes,
        closing(Simulation(scene or empty_room(), true, start, loop.time, believed=STATED, **options)) as simulation,
    ):
        try:
            return loop.run_until_complete(calibrate(simulation.robot, lanes, lambda _: None))
        finally:
            assert simulation.collisions == 0


def errors(seed):
    """The delay, hold, braking, mount and start are drawn too, though the field body keeps those as they are set."""
    chance, traits = random.Random(seed), field_traits(seed)
    camera = {"height_m": chance.uniform(0.39, 0.45), "tilt_down_deg": chance.uniform(-3, 3)}
    body = {
        "command_delay_s": chance.randrange(8, 20) / 100,
        "command_hold_s": chance.uniform(0.7, 1.3),
        "acceleration_mps2": chance.uniform(1, 2),
        "turn_acceleration_radps2": chance.uniform(2, 4),
    }
    true = STATED.model_copy(update=body | {"camera": STATED.camera.model_copy(update=camera)})
    start = Pose(chance.uniform(-0.4, 0.1), 0, chance.uniform(-0.2, 0.2))
    truth = asdict(traits) | body | {f"camera_{name}": value for name, value in camera.items()}
    return {
        name: abs(value - truth[name]) / (1 if name.endswith("_deg") else abs(truth[name]))
        for name, value in asdict(measure(true, start, seed=seed, traits=traits)).items()
    }


def misses(found):
    return {name: error for name, error in found.items() if error > ALLOWED.get(name, 0.15)}


if __name__ == "__main__":
    runs = [errors(seed) for seed in range(20)]
    worst = {name: max(run[name] for run in runs) for name in runs[0]}
    print(*(f"{name:26}{error:.4f}" for name, error in worst.items()), sep="\n")
    raise SystemExit(f"Missed: {misses(worst)}" if misses(worst) else 0)
