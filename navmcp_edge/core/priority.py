"""Keeps the control loop on time while the models fill every core."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_MODEL_NICENESS = 15
_CONTROL_PRIORITY = 10
_SWITCH_INTERVAL_S = 0.0002
"""How long the loop waits for Python's interpreter lock, each time that it needs it. The default is 5 ms."""


def give_way_to_control() -> None:
    """Lower the priority of the calling thread, and of the threads that it goes on to start.

    Only for threads that work mostly outside Python: one set aside with the interpreter lock stalls the loop.
    """
    os.nice(_MODEL_NICENESS)  # Linux applies it to the thread alone.


@contextmanager
def running_control() -> Iterator[None]:
    """Put the calling thread before all others, where that is allowed.

    Linux lets a thread finish its time slice whatever its niceness, so only a real-time thread wakes at once.
    """
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    _schedule(os.SCHED_FIFO, os.sched_param(_CONTROL_PRIORITY))
    try:
        yield
    finally:
        _schedule(*before)


def is_real_time() -> bool:
    return os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK == os.SCHED_FIFO


def _schedule(policy: int, priority: os.sched_param) -> None:
    with suppress(OSError):
        os.sched_setscheduler(0, policy | os.SCHED_RESET_ON_FORK, priority)  # New threads are ordinary ones.
