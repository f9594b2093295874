import json
import math

import numpy as np
import pytest

from navmcp_edge.core.geometry import Pose
from tests.support.command import navmcp
from tests.support.lasers import RING, lap, ranges_m

PATH = lap(1.2)[::2]


def log_of(beams, path=PATH):
    lines, odometry = ["# a comment", "PARAM robot_front_laser_max 81.9"], Pose()
    bearings = np.arange(beams) * math.pi / (beams - beams % 2) - math.pi / 2
    for index, (before, pose) in enumerate(zip([path[0], *path], path, strict=False)):
        step = before.relative(pose)
        odometry = odometry.compose(Pose(1.04 * step.x, step.y, step.yaw + 0.03 * step.x))
        ranges = " ".join(f"{each:.2f}" for each in np.minimum(ranges_m(RING, pose, bearings), 81.9))
        place = f"{odometry.x} {odometry.y} {odometry.yaw}"
        lines.append(f"FLASER {beams} {ranges} {place} {place} {2.0 * index} host {2.0 * index}")
    return lines


@pytest.mark.parametrize(("beams", "newline", "separator"), [(180, "\n", ","), (361, "\r\n\r\n", ";")])
def test_a_log_gives_a_corrected_pose_for_each_scan(tmp_path, capsys, beams, newline, separator):
    (log := tmp_path / "ring.log").write_text(newline.join(log_of(beams)), "utf-8-sig")
    rows = [("T", "X", "Y"), *((0, pose.x, pose.y) for pose in PATH)]
    (truth := tmp_path / "ring.csv").write_text(newline.join(separator.join(map(str, row)) for row in rows))
    code, out, _ = navmcp(capsys, "bench", "slam", log, "--reference", truth, "--json")
    result = json.loads(out)
    assert code == 0 and [row[0] for row in result["trajectory"]] == [2.0 * index for index in range(len(PATH))]
    assert result["rms_m"] < 0.1 and result["odometry_rms_m"] > 2


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        ("ODOM 0 0 0", [], "no FLASER line"),
        ("\nFLASER 180 1.0 2.0", [], "Line 2 of"),
        ("FLASER 2 1 1 nan 0 0 0 0 0 0 host 0", [], "Line 1 of"),
        ("FLASER 2 1 1 0 0 0 0 0 0 0 h 0\nFLASER 2 1 1 1e9 0 0 0 0 0 1 h 1", [], "jumps by over 100 m at line 2"),
        ("FLASER 2 1 1 0 0 0 0 0 0 0 h 0", ["--max-range", "0"], "--max-range is 0"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(tmp_path, capsys, text, options, complaint):
    (log := tmp_path / "bad.log").write_text(text)
    code, _, errors = navmcp(capsys, "bench", "slam", log, *options)
    assert code == 2 and complaint in " ".join(errors.split())
