"""The Go2's own lidar: its clouds, placed where the body was."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.core.sensing import SWEEP_PERIOD_S, RobotState, Sweep

TOPIC = "rt/utlidar/cloud"
"""In the lidar's own frame. `cloud_base` covers only the front half, and `cloud_deskewed` is missing on some models."""
RECENT_S = 0.3
_FLOAT32 = 7
_MOST_POINTS = 6000
"""An L2 gives about 4,300 a sweep."""


def read_cloud(sample: Any) -> Floats | None:
    """N x 4 from a `PointCloud2_`: x, y, z, and how long before the cloud's last point each was taken."""
    offsets = {field.name: field.offset for field in sample.fields if field.datatype == _FLOAT32}
    names = [name for name in ("x", "y", "z", "time") if name in offsets]
    try:
        layout = {"names": names, "formats": ["<f4"] * len(names), "offsets": [offsets[name] for name in names]}
        rows: Any = np.frombuffer(bytes(sample.data), np.dtype(layout | {"itemsize": sample.point_step}))  # type: ignore[call-overload]
        rows = rows[:: len(rows) // _MOST_POINTS + 1]
        cloud: Floats = np.stack(
            [rows["x"], rows["y"], rows["z"], rows["time"] if "time" in names else 0 * rows["x"]], -1
        )
    except ValueError:
        return None
    cloud = cloud[np.isfinite(cloud).all(axis=1) & cloud[:, :3].any(axis=1)].astype(float)
    if not len(cloud):
        return None
    cloud[:, 3] = np.minimum(cloud[:, 3].max() - cloud[:, 3], 2 * SWEEP_PERIOD_S)
    return cloud


class PosedLidar:
    """Clouds are dated on arrival, since the robot's clock can be months off. Each is given out once."""

    def __init__(
        self, state_at: Callable[[float], RobotState | None], profile: RobotProfile, clock: Callable[[], float]
    ) -> None:
        self._state_at, self._profile, self._clock = state_at, profile, clock
        self._clouds: deque[tuple[float, Floats]] = deque(maxlen=4)
        self._given_t = -np.inf

    def on_cloud(self, cloud: Floats) -> None:
        self._clouds.append((self._clock(), cloud))

    def sweep(self) -> Sweep | None:
        after_t = max(self._given_t, self._clock() - RECENT_S)
        for t, cloud in reversed(self._clouds.copy()):
            if t > after_t and (state := self._state_at(t)):
                self._given_t = t
                to_body = self._profile.lidar_to_body(state.roll_rad, state.pitch_rad)
                points, ago_s, velocity = cloud[:, :3] @ to_body[:3, :3].T + to_body[:3, 3], cloud[:, 3], state.velocity
                # In a full-speed turn the body swings by 3 degrees during one sweep.
                flat = (points[:, :2] @ (1, 1j)) * np.exp(-1j * velocity.wz * ago_s) - complex(
                    velocity.vx, velocity.vy
                ) * ago_s
                return Sweep(t, state.pose, np.stack([flat.real, flat.imag, points[:, 2]], axis=-1))
        return None
