from types import SimpleNamespace

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose, Twist
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import RobotState
from navmcp_edge.robot.lidar import PosedLidar, read_cloud

FIELDS = {"x": 0, "y": 4, "z": 8, "time": 24}


def cloud(rows, fields=FIELDS, cut=0):
    data = np.zeros((len(rows), 8), "<f4")
    data[:, [0, 1, 2, 6]] = np.reshape(rows, (-1, 4))
    fields = [SimpleNamespace(name=name, offset=offset, datatype=7) for name, offset in fields.items()]
    return SimpleNamespace(fields=fields, point_step=32, data=list(data.tobytes()[cut:]))


@pytest.mark.parametrize(
    "sample",
    [
        cloud([]),
        cloud([(0, 0, 0, 0), (np.nan, 1, 1, 0)]),
        cloud([(1, 1, 1, 0)], cut=3),
        cloud([(1, 1, 1, 0)], {"x": 0}),
    ],
    ids=["empty", "padding", "cut short", "other fields"],
)
def test_a_cloud_with_no_usable_point_is_dropped(sample):
    assert read_cloud(sample) is None


def test_a_post_seen_twice_in_a_turn_is_in_one_place():
    profile, turn_radps = RobotProfile(), 0.9
    to_lidar = np.linalg.inv(profile.lidar_to_body())
    rows = [(*(to_lidar @ (*Pose(yaw=turn_radps * ago).place((3, 1)), 0.3, 1))[:3], 0.06 - ago) for ago in (0.06, 0)]
    lidar = PosedLidar(lambda t: RobotState(t, Pose(), Twist(wz=turn_radps), "first"), profile, lambda: 5.0)
    lidar.on_cloud(read_cloud(cloud(rows)))
    assert np.allclose(lidar.sweep().points, (3, 1, 0.3), atol=1e-3) and lidar.sweep() is None
