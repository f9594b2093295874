"""Each tool's name, description and arguments, defined once. A docstring here is what a planner reads."""

from __future__ import annotations

import inspect
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.core.records import ToolCall

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Names = Annotated[list[Name], Field(max_length=8)]
Options = Annotated[list[Sentence], Field(max_length=26)]
Steps = Annotated[int, Field(ge=1, le=600, description="Budget, in seconds.")]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NavigateToObject(Arguments):
    """Search for any object and walk up to it. Returns the journey. Call again if the budget ran out."""

    target: Name = Field(description="A short noun phrase, such as 'sofa'.")
    attributes: Names = Field([], description="Words that must describe it, such as 'red'.")
    rooms: Names = Field([], description="Count it only in these rooms, and stop once they are covered.")
    preferred_rooms: Names = []
    avoid_rooms: Names = []
    near: Name | None = Field(None, description="An object that it must be on or by.")
    room_with: Name | None = Field(None, description="An object that its room must hold.")
    find_all: bool = Field(False, description="Cover the rooms and check every one, for counting.")
    max_steps: Steps = 64


class NavigateByInstruction(Arguments):
    """Follow a route or go to a room: 'go to the kitchen', 'search this room', 'leave this room, turn left and
    stop at the second door'. Says which part it could not ground."""

    instruction: Sentence
    avoid_rooms: Names = []
    max_steps: Steps = 64


class ResetNavigation(Arguments):
    """Forget which places were tried. Map and evidence stay."""


class ExecuteAction(Arguments):
    """Make one small move to line up a view, then look."""

    action: Literal["forward", "backward", "turn_left", "turn_right", "stop"]
    metres: float = Field(0.25, gt=0, le=1)
    degrees: float = Field(30, gt=0, le=180)


class LookAround(Arguments):
    """Read the four views round the robot, and note doors and unexplored edges."""

    question: Sentence | None = Field(None, description="Put to each view, in place of a caption.")


class DetectObjects(Arguments):
    """Detect objects straight ahead."""

    labels: Annotated[Names, Field(min_length=1)]


class DetectObjects360(Arguments):
    """Detect objects all round, turning on the spot."""

    labels: Annotated[Names, Field(min_length=1)]


class Segment(Arguments):
    """Outline an object ahead, as a polygon in fractions of the picture."""

    target: Name


class EstimateDepth(Arguments):
    """Distance and bearing to an object ahead."""

    target: Name


class ZoomInObject(Arguments):
    """Ask about a detected object's details, such as colour or state, from a close crop."""

    target: Name
    question: Sentence
    options: Options = []
    keyframe: Name | None = Field(None, description="A stored keyframe; else a new still is taken.")
    instance: int | None = Field(None, description="An object's id.")


class ReviewImage(Arguments):
    """Ask about a stored keyframe again, or be shown it."""

    keyframe: Name
    question: Sentence | None = None
    options: Options = []
    show: bool = Field(False, description="Send the picture itself.")


class ReadText(Arguments):
    """Find lettering and read it from two views; with no arguments, what is ahead. The only proof of a code or name."""

    target: Name | None = Field(None, description="'red backpack', 'coffee shop', 'sign' or 'door sign'.")
    room: Name | None = None
    near: Name | None = None
    words: Annotated[list[Name], Field(max_length=12)] = Field([], description="It has one of these.")
    code: bool = False
    nearest: bool = False
    max_steps: Steps = 120


class AnalyzeStatus(Arguments):
    """Weigh the evidence, without moving: gives the answer that it supports, or what is missing."""


class WriteNotebook(Arguments):
    """Keep short notes for later turns."""

    notes: Annotated[list[Sentence], Field(min_length=1, max_length=8)]


class SearchLedger(Arguments):
    """Look up this mission's objects, signs, readings, notes and calls by words."""

    query: Name


class GiveAnswer(Arguments):
    """End the mission. Refused unless the cited keyframes carry it; 'no' and counts need the place covered."""

    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    choice: Sentence | None = Field(None, description="The text of one of the question's choices.")
    citations: Annotated[list[Name], Field(max_length=16)] = Field([], description="Keyframe ids, such as 'k12'.")
    unknown: bool = Field(False, description="Give up: the text says why, and the choice is only a guess.")


TOOLS: dict[str, type[Arguments]] = {
    "navigate_to_object": NavigateToObject,
    "navigate_by_instruction": NavigateByInstruction,
    "reset_navigation": ResetNavigation,
    "execute_action": ExecuteAction,
    "look_around": LookAround,
    "detect_objects": DetectObjects,
    "detect_objects_360": DetectObjects360,
    "segment": Segment,
    "estimate_depth": EstimateDepth,
    "zoom_in_object": ZoomInObject,
    "review_image": ReviewImage,
    "read_text": ReadText,
    "analyze_status": AnalyzeStatus,
    "write_notebook": WriteNotebook,
    "search_ledger": SearchLedger,
    "answer": GiveAnswer,
}
_NAMES = {schema: name for name, schema in TOOLS.items()}


def description(schema: type[Arguments]) -> str:
    return " ".join((inspect.getdoc(schema) or "").split())


def as_call(arguments: Arguments) -> ToolCall:
    return ToolCall(_NAMES[type(arguments)], arguments.model_dump(exclude_defaults=True))


def spelled(arguments: Arguments) -> str:
    """As a planner is told to make the call."""
    call = as_call(arguments)
    given = (f"{key}={'true' if value is True else repr(value)}" for key, value in call.arguments.items())
    return f"{call.tool}({', '.join(part for part in given if not part.startswith('max_steps'))})"


def validate(call: ToolCall) -> Arguments:
    if call.tool not in TOOLS:
        raise Refusal(f"There is no tool {call.tool[:80]!r}. The tools are {', '.join(TOOLS)}.")
    try:
        return TOOLS[call.tool].model_validate(call.arguments)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, p['loc']))[:80]}: {p['msg']}" for p in error.errors()[:5])
        raise Refusal(f"Invalid arguments, so nothing was done. {'; '.join(problems)}.") from None
