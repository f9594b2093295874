"""The public surface as lines of text, one for each promise. It runs unchanged on the release and on this checkout."""

import asyncio
import re

import typer
from mcp import Client

from navmcp_edge.core.settings import Settings
from tests.support.episodes import episode_file
from tests.support.kills import FAR_BACK, SOFA_AHEAD
from tests.support.missions import household, scene_options
from tests.support.recordings import cli, navmcp
from tests.support.service import serving

QUESTION = ("What colour is the sofa?", "--choice", "red", "--choice", "green")
SMALL_CAMERA = "[robot.camera]\ndepth_size = [64, 36]\ncolour_size = [160, 90]\nstill_size = [320, 180]\n"
_CALLS = {
    "write_notebook": {"notes": ["Look ahead first."]},
    "detect_objects": {"labels": ["sofa"]},
    "segment": {"target": "sofa"},
    "estimate_depth": {"target": "sofa"},
    "execute_action": {"action": "forward", "metres": 0.3},
    "look_around": {},
    "detect_objects_360": {"labels": ["sofa"]},
    "navigate_to_object": {"target": "sofa"},
    "zoom_in_object": {"target": "sofa", "question": QUESTION[0], "options": ["red", "green"]},
    "review_image": {"keyframe": "k1", "question": "Is there a sofa?"},
    "navigate_by_instruction": {"instruction": "turn left"},
    "search_ledger": {"query": "sofa"},
    "analyze_status": {},
    "answer": {"text": "I cannot tell.", "unknown": True},
}


def commands(_):
    return _command(typer.main.get_command(cli.app), "navmcp")


def settings(_):
    schema = Settings.model_json_schema()
    return _fields(schema, schema["$defs"], "")


def printed_keys(folder):
    (folder / "small.toml").write_text(SMALL_CAMERA)
    small, state = ("--config", folder / "small.toml"), ("--state-dir", folder / "state")
    scene, recording = scene_options(folder, SOFA_AHEAD, FAR_BACK), folder / "run.mcap"
    (folder / "bench").mkdir()
    episodes, run = episode_file(folder / "bench", a={"start": (1.6, 1.3, 1.7)}), folder / "run"
    for name, arguments in {
        "ask --dry-run": ("Is the red chair by the desk in the office broken?",),
        "ask": (*QUESTION, *scene, *small, "--record", recording, "--ablate", "sparse-keyframes"),
        "replay": (recording, *state),
        "missions": state,
        "queue": (*QUESTION, *state),
        "bench run --dry-run": (episodes,),
        "bench run": (episodes, *small, "--out", run),
        "bench merge": (run, "--out", folder / "merged"),
        "bench compare": (run, folder / "merged", "--plot", folder / "plot.svg"),
        "bench faults": ("--runs", 1),
    }.items():
        yield from _keys(navmcp(*name.split(), *arguments, "--json").json, f"{name}: ")


def tool_results(folder):
    sizes = {"depth_size": (64, 36), "colour_size": (160, 90), "still_size": (320, 180)}
    with household(folder, SOFA_AHEAD, FAR_BACK, robot__camera=sizes) as home:
        home.start(QUESTION[0])
        for tool, arguments in _CALLS.items():
            result = home.call(tool, **arguments)
            assert "error" not in result, result
            yield from _keys(result, f"{tool}: ")


def service(folder):
    """Its routes with the status and the keys of each reply, its metrics, and the tools that it offers over MCP."""
    lines = []

    def send(method, route, body=None, mission=""):
        status, reply = server.send(method, route.replace("ID", mission), body)
        lines.extend([f"{method} {route} gives {status}", *_keys(reply, f"{method} {route}: ")])
        return reply

    async def tools():
        async with Client(f"{server.url}/mcp") as client:
            return (await client.list_tools()).tools

    with serving(folder, settings=SMALL_CAMERA) as server:
        asked = {"question": "Is there a stove?", "choices": ["yes", "no"], "time_limit_s": 600}
        for method, route in (("GET", "/"), ("GET", "/health"), ("POST", "/v1/arm")):
            send(method, route)
        mission = send("POST", "/v1/missions", asked)["mission"]
        send("GET", "/v1/status")
        send("POST", "/v1/missions/ID/cancel", mission=mission)
        send("GET", "/v1/missions/ID?after=0&wait=30", mission=mission)
        send("POST", "/v1/stop")
        for method, body in (("POST", asked), ("GET", None), ("DELETE", None)):
            send(method, "/v1/queue", body)
        lines += re.findall(r"(?m)^# TYPE (navmcp_.*)", send("GET", "/metrics").decode())
        for tool in asyncio.run(tools()):
            needed = sorted(tool.input_schema.get("required", ()))
            lines.append(f"tool {tool.name} needs {', '.join(needed) or 'nothing'}")
            lines += _fields(tool.input_schema, tool.input_schema.get("$defs", {}), f"tool {tool.name} takes ")
    return lines


PARTS = {part.__name__: part for part in (commands, settings, printed_keys, tool_results, service)}
"""Each is given an empty folder."""


def _command(command, words):
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    yield f"{words} needs {sum(one.required for one in command.params)}"
    yield from (f"{words} takes argument {number}" for number, _ in enumerate(arguments, 1))
    for option in (one for one in command.params if one not in arguments):
        value = "" if option.is_flag else " VALUE"
        yield from (f"{words} {flag}{value}" for flag in (*option.opts, *option.secondary_opts))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _command(inner, f"{words} {name}")


def _fields(schema, definitions, prefix):
    """The names in a JSON schema, and the choices of those that have any."""
    yield from (f"{prefix.rstrip('.')} = {choice}" for choice in schema.get("enum", ()))
    referred = definitions.get(schema.get("$ref", "").rpartition("/")[2])
    for inner in filter(None, (referred, schema.get("items"), *schema.get("anyOf", ()))):
        yield from _fields(inner, definitions, prefix)
    for name, inner in schema.get("properties", {}).items():
        yield prefix + name
        yield from _fields(inner, definitions, f"{prefix}{name}.")


def _keys(value, prefix):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, prefix)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield prefix + key
            yield from _keys(inner, f"{prefix}{key}.")
