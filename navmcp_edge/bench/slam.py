"""Runs the mapper on a laser log in CARMEN's format."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.geometry import Floats, Pose, path_length_m
from navmcp_edge.core.records import Json
from navmcp_edge.mapping.slam.mapper import Mapper
from navmcp_edge.mapping.slam.nodes import Node, NodeBuilder, PlanarScan

NO_RETURN_M = 80.0
MAX_LOG_BYTES = 200 * 10**6
_MAX_STEP_M = 100.0


def read_log(log: Path, max_range_m: float = NO_RETURN_M) -> list[PlanarScan]:
    """Its FLASER lines. Any other kind of line is passed over."""
    if not max_range_m > 0:
        raise BadInput(f"--max-range is {max_range_m:g}. Give a distance in metres, above 0.")
    try:
        if log.stat().st_size > MAX_LOG_BYTES:
            raise BadInput(f"{log} is over {MAX_LOG_BYTES // 10**6} MB. Cut it into parts.")
        lines = log.read_text("utf-8-sig", "replace").splitlines()
    except OSError as error:
        raise BadInput(f"{log} cannot be read: {error.strerror}.") from None
    scans: list[PlanarScan] = []
    for number, words in enumerate(map(str.split, lines), 1):
        if words and words[0].upper() == "FLASER":
            try:
                scans.append(_scan(words, min(max_range_m, NO_RETURN_M)))
            except (ValueError, IndexError):
                form = "FLASER n range... x y yaw odom_x odom_y odom_yaw t host t"
                raise BadInput(f"Line {number} of {log} is not `{form}`, with n ranges.") from None
            if scans[-1].odometry.distance_to(scans[-2:][0].odometry.xy) > _MAX_STEP_M:
                raise BadInput(f"Odometry jumps by over {_MAX_STEP_M:g} m at line {number} of {log}. Cut it there.")
    if not scans:
        raise BadInput(f"{log} has no FLASER line. Give a laser log in CARMEN's format.")
    return scans


def _scan(words: Sequence[str], max_range_m: float) -> PlanarScan:
    count = int(words[1])
    x, y, yaw, _, _, _, t = map(float, words[2 + count : 9 + count])
    if count < 2 or len(words) > count + 11 or not math.isfinite(x + y + yaw + t):
        raise ValueError
    range_m = np.array(words[2 : 2 + count], float)
    bearings = np.arange(count) * math.pi / (count - count % 2) - math.pi / 2
    seen = (range_m > 0) & (range_m <= max_range_m)
    points = range_m[seen, None] * np.stack([np.cos(bearings), np.sin(bearings)], axis=-1)[seen]
    return PlanarScan(t, Pose(x, y, yaw), Pose(x, y, yaw).to_parent(points))


def read_reference(file: Path, count: int) -> Floats:
    try:
        lines = [line for line in file.read_text("utf-8-sig").lower().splitlines() if line.strip(",;\t ")]
        header, *rows = csv.reader(lines, csv.Sniffer().sniff(lines[0], ",;\t"))
        columns = [[name.strip() for name in header].index(axis) for axis in "xy"]
        points = np.array([[row[column].replace(",", ".") for column in columns] for row in rows], float)
    except OSError as error:
        raise BadInput(f"{file} cannot be read: {error.strerror}.") from None
    except (ValueError, LookupError, csv.Error):
        raise BadInput(
            f"{file} is not a UTF-8 table whose first line names columns x and y, of plain numbers."
        ) from None
    if len(points) != count:
        raise BadInput(f"{file} has {len(points)} rows, and the log {count} scans. Give a row for each.")
    return points


def report(scans: Sequence[PlanarScan], reference: Floats | None) -> Json:
    rows = list(trajectory(scans))
    path = np.array(rows)[:, 1:3]
    result: Json = {
        "trajectory": rows,
        "scans": len(rows),
        "path_m": round(path_length_m(path), 1),
        "recorded_s": round(scans[-1].t - scans[0].t, 1),
    }
    if reference is not None:
        result["rms_m"] = round(rms_error_m(path, reference), 3)
        result["odometry_rms_m"] = round(rms_error_m(np.array([scan.odometry.xy for scan in scans]), reference), 3)
    return result


def trajectory(scans: Iterable[PlanarScan]) -> Iterator[list[float]]:
    """The final t, x, y and yaw of each scan."""
    builder, mapper = NodeBuilder(), Mapper()
    placed: list[tuple[PlanarScan, Node | None]] = []
    for scan in scans:
        if node := builder.add(scan):
            mapper.add(node)
        placed.append((scan, mapper.nodes[-1] if mapper.nodes else None))
    for scan, node in placed:
        pose = node.pose.compose(node.odometry.relative(scan.odometry)) if node else scan.odometry
        yield [scan.t, *(round(value, 4) for value in (pose.x, pose.y, pose.yaw))]


def rms_error_m(estimated: Floats, reference: Floats) -> float:
    """Between two N x 2 paths, after the best rigid fit."""
    one, other = ((path - path.mean(axis=0)) @ (1, 1j) for path in (estimated, reference))
    turn = np.exp(1j * np.angle(np.vdot(one, other)))
    return float(np.sqrt(np.mean(np.abs(one * turn - other) ** 2)))
