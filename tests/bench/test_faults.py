import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from navmcp_edge.bench.faults import campaign
from navmcp_edge.bench.faults.campaign import Run, summarise
from navmcp_edge.bench.faults.strikes import FAULTS
from navmcp_edge.interfaces.cli.main import app

GOOD = Run(7, "stairs_down", True, 0.5, 0, frozenset(), 1)


def faults(*options):
    return CliRunner().invoke(app, ["bench", "faults", *options], catch_exceptions=False)


@pytest.mark.slow
def test_each_fault_is_survived_and_each_obstacle_hurts_with_the_guard_off():
    run = faults("--runs", "12", "--json")
    summary = json.loads(run.stdout)
    assert (run.exit_code, summary["misses"], list(summary["by_fault"])) == (0, [], list(FAULTS))
    assert summary["unguarded_runs"] == summary["arrive_without_fault"] == 12
    assert {"stale_depth", "stale_pose", "stale_waypoints", "bad_waypoints", "obstacle"} <= summary["held"].keys()


def test_a_guard_that_does_nothing_fails_the_campaign():
    with campaign.guard_off():
        run = faults("--first", "5", "--runs", "1")
    assert run.exit_code == 1
    assert "Run 5 (stepping_box) collided or fell." in run.stdout


@pytest.mark.parametrize(
    ("change", "miss"),
    [
        ({"speed_mps": 0.3}, "not struck above 0.3 m/s"),
        ({"arrives_without": False}, "Only 0 of 1 runs arrive"),
        ({"unguarded_collisions": 0}, "prove nothing"),
    ],
)
def test_runs_that_prove_nothing_are_a_miss(change, miss):
    assert summarise([GOOD])["misses"] == []
    (found,) = summarise([replace(GOOD, **change)])["misses"]
    assert miss in found
