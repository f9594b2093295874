"""Tells apart maps that share an odometry epoch, as those of a session of trials do."""

from __future__ import annotations

from dataclasses import replace

from navmcp_edge.core.recorded_events import Began, NewMap, RecordedEvent, Ticked


class Epochs:
    """Gives each map after an epoch's first an epoch of its own. Show it a recording's events in their order.

    Such a map began empty, and the robot may have been carried to it, so nothing seen before belongs on it.
    """

    def __init__(self) -> None:
        self._restarts: dict[str, int] = {}

    def apart(self, event: RecordedEvent) -> RecordedEvent:
        match event:
            case NewMap(epoch):
                self._restarts[epoch] = self._restarts.get(epoch, -1) + 1
                return NewMap(self._name(epoch))
            case Began(epoch=epoch):
                self._restarts.setdefault(epoch, 0)  # Its map may have begun in an earlier file.
                return replace(event, epoch=self._name(epoch))
            case Ticked(state) if state and self._restarts.get(state.epoch):
                return replace(event, state=replace(state, epoch=self._name(state.epoch)))
        return event

    def _name(self, epoch: str) -> str:
        restarts = self._restarts.get(epoch)
        return f"{epoch}+{restarts}" if restarts else epoch
