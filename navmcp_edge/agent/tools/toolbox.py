"""Runs one call: validate it, carry it out, commit it."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress

from navmcp_edge.agent.conclusion import conclude
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.gate.check import check_answer
from navmcp_edge.agent.gate.refusal import Refusal
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.agent.tools import correcting, looking, moving, reading, schemas, showing, thinking
from navmcp_edge.core.errors import StorageError
from navmcp_edge.core.records import Answer, Citation, Json, ToolCall, Turn

_KEYFRAME = re.compile(r"\bk\d+\b")


class Toolbox:
    def __init__(self, evidence: Evidence, robot: RobotActions, *, may_show_pictures: bool) -> None:
        self._evidence, self._robot, self._may_show = evidence, robot, may_show_pictures
        self.answer: Answer | None = None
        """Set by an answer that the gate accepts, or by giving up."""

    async def run(self, call: ToolCall, planner: str) -> Turn:
        started_s = self._evidence.now()
        try:
            result = await self._dispatch(schemas.validate(call))
        except Refusal as refusal:
            result = {"error": str(refusal)}
        except asyncio.CancelledError:
            with suppress(StorageError):
                await self._commit(planner, call, {"error": "The call was cut short.", "cut_short": True}, started_s)
            raise
        return await self._commit(planner, call, result, started_s)

    async def _commit(self, planner: str, call: ToolCall, result: Json, started_s: float) -> Turn:
        turn = Turn(self._evidence.turn, planner, call, result, started_s, self._evidence.now())
        await self._evidence.add_turn(turn)
        return turn

    async def _dispatch(self, call: schemas.Arguments) -> Json:
        evidence, robot = self._evidence, self._robot
        if not self._may_show and (
            getattr(call, "show", False) or isinstance(call, schemas.ShowMap | schemas.ShowWalk)
        ):
            raise Refusal("Pictures may not leave this robot. Ask review_image a question about a keyframe instead.")
        if isinstance(call, schemas.ZoomInObject) and "no-zoom" in evidence.brief.ablations:
            raise Refusal("Zooming is switched off. Ask review_image about the whole picture.")
        match call:
            case schemas.NavigateToObject():
                return await moving.navigate_to_object(evidence, robot, call)
            case schemas.NavigateByInstruction():
                return await moving.navigate_by_instruction(evidence, robot, call)
            case schemas.ExecuteAction():
                return await moving.execute_action(evidence, robot, call)
            case schemas.GoTo():
                return await moving.go_to(evidence, robot, call)
            case schemas.ShowMap():
                return await showing.show_map(evidence, robot)
            case schemas.ShowWalk():
                return await showing.show_walk(evidence)
            case schemas.RestateQuestion():
                return await correcting.restate_question(evidence, robot, call)
            case schemas.MarkObject():
                return await correcting.mark_object(evidence, robot, call)
            case schemas.RejectObject():
                return await correcting.reject_object(evidence, robot, call)
            case schemas.NameRoom():
                return await correcting.name_room(evidence, robot, call)
            case schemas.ResetNavigation():
                await robot.reset()
                return {"reset": True}
            case schemas.LookAround():
                return await looking.look_around(evidence, robot, call)
            case schemas.DetectObjects():
                return await looking.detect_objects(evidence, robot, call)
            case schemas.DetectObjects360():
                return await looking.detect_objects_360(evidence, robot, call)
            case schemas.Segment():
                return await looking.segment(evidence, robot, call)
            case schemas.EstimateDepth():
                return await looking.estimate_depth(evidence, robot, call)
            case schemas.ZoomInObject():
                return await looking.zoom_in_object(evidence, robot, call)
            case schemas.ReviewImage():
                return await looking.review_image(evidence, robot, call)
            case schemas.ReadText():
                return await reading.read_text(evidence, robot, call)
            case schemas.AnalyzeStatus():
                return await thinking.analyze_status(evidence, robot)
            case schemas.WriteNotebook():
                return await thinking.write_notebook(evidence, call)
            case schemas.SearchLedger():
                return thinking.search_ledger(evidence, call)
            case schemas.GiveAnswer():
                return await self._answer(call)
        raise TypeError(f"{type(call).__name__} has no handler")

    async def _answer(self, call: schemas.GiveAnswer) -> Json:
        evidence, choice = self._evidence, self._given_choice(call.choice)
        named = dict.fromkeys([*call.citations, *_KEYFRAME.findall(call.text)])
        seen = [evidence.keyframes[keyframe] for keyframe in named if keyframe in evidence.keyframes]
        # The rules planner applies the gate's tests itself, so with the gate off its guess is accepted too.
        if "no-gate" in evidence.brief.ablations and (text := choice if call.unknown else call.text):
            self.answer = Answer(text, choice, tuple(Citation(k, "not checked") for k in seen), True)
            return {"status": "answered"}
        if call.unknown:
            guess = choice or conclude(evidence).choice
            self.answer = Answer(call.text, guess, tuple(Citation(k, "looked at; not proof") for k in seen), False)
            return {"status": "unknown"}
        goal = f"support the answer {(choice or call.text)[:120]!r}"
        try:
            answer = await check_answer(evidence, self._robot, call.text, choice, call.citations)
        except Refusal:
            await evidence.put_goal(goal, resolved=False)
            raise
        for goal in list(evidence.open_goals):  # The question is answered, so its sub-goals are too.
            await evidence.put_goal(goal, resolved=True)
        self.answer = answer
        return {"status": "answered"}

    def _given_choice(self, offered: str | None) -> str | None:
        choices = self._evidence.question.choices
        if offered is None or not choices:
            return None
        for choice in choices:
            if choice.strip().casefold() == offered.casefold():
                return choice
        raise Refusal(f"{offered!r} is not one of the choices: {list(choices)}.")
