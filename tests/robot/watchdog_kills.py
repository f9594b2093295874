"""Kills or freezes a process that is turning the simulated Go2, and times its watchdog's stop. Run it isolated."""

import os
import random
import signal
import subprocess
import sys
import time

import numpy as np

from navmcp_edge.assembly.robots import open_robot
from navmcp_edge.core.geometry import Twist
from tests.support.checkout import ROOT
from tests.support.hardware import camera_of, eventually, on_loopback
from tests.support.scenes import room
from tests.support.sport_service import SportService


def stopped_after_s(service, number, after_s=0.0):
    """From the signal, sent to the process's whole group, to the service hearing a zero Move."""
    command = [sys.executable, "-c", "from tests.robot.watchdog_kills import turn; turn()"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, start_new_session=True) as owner:
        try:
            assert owner.stdout.readline() == b"turning\n"
            time.sleep(after_s)
            eventually(lambda: service.still_t() is None)
            signalled_t = time.monotonic()
            os.killpg(owner.pid, number)
            return eventually(service.still_t) - signalled_t
        finally:
            owner.kill()


def turn():
    with camera_of(None), open_robot(on_loopback(), time.monotonic) as robot:
        robot.prepare()
        eventually(lambda: robot.body.state().watched)
        for tick in range(3000):
            robot.body.move(Twist(wz=0.5))
            if tick == 10:
                print("turning", flush=True)
            time.sleep(0.02)


if __name__ == "__main__":
    service, chance = SportService(room(), (2, 2, 0)), random.Random(0)
    for number in (signal.SIGKILL, signal.SIGSTOP):
        times_ms = [1e3 * stopped_after_s(service, number, chance.uniform(0, 0.1)) for _ in range(20)]
        print(f"{number.name}: median {np.median(times_ms):.0f} ms, worst {max(times_ms):.0f} ms, of {len(times_ms)}")
