"""The commands that keep a robot waiting for questions, and those that talk to it."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.client import Client, question_body
from navmcp_edge.interfaces.cli.options import Choices, JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import output
from navmcp_edge.runtime.locks import SavedLock, only_service

Server = Annotated[
    str | None, typer.Option(metavar="URL", help="Where the service is.", show_default="that of service.listen")
]

_LACKS = {"calibrated": "not calibrated (run `navmcp calibrate`)", "watchdog": "no watchdog", "lidar": "no lidar"}


@with_settings("mission", "planner", "site", "sim", "storage")
def mcp(settings: Settings) -> None:
    """Offer the robot's tools to an MCP client, over standard input and output."""
    from navmcp_edge.interfaces.mcp.stdio import serve_stdio

    serve_stdio(settings)


@with_settings("mission", "planner", "recording", "service", "site", "sim", "storage")
def serve(settings: Settings) -> None:
    """Run the service, which takes questions from its console, HTTP, MCP and the queue. It comes up disarmed."""
    from navmcp_edge.interfaces.service import process

    process.serve(settings)


@with_settings()
def status(settings: Settings, server: Server = None, as_json: JsonFlag = False) -> None:
    """Show what the service and its robot are doing."""
    _show_status(Client(server, settings.service).request("GET", "/v1/status"), as_json=as_json)


@with_settings("storage")
def arm(
    settings: Settings,
    server: Server = None,
    direct: Annotated[bool, typer.Option("--direct", help="With no service running: only lift the lock.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Let the robot stand up and move; queued questions begin. First see that the floor around it is clear."""
    if not direct:
        _show_status(Client(server, settings.service).arm(), as_json=as_json)
        return
    if server is not None:
        raise BadInput("--direct goes round the service, so it takes no --server.")
    with only_service(settings.storage.state_dir):
        SavedLock(settings).lift()
    print(json.dumps({"locked": False}) if as_json else "The lock is lifted.")


@with_settings()
def stop(
    settings: Settings,
    server: Server = None,
    direct: Annotated[bool, typer.Option("--direct", help="Tell the robot itself, with no service.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Stop the robot at once. It stays disarmed until `navmcp arm`."""
    if direct and server is not None:
        raise BadInput("--direct goes round the service, so it takes no --server.")
    if direct:
        from navmcp_edge.assembly.robots import stop_directly

        stop_directly(settings)
        print(json.dumps({"sent": True}) if as_json else "Sent a stop to the robot.")
    else:
        now = Client(server, settings.service).halt()
        print(json.dumps(now) if as_json else "Stopped. The robot stays disarmed until `navmcp arm`.")


@with_settings("mission.time_limit_s", "storage")
def queue(
    settings: Settings,
    question: Annotated[str | None, typer.Argument(metavar="[QUESTION]", show_default=False)] = None,
    choice: Choices = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the questions that wait.")] = False,
    server: Annotated[str | None, typer.Option(metavar="URL", help="Use the queue of this service.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Queue a question on disk, to run once a person arms the robot. With none, list the queue and its answers."""
    if (clear and question is not None) or (choice and question is None):
        raise BadInput("Give a question with its choices, or --clear, or neither.")
    body = None if question is None else question_body(understand(question, choice or ()), settings)
    if server is not None:
        method = "DELETE" if clear else "POST" if body else "GET"
        entries = Client(server, settings.service).request(method, "/v1/queue", body)["queue"]
    else:
        entries = _use_queue_here(settings, body, clear=clear)
    if as_json:
        print(json.dumps({"queue": entries}))
        return
    for entry in entries:
        outcome = entry["outcome"]
        state = outcome["status"] if outcome else "begun" if entry["attempts"] else "waiting"
        answer = f"  ->  {outcome['answer']}" if outcome else ""
        output.print(printable(f"{entry['number']:3}  {state:8}  {entry['question']}{answer}"))
    if not entries:
        output.print("The queue is empty.")


def _use_queue_here(settings: Settings, body: Json | None, *, clear: bool) -> list[Json]:
    from navmcp_edge.runtime.mission_queue import MissionQueue

    on_disk = MissionQueue(settings.storage.state_dir)
    if clear:
        on_disk.clear()
    elif body:
        on_disk.add(**body)
    return [entry.model_dump(mode="json") for entry in on_disk.entries()]


def _show_status(now: Json, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(now))
        return
    how = "`navmcp arm` or the remote" if now["locked"] else "a question, `navmcp arm` or the remote"
    mission, waiting = now["mission"], now["queue"]["waiting"]
    lines = {
        "Armed": ("yes, resting" if now.get("resting") else "yes")
        if now["armed"]
        else f"no ({now['disarmed'].replace('_', ' ')}); {how} arms it",
        "Robot": ", ".join([now["robot"], *(words for key, words in _LACKS.items() if now.get(key) is False)]),
        "Events": ", ".join(now["faults"] + now["events"]).replace("_", " ") or "none",
        "Battery": "not reported" if now["battery_percent"] is None else f"{now['battery_percent']:.0f}%",
        "Engine": " ".join([now["engine"], *now["engine_notes"]]),
        "Mission": "{question} ({source}, {duration_s:.0f} s, {path_m:.1f} m)".format_map(mission)
        if mission
        else "none",
        "Queue": f"{waiting} waiting" + (" for `navmcp arm`" if waiting and not now["queue"]["running"] else ""),
    }
    if cut := now.get("interrupted"):
        lines["Cut off"] = f"{cut['question']} (resume it in the console)"
    if site := now.get("site"):
        lines["Site"] = site["name"] + ("" if site["placed"] else " (not recognised yet)")
    for name, value in lines.items():
        output.print(printable(f"{name + ':':9}{value}"))
