"""How many tokens each frame of the history gets. Lists run from the oldest frame to the newest."""

from __future__ import annotations

import math

from navmcp_edge.core.settings.robotnav import RobotNavSettings

_ROUNDING = 1e-6


def shares(frames: int, settings: RobotNavSettings) -> list[float]:
    """The published allocation, for one camera: `b_min` each, the rest by recency, none above `b_max`."""
    spare = min(max(settings.budget, frames * settings.b_min), frames * settings.b_max) - frames * settings.b_min * 1.0
    weights = [math.exp(settings.gamma * index / max(frames - 1, 1)) for index in range(frames)]
    newest_first = []
    # The newest frame reaches the cap first, so one pass from newest to oldest shares out every surplus.
    while weights:
        total = sum(weights)
        extra = min(spare * weights.pop() / total, settings.b_max - settings.b_min)
        newest_first.append(settings.b_min + extra)
        spare = max(spare - extra, 0.0)
    return newest_first[::-1]


def ladder(settings: RobotNavSettings) -> list[int]:
    """The few sizes that a frame may have, smallest first: `b_max` halved again and again, and `b_min`."""
    halves = (settings.b_max >> times for times in range(settings.b_max.bit_length()))
    return sorted({settings.b_min, *(size for size in halves if size > settings.b_min)})


def allocate(frames: int, settings: RobotNavSettings) -> list[int]:
    """Each share rounded to the ladder, within the budget, so that an ageing frame seldom has to be encoded again."""
    exact, rungs = shares(frames, settings), ladder(settings)
    sizes = [max(rung for rung in rungs if rung <= share + _ROUNDING) for share in exact]
    spare = round(sum(exact)) - sum(sizes)
    loss = [round(share / size, 6) for share, size in zip(exact, sizes, strict=True)]
    for index in sorted(range(frames), key=lambda index: (loss[index], index), reverse=True):
        if loss[index] > 1 and (more := rungs[rungs.index(sizes[index]) + 1] - sizes[index]) <= spare:
            sizes[index] += more
            spare -= more
    return sizes


def grid_for(tokens: int, height_px: int, width_px: int) -> tuple[int, int]:
    """Rows and columns of tokens: no more than `tokens` in all, and near the picture's shape."""
    aspect = width_px / height_px
    rows = min(max(round(math.sqrt(tokens / aspect)), 1), tokens)
    return rows, max(min(tokens // rows, round(rows * aspect)), 1)
