"""Each tool's name, description and arguments, defined once. A docstring here is what a planner reads."""

from __future__ import annotations

import inspect
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import from_json

from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.core.records import ToolCall

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Names = Annotated[list[Name], Field(max_length=8)]
Options = Annotated[list[Sentence], Field(max_length=26)]
Steps = Annotated[int, Field(ge=1, le=600)]
"""Of a second each."""
Share = Annotated[float, Field(ge=0, le=1)]


def _in_order(box: list[float]) -> list[float]:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("give left, top, right, bottom")
    return box


Corners = Annotated[list[Share], Field(min_length=4, max_length=4), AfterValidator(_in_order)]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _from_json_text(cls, value: object, info: ValidationInfo) -> object:
        """Some clients send a list, or an object, as JSON text."""
        kind = str(cls.model_fields[info.field_name or ""].annotation)
        is_text = isinstance(value, str) and value.lstrip()[:1] in ("[", "{") and ("list[" in kind or "dict[" in kind)
        return from_json(str(value), allow_inf_nan=False) if is_text else value


class NavigateToObject(Arguments):
    """Search for any object and walk up to it. Call again if the budget ran out."""

    target: Name
    attributes: Names = []
    rooms: Names = Field([], description="Search only these.")
    preferred_rooms: Names = []
    avoid_rooms: Names = []
    near: Name | None = None
    room_with: Name | None = None
    find_all: bool = Field(False, description="For counting.")
    max_steps: Steps = 64


class NavigateByInstruction(Arguments):
    """Follow a route or go to a room: 'go to the kitchen', 'search this room', 'turn left and stop at the second
    door'."""

    instruction: Sentence
    avoid_rooms: Names = []
    max_steps: Steps = 64


class GoTo(Arguments):
    """Walk to an object, an exit, a keyframe's viewpoint, or a point: x, y from 0 to 1 in it, or metres on the map."""

    object: int | None = None
    exit: Name | None = None
    keyframe: Name | None = None
    point: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    show: bool = False
    max_steps: Steps = 64

    @model_validator(mode="after")
    def _one_place(self) -> GoTo:
        if [self.object, self.exit, self.keyframe or self.point].count(None) != 2:
            raise ValueError("give one of object, exit, keyframe and point, or a keyframe with a point")
        if self.keyframe and not all(0 <= share <= 1 for share in self.point or ()):
            raise ValueError("a point in a keyframe is from 0 to 1")
        return self


class ResetNavigation(Arguments):
    """Forget which places were tried."""


class ExecuteAction(Arguments):
    """Make one small move, then look."""

    action: Literal["forward", "backward", "turn_left", "turn_right", "look_up", "stop"]
    metres: float = Field(0.25, gt=0, le=1)
    degrees: float = Field(30, gt=0, le=180)
    show: bool = False


class LookAround(Arguments):
    """Take the four views round the robot, and note the exits."""

    question: Sentence | None = None
    captions: bool = False
    show: bool = False


class DetectObjects(Arguments):
    """Detect objects straight ahead."""

    labels: Annotated[Names, Field(min_length=1)]


class DetectObjects360(Arguments):
    """Detect objects all round."""

    labels: Annotated[Names, Field(min_length=1)]


class Segment(Arguments):
    """Outline an object ahead."""

    target: Name


class EstimateDepth(Arguments):
    """Distance and bearing to an object ahead."""

    target: Name


class ZoomInObject(Arguments):
    """Ask about a close crop of a detected object."""

    target: Name
    question: Sentence
    options: Options = []
    keyframe: Name | None = Field(None, description="Else a new one is taken.")
    instance: int | None = None


class ReviewImage(Arguments):
    """Ask about a keyframe, or be shown it or a box of it."""

    keyframe: Name
    question: Sentence | None = None
    options: Options = []
    show: bool = False
    box: Corners | None = None


class ShowMap(Arguments):
    """Be shown the map."""


class ShowWalk(Arguments):
    """Be shown the last walk's keyframes on one sheet."""


class RestateQuestion(Arguments):
    """Replace a wrong query."""

    query: dict[str, JsonValue] = Field(description='Such as {"type":"Exists","thing":"a red chair in here"}.')


class MarkObject(Arguments):
    """Confirm an object that you see in a keyframe."""

    keyframe: Name
    name: Name
    box: Corners = Field(description="Left, top, right, bottom, from 0 to 1.")


class RejectObject(Arguments):
    """Say that an object is not what the robot took it for."""

    id: int


class NameRoom(Arguments):
    """Name a room; by default, the one that the robot is in."""

    name: Name
    room: int | None = None


class ReadText(Arguments):
    """Find lettering and read it; by default, what is ahead. The only proof of a code or name."""

    target: Name | None = Field(None, description="'red backpack', 'coffee shop', 'sign' or 'door sign'.")
    room: Name | None = None
    near: Name | None = None
    words: Annotated[list[Name], Field(max_length=12)] = Field([], description="It has one of these.")
    code: bool = False
    nearest: bool = False
    max_steps: Steps = 120


class AnalyzeStatus(Arguments):
    """The answer that the evidence supports, or what is missing."""


class WriteNotebook(Arguments):
    """Keep short notes for later turns."""

    notes: Annotated[list[Sentence], Field(min_length=1, max_length=8)]


class SearchLedger(Arguments):
    """Look up objects, signs, readings, notes and calls."""

    query: Name


class GiveAnswer(Arguments):
    """End the mission. Refused unless the cited keyframes carry it; 'no' and counts need the place covered."""

    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    choice: Sentence | None = None
    citations: Annotated[list[Name], Field(max_length=16)] = Field([], description="Keyframe ids, such as 'k12'.")
    unknown: bool = Field(False, description="Give up, with a guess.")


TOOLS: dict[str, type[Arguments]] = {
    "navigate_to_object": NavigateToObject,
    "navigate_by_instruction": NavigateByInstruction,
    "go_to": GoTo,
    "reset_navigation": ResetNavigation,
    "execute_action": ExecuteAction,
    "look_around": LookAround,
    "detect_objects": DetectObjects,
    "detect_objects_360": DetectObjects360,
    "segment": Segment,
    "estimate_depth": EstimateDepth,
    "zoom_in_object": ZoomInObject,
    "review_image": ReviewImage,
    "show_map": ShowMap,
    "show_walk": ShowWalk,
    "restate_question": RestateQuestion,
    "mark_object": MarkObject,
    "reject_object": RejectObject,
    "name_room": NameRoom,
    "read_text": ReadText,
    "analyze_status": AnalyzeStatus,
    "write_notebook": WriteNotebook,
    "search_ledger": SearchLedger,
    "answer": GiveAnswer,
}
AFTER_A_PICTURE = ("mark_object", "reject_object", "name_room")
"""Of no use to a planner until it has been shown one."""
OF_PICTURES = ("show_map", "show_walk", *AFTER_A_PICTURE)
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
        problems = (f"{'.'.join(map(str, p['loc']))[:80] or call.tool}: {p['msg']}" for p in error.errors()[:5])
        raise Refusal(f"Invalid arguments, so nothing was done. {'; '.join(problems)}.") from None
