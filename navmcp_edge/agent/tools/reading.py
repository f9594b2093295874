"""The tool that reads text."""

from __future__ import annotations

from navmcp_edge.agent.descriptions import labels_of
from navmcp_edge.agent.evidence import Evidence
from navmcp_edge.agent.journeys import journey, sign_summary
from navmcp_edge.agent.ports import RobotActions
from navmcp_edge.agent.text_targets import text_target_for
from navmcp_edge.agent.tools.moving import pursue
from navmcp_edge.agent.tools.schemas import ReadText
from navmcp_edge.core.intent import ACHIEVED, Intent
from navmcp_edge.core.records import Json
from navmcp_edge.core.text_query import NEAREST_SETTLED, SIGN
from navmcp_edge.perception.text.matching import matching_signs

_MAX_SIGNS = 8
_LEFT_OUT = ("objects", "captions", "exits", "keyframes")


async def read_text(evidence: Evidence, robot: RobotActions, call: ReadText) -> Json:
    known = [*evidence.question.places, *(place.name for place in evidence.question.named_places)]
    text_target = text_target_for(
        call.target, call.room, call.near, call.words, code=call.code, nearest=call.nearest, known=known
    )
    await robot.seek([label for wanted in (text_target.on, text_target.near) if wanted for label in labels_of(wanted)])
    what = "what is ahead" if text_target.ahead else f"the {'nearest ' * text_target.nearest}{call.target or SIGN}"
    intent = Intent(
        f"read {what}{f' in {text_target.room}' if text_target.room else ''}", call.max_steps, text_target=text_target
    )
    trip = await pursue(evidence, robot, intent)

    fitting = (
        [] if text_target.ahead else matching_signs(text_target, evidence.signs, list(evidence.instances.values()))
    )
    fresh = [sign for sign in evidence.signs if any(seen.keyframe in trip.keyframes for seen in sign.readings)]
    others = [sign for sign in fresh if sign not in fitting and sign.legible_text]
    result = {key: value for key, value in journey(evidence, intent, trip, ()).items() if key not in _LEFT_OUT}
    result["met"] = trip.done.reason == "found"
    result["signs"] = [sign_summary(sign) for sign in (others if text_target.ahead else fitting)[:_MAX_SIGNS]]
    if others and not text_target.ahead:
        result["other_signs"] = [sign_summary(sign) for sign in others[-_MAX_SIGNS:]]
    if text_target.nearest and trip.done.reason in ACHIEVED:
        result[NEAREST_SETTLED] = text_target.shop or text_target.room or SIGN
    return result
