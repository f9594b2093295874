"""Making recordings, and reading them and ledgers as outsiders would."""

import asyncio
import json
import math
import sqlite3
import sys
from contextlib import closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from unittest import mock

import pytest
from mcap.reader import make_reader

from navmcp_edge.core.geometry import Twist
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.cli import main as cli
from tests.support.standins import standin_models

_EVIDENCE = {
    "keyframes": "id, t, x, y, yaw, reason",
    "claims": "keyframe, source, claim, query, score, instance, box, x, y, z",
    "instances": "*",
    "places": "*",
}


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def navmcp(*arguments, models=standin_models):
    """The command line, in this process."""
    out, err = StringIO(), StringIO()
    with (
        mock.patch.object(sys, "argv", ["navmcp", *map(str, arguments)]),
        mock.patch.object(startup, "fetch_and_load_models", models),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        cli.main()
    return Ran(ended.value.code or 0, out.getvalue(), err.getvalue())


def messages(path):
    """By topic, through the MCAP library's usual reader."""
    found = {}
    with path.open("rb") as file:
        for _, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            found.setdefault(channel.topic, []).append(json.loads(message.data))
    return found


def evidence(state_dir, mission, *more_tables):
    """A mission's rows, less its own name and its turns' numbers."""
    with closing(sqlite3.connect(state_dir / "ledger.db")) as db:
        db.row_factory = sqlite3.Row
        return {
            table: sorted(
                str({key: value for key, value in dict(row).items() if key not in ("mission", "turn")})
                for row in db.execute(f"SELECT {columns} FROM {table} WHERE mission = ?", [mission])
            )
            for table, columns in (_EVIDENCE | dict.fromkeys(more_tables, "*")).items()
        }


def drive_by_remote(home, *legs):
    """Move the simulated body behind the runtime's back. Each leg is a velocity and its seconds."""
    body = home.built.simulation.robot.body
    for velocity, seconds in legs:
        steps = math.ceil(seconds / 0.1)
        for _ in range(steps):
            body.move(velocity)
            home.run(asyncio.sleep(seconds / steps))
    body.move(Twist())
    home.run(asyncio.sleep(3))
