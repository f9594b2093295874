"""A site's inventory, recent changes and schedule, as every interface gives them."""

from __future__ import annotations

from pathlib import PurePath
from typing import Any

from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.ledger.memory import inventory, past_patrols
from navmcp_edge.runtime.orders.book import OrderBook

_PATROLS, _RUNS = 10, 20


def site_summary(settings: Settings) -> Json:
    """It blocks on the disk. Patrols and runs are newest first."""
    state_dir, name = settings.storage.state_dir, settings.site.name
    patrols = past_patrols(state_dir, name, _PATROLS) if name else []
    return {
        "site": name,
        "inventory": [item.as_json() for item in inventory(state_dir, name)] if name and patrols else [],
        "patrols": [
            {
                "mission": patrol.mission,
                "started_at": patrol.started_at.isoformat(),
                "first": patrol.first,
                "not_entered": patrol.not_entered,
                "changes": [change.as_json() for change in patrol.changes],
            }
            for patrol in patrols
        ],
        **schedule(OrderBook(state_dir)),
    }


def schedule(book: OrderBook) -> Json:
    written = book.read().model_dump(mode="json")
    return {"orders": written["orders"], "runs": written["runs"][: -_RUNS - 1 : -1]}


def with_addresses(value: Any, base: str = "/") -> Any:
    """A result or a summary, with each picture's path turned into its address on the service."""
    if isinstance(value, list):
        return [with_addresses(inner, base) if isinstance(inner, dict) else inner for inner in value]
    if not isinstance(value, dict):
        return value
    if "image" in value:
        path = PurePath(value["image"])
        return value | {"image": f"{base}v1/missions/{path.parent.name}/keyframes/{path.name}"}
    return {key: with_addresses(inner, base) for key, inner in value.items()}
