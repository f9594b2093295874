import pytest

from navmcp_edge.core.geometry import Pose
from navmcp_edge.sim.stereo import CameraFaults
from tests.support.driving import Rig
from tests.support.scenes import room


@pytest.mark.parametrize(("error_deg", "said"), [(3, "further down"), (-3, "further up"), (0.5, None)])
def test_a_mount_that_is_off_is_reported_and_the_robot_walks_all_the_same(error_deg, said):
    with Rig(room(9, 4), Pose(1, 2), faults=CameraFaults(error_deg)) as rig:
        assert rig.play(rig.mover.walk_to(rig.situation(), rig.in_odometry(Pose(6, 2)).xy)).result == "arrived"
        assert [said in warning for warning in rig.drive.warnings] == [True] * bool(said)
