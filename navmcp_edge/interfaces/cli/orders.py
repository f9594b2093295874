"""`navmcp orders`."""

from __future__ import annotations

import json
from datetime import datetime
from typing import Annotated

import typer

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.client import Client
from navmcp_edge.interfaces.cli.options import JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import output


@with_settings("storage")
def orders(
    settings: Settings,
    order: Annotated[str | None, typer.Argument(metavar="[ORDER]", show_default=False)] = None,
    expect: Annotated[str | None, typer.Option(metavar="TEXT", help="Any other answer goes to the webhook.")] = None,
    remove: Annotated[int | None, typer.Option(metavar="NUMBER", min=1, help="Remove that order.")] = None,
    server: Annotated[str | None, typer.Option(metavar="URL", help="Use the orders of this service.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a standing order, such as "weekdays at 19:00: is the window open?". With none, list them and their runs."""
    if (remove and order is not None) or (expect is not None and order is None):
        raise BadInput("Give an order with what it expects, or --remove, or neither.")
    if server is None:
        listed = _here(settings, order, expect, remove)
    elif order is not None:
        listed = Client(server, settings.service).request("POST", "/v1/orders", {"order": order, "expect": expect})
    else:
        listed = Client(server, settings.service).request(
            *(("DELETE", f"/v1/orders/{remove}") if remove else ("GET", "/v1/orders"))
        )
    if as_json:
        print(json.dumps(listed))
        return
    for each in listed["orders"]:
        expected = f" (expecting {each['expect']})" if each["expect"] else ""
        due = each["due"] or "when the clock has been set"
        output.print(printable(f"{each['number']:3}  {each['when']}: {each['question']}{expected}  next: {due}"))
    if not listed["orders"]:
        output.print("There are no standing orders.")
    for run in listed["runs"]:
        output.print(
            printable(f"{run['due']}  order {run['order']} {run['outcome']}: {run['answer'] or run['reason']}")
        )


def _here(settings: Settings, order: str | None, expect: str | None, remove: int | None) -> Json:
    from navmcp_edge.interfaces.site_summary import schedule
    from navmcp_edge.runtime.orders.book import OrderBook

    book = OrderBook(settings.storage.state_dir)
    if order is not None:
        book.add(order, expect, datetime.now())
    elif remove:
        book.remove(remove)
    return schedule(book)
