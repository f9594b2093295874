"""The service from its start to its exit."""

from __future__ import annotations

import asyncio
import faulthandler
import logging
import socket
import sys
from functools import partial

from navmcp_edge.assembly import Assembly, assemble
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.settings import Settings
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.selftest import check_classifier, check_detector, check_reader, check_summarizer
from navmcp_edge.interfaces.service.app import WebServer, bind, cannot_listen
from navmcp_edge.interfaces.service.status import headline, watch_disk
from navmcp_edge.interfaces.tokens import read_token
from navmcp_edge.runtime.locks import only_service
from navmcp_edge.runtime.mission_manager import MissionManager
from navmcp_edge.runtime.mission_queue import MissionQueue
from navmcp_edge.runtime.orders.book import OrderBook
from navmcp_edge.runtime.orders.notices import Notices
from navmcp_edge.runtime.orders.runner import OrderRunner
from navmcp_edge.runtime.queue_runner import QueueRunner
from navmcp_edge.runtime.resting import rest_when_idle
from navmcp_edge.runtime.runtime import Runtime
from navmcp_edge.runtime.systemd import Notifier, watch_control

_log = logging.getLogger(__name__)

_LOADING_S = 900.0
"""A first start may fetch and export the models, or build engines."""
_SELF_TEST_S = 120.0
_EXIT_S = 12.0
"""After this long a shutdown is cut short, whatever hangs."""


def serve(settings: Settings) -> None:
    if settings.hardware.robot is None and settings.sim.scene is None:
        raise BadInput("No robot is configured. Set hardware.robot in the settings, or simulate one with --scene.")
    settings = settings.changed(sim={"realtime": True})
    logging.basicConfig(format="%(message)s")
    logging.getLogger("navmcp_edge").setLevel(logging.INFO)
    notifier, token = Notifier(), read_token(settings.service)
    with bind(settings.service, token) as listener, only_service(settings.storage.state_dir):
        notifier.starting("Loading the models", _LOADING_S)
        with assemble(settings, startup.fetch_and_load_models) as built:
            notifier.starting("Testing the models", _SELF_TEST_S)
            built.loop.run_until_complete(_run(built, listener, token, notifier))


async def _run(built: Assembly, listener: socket.socket, token: str | None, notifier: Notifier) -> None:
    parts = built.parts
    await parts.lanes.run("detector", partial(check_detector, parts.detector))
    await parts.lanes.run("detector", partial(check_classifier, parts.classifier))
    await parts.lanes.run("summarizer", partial(check_summarizer, parts.summarizer))
    if parts.reader:  # This also loads it, which would otherwise hold up the first mission that reads.
        await parts.lanes.run("reader", partial(check_reader, parts.reader))
    async with Runtime(parts) as runtime:
        manager, ended = MissionManager(built, runtime), asyncio.Event()
        await manager.recall()
        queue_runner = QueueRunner(manager, MissionQueue(parts.settings.storage.state_dir))
        notices = Notices(parts.settings)
        manager.listeners.append(notices.of_changes)
        orders = OrderRunner(manager, OrderBook(parts.settings.storage.state_dir), notices.of_unexpected)
        web = WebServer(manager, queue_runner, token)

        def end() -> None:
            manager.shut()
            if not ended.is_set():
                ended.set()
                notifier.stopping()
                # From a thread in C, so it works even if a driver hangs with the interpreter's lock held.
                faulthandler.dump_traceback_later(_EXIT_S, exit=True, file=sys.stderr)

        startup.on_stop_signal(end)
        async with web.mcp_sessions.run():
            _listen(listener, parts.settings)
            watching = watch_control(
                notifier, lambda: runtime.drive.last_tick_t, lambda: headline(manager, queue_runner)
            )
            noticing = notices.run(lambda: manager.closed and not manager.busy)
            chores = queue_runner.run(), orders.run(), noticing, rest_when_idle(manager), watch_disk(manager)
            works = watching, *chores, web.serve([listener])
            tasks = [asyncio.ensure_future(work) for work in works]
            for task in tasks:
                task.add_done_callback(lambda _: end())
            notifier.ready()
            await ended.wait()
            tasks[0].cancel()
            await manager.drain()
            web.should_exit = True
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome


def _listen(listener: socket.socket, settings: Settings) -> None:
    try:
        listener.listen()
    except OSError as error:
        raise cannot_listen(settings.service, error) from None
    host, port = settings.service.listen.rpartition(":")[0], listener.getsockname()[1]
    _log.info("Listening on http://%s:%d, disarmed. Open that in a browser for the console.", host, port)
