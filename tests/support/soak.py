"""Runs short missions one after another in one runtime, and reports its resident memory after each.

    python -m tests.support.soak [--missions 50]

Perception is the stand-in, with views as large as the real detector's, since the runtime keeps the latest of those.
"""

import argparse
import ctypes
import json
import resource
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from navmcp_edge.assembly.models import Models
from navmcp_edge.runtime.observer import KEPT_VIEWS
from tests.support.kills import SMALL_PICTURES
from tests.support.missions import household
from tests.support.scenes import block, room
from tests.support.standins import PaintClassifier, PaintDetector, PaintSummarizer, paint

FLAT_MB_A_MISSION = 0.1
"""Less than a fifth of one view."""
_VIEW_BYTES = 576 * 512 * 2
_QUESTIONS = ("What colour is the sofa?", "Is there a guitar?", "Is the TV on?", "Is there a chair?")
_THINGS = {"sofa": (3.3, 1.8), "guitar": (1.8, 3.3), "tv": (0.3, 1.8), "chair": (1.8, 0.3)}


class HeavyDetector(PaintDetector):
    def __init__(self):
        self.views = 0

    def encode(self, image):
        self.views += 1
        patches = super().encode(image)
        # A view of a large array keeps all of it alive.
        ballast = np.ones(_VIEW_BYTES // 8)
        ballast[: patches.boxes.size] = patches.boxes.ravel()
        return replace(patches, boxes=ballast[: patches.boxes.size].reshape(-1, 4))


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


class _Mallinfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def in_use_mb():
    """What glibc has handed out and not had back. Unlike resident memory, it does not move with fragmentation."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = _Mallinfo
    counts = mallinfo2().counts
    return (counts[4] + counts[7]) / 1e6  # hblkhd and uordblks: mapped, and on the heap


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--missions", type=int, default=50)
    missions = parser.parse_args().missions
    scene = room(3.6, 3.6, extras=[block(*at, (0.5, 0.5, 0.8), paint(label)) for label, at in _THINGS.items()])
    detector, rss_mb, used_mb, warm, answered = HeavyDetector(), [], [], [], 0
    models = Models(detector, PaintSummarizer(), PaintClassifier())
    with (
        tempfile.TemporaryDirectory() as name,
        household(Path(name), scene, (1.8, 1.8, 0), lambda _: models, **SMALL_PICTURES) as home,
    ):
        for mission in range(missions):
            answered += home.ask(_QUESTIONS[mission % len(_QUESTIONS)]).status == "answered"
            home.reports.clear()
            rss_mb.append(round(resident_mb(), 1))
            used_mb.append(round(in_use_mb(), 1))
            if detector.views >= KEPT_VIEWS:
                warm.append(mission)
            print(f"mission {mission + 1}: {rss_mb[-1]} MB resident, {used_mb[-1]} MB in use", file=sys.stderr)
        walked_m = round(home.runtime.drive.walked_m)
    if len(warm) < 10:
        sys.exit(f"Memory grows until {KEPT_VIEWS} views are kept, and under 10 missions came after. Run more.")
    rss_slope, used_slope = (round(float(np.polyfit(warm, mb[warm[0] :], 1)[0]), 3) for mb in (rss_mb, used_mb))
    result = {"missions": missions, "answered": answered, "walked_m": walked_m, "warm_from": warm[0] + 1}
    result |= {"rss_mb_a_mission": rss_slope, "in_use_mb_a_mission": used_slope, "rss_mb": rss_mb, "in_use_mb": used_mb}
    print(json.dumps(result))
    sys.exit(used_slope > FLAT_MB_A_MISSION)


if __name__ == "__main__":
    main()
