"""What every command that runs missions does first."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable

from navmcp_edge.assembly.models import Models, load_models
from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.settings import Settings
from navmcp_edge.interfaces.cli.terminal import STOP_SIGNALS, errors
from navmcp_edge.models.store import ModelStore


def fetch_and_load_models(settings: Settings) -> Models:
    fetch_models(settings)
    return load_models(settings)


def fetch_models(settings: Settings) -> None:
    """Make the default models that are missing or damaged. Whole ones need no network."""
    from navmcp_export.defaults import ensure_models

    chosen = settings.models
    if None in (chosen.detector, chosen.summarizer):
        ensure_models(ModelStore(), ("detector", "summarizer"))
    # A real robot can work without one, so it does not wait for a network: the hub's client has no time limit.
    if chosen.classifier is None and not settings.hardware.robot:
        try:
            ensure_models(ModelStore(), ("classifier",))
        except ModelError as error:  # The detector can serve in its place.
            errors.print(str(error))


def say_if_builtin_home(settings: Settings) -> None:
    if settings.sim.scene is None and settings.hardware.robot is None:
        errors.print("No robot is configured and no scene was given, so this is the built-in simulated home.")


def on_stop_signal(stop: Callable[[], object], signals: Iterable[int] = STOP_SIGNALS) -> None:
    """Have Ctrl-C, a closed terminal or a `kill` call `stop` on the running loop, rather than end the process."""
    for number in signals:
        asyncio.get_running_loop().add_signal_handler(number, stop)
