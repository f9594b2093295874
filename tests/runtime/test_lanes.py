import asyncio
import os
import subprocess
import threading

import pytest

from navmcp_edge.core.errors import LaneFull
from navmcp_edge.core.priority import is_real_time
from navmcp_edge.runtime.lanes import ThreadLanes


def on_lanes(scenario):
    lanes, release = ThreadLanes(), threading.Event()
    try:
        asyncio.run(asyncio.wait_for(scenario(lanes, release), 30))
    finally:
        release.set()
        lanes.close()


def test_a_blocked_lane_holds_up_no_other():
    async def scenario(lanes, release):
        slow = asyncio.ensure_future(lanes.run("summarizer", release.wait))
        assert await lanes.run("body", lambda: "sent") == "sent"
        assert not slow.done()

    on_lanes(scenario)


def test_a_job_cancelled_while_it_waits_never_runs_and_an_error_leaves_the_lane_working():
    async def scenario(lanes, release):
        ran = []
        first, second = (asyncio.ensure_future(lanes.run("map", job)) for job in (release.wait, lambda: ran.append(1)))
        await asyncio.sleep(0)
        second.cancel()
        await asyncio.wait([second])
        release.set()
        await first
        with pytest.raises(ZeroDivisionError):
            await lanes.run("map", lambda: 1 / 0)
        assert await lanes.run("map", lambda: ran) == []

    on_lanes(scenario)


def test_a_lane_that_has_stopped_keeping_up_refuses_more():
    async def scenario(lanes, release):
        jobs = [asyncio.ensure_future(lanes.run("ledger", release.wait)) for _ in range(40)]
        await asyncio.sleep(0)
        release.set()
        outcomes = await asyncio.gather(*jobs, return_exceptions=True)
        assert outcomes[0] is True
        assert isinstance(outcomes[-1], LaneFull)

    on_lanes(scenario)


def test_model_lanes_run_below_the_loop_and_the_body():
    async def scenario(lanes, release):
        own = os.nice(0)
        assert await lanes.run("summarizer", lambda: os.nice(0)) > own
        assert await lanes.run("body", lambda: os.nice(0)) == os.nice(0) == own

    on_lanes(scenario)


def test_the_loop_is_real_time_where_that_is_allowed_but_no_lane_is_and_it_ends_with_the_lanes():
    allowed = subprocess.run(["chrt", "--fifo", "10", "true"], capture_output=True).returncode == 0

    async def scenario(lanes, release):
        assert (await lanes.run("map", is_real_time), is_real_time()) == (False, allowed)

    on_lanes(scenario)
    assert not is_real_time()
