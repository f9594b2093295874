"""How long a stop takes to reach the SDK while the real detector and summarizer are busy. From the checkout's root:

unshare --net --map-root-user sh -c 'ip link set lo up && .venv/bin/python -m tests.robot.stop_latency'
"""

import argparse
import asyncio
import json
import os
import random
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from navmcp_edge.assembly.models import load_models
from navmcp_edge.core.geometry import Pose
from navmcp_edge.core.motion import Waypoints
from navmcp_edge.core.perception import VisualQuestion
from tests.support.hardware import real_household
from tests.support.isolation import require_isolation
from tests.support.missions import START, flat
from tests.support.sport_service import SportService


def time_sdk_calls():
    """When the SDK's Move and StopMove were entered, in lists that keep growing."""
    from unitree_sdk2py.go2.sport.sport_client import SportClient

    entered = {"StopMove": [], "zero Move": [], "Move": []}

    def timed(name, call):
        def method(client, *velocity):
            entered["zero Move" if velocity and not any(velocity) else name].append(time.monotonic())
            return call(client, *velocity)

        return method

    SportClient.Move, SportClient.StopMove = timed("Move", SportClient.Move), timed("StopMove", SportClient.StopMove)
    return entered


async def measure(runtime, entered, stops):
    parts, loop, chance, jobs = runtime.parts, asyncio.get_running_loop(), random.Random(0), Counter()
    rgb = (await parts.lanes.run("camera", parts.robot.camera.view)).rgb
    delays_s = {"StopMove": [], "zero Move": []}

    async def keep_busy(lane, job):
        while True:
            await parts.lanes.run(lane, job)
            jobs[lane] += 1

    def stop_from_outside():
        """From another thread, so that the time for the loop to get round to it counts too."""
        time.sleep(chance.uniform(0, 0.02))
        asked_t = time.monotonic()
        loop.call_soon_threadsafe(stop)
        while not all(entered[name] and stopped and entered[name][-1] >= stopped[0] for name in delays_s):
            if time.monotonic() > asked_t + 10:
                raise SystemExit("A stop never reached the SDK.")
            time.sleep(0.02)
        for name, delays in delays_s.items():
            delays.append(next(t for t in entered[name] if t >= stopped[0]) - asked_t)

    def stop():
        stopped.append(time.monotonic())
        runtime.stop("benchmark")

    busy = [
        asyncio.ensure_future(keep_busy("detector", partial(parts.detector.encode, rgb))),
        asyncio.ensure_future(
            keep_busy("summarizer", partial(parts.summarizer.read, rgb, [VisualQuestion("Describe it.")]))
        ),
    ]
    for _ in range(stops):
        await runtime.arm()
        moves, stopped = len(entered["Move"]), []
        while len(entered["Move"]) == moves:
            pose = runtime.drive.situation().pose
            runtime.drive.follow(Waypoints(loop.time(), (pose.compose(Pose(yaw=1.0)),)))
            await asyncio.sleep(0.02)
        await asyncio.to_thread(stop_from_outside)
    for task in busy:
        if task.done():
            task.result()
        task.cancel()
    parts.summarizer.interrupt()
    milliseconds = {
        name: dict(zip(("p50", "p99", "worst"), (np.percentile(delays, [50, 99, 100]) * 1e3).round(1), strict=True))
        for name, delays in delays_s.items()
    }
    machine = {"engine": parts.detector.engine, "cores": os.cpu_count(), "load": round(os.getloadavg()[0], 1)}
    return {"stops": stops, "ms": milliseconds, "model_jobs": jobs, **machine}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=300)
    stops = parser.parse_args().stops
    require_isolation()
    entered, service = time_sdk_calls(), SportService(flat(), START)
    with tempfile.TemporaryDirectory() as folder, real_household(service, Path(folder), load_models) as home:
        print(json.dumps(home.run(measure(home.runtime, entered, stops))))


if __name__ == "__main__":
    main()
