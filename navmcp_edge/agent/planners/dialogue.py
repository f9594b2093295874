"""Gets one call out of a model, finding as it goes what form of request the model and its server can take."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import PIL.Image

from navmcp_edge.agent.context import WHOLE_RESULTS, compact, count_tokens, digest
from navmcp_edge.agent.evidence import CORRECTIONS, Evidence, keyframe_in
from navmcp_edge.agent.planners import wording
from navmcp_edge.agent.planners.link import PlannerLink
from navmcp_edge.agent.planners.wording import STYLES, NotACall, Style
from navmcp_edge.core.chat import ChatFailure, Completion, Prompt
from navmcp_edge.core.records import ToolCall
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.planner import MIN_CONTEXT_TOKENS

_SMALL_CONTEXT_TOKENS = 4096
"""Ollama's default. Its OpenAI interface cannot raise it, and cuts a longer prompt without saying so."""
_REPLY_SHARE = 8
_MOST_REPLY_TOKENS = 16_384
_TEMPLATE_TOKENS = 64
_PATCH_PX = 28
"""A token of a Qwen-VL picture covers a square of this side."""
_SHEET_SCALE = 2
"""A map or a sheet is sent larger than a keyframe, since it has small labels."""
_MAX_BAD_REPLIES = 3
_QUOTED_CHARACTERS = 200


@dataclass
class Abilities:
    """What has been learnt of a model and its server. It outlasts a mission."""

    style: Style
    context_tokens: int
    sees: bool = True
    reply_tokens: int = 0
    """Once a reply has been cut off: a cap above the usual share of the context. Reasoning counts against it.
    Negative if the server has refused one."""


class Dialogue:
    def __init__(
        self, link: PlannerLink, abilities: Abilities, settings: Settings, report: Callable[[str], None]
    ) -> None:
        self._link, self._abilities, self._settings, self._report = link, abilities, settings, report
        self._sent: set[str] = set()

    async def next_call(self, evidence: Evidence, *, retry: bool) -> ToolCall:
        """Raises `ChatFailure` or `NotACall`. Each pass changes the request, so a rejected one is never resent."""
        able, style = self._abilities, self._abilities.style
        keyframe = self._wanted_picture(evidence)
        picture = await self._picture(evidence, keyframe)
        correction, bad_replies = "", 0
        while True:
            remark = _about_picture(keyframe, attached=picture is not None, sent=keyframe in self._sent)
            prompt = self._prompt(evidence, style, picture, remark + correction)
            try:
                reply = await self._link.ask(prompt, retry=retry)
                if _was_cut(reply, prompt_tokens(prompt)) and able.context_tokens > _SMALL_CONTEXT_TOKENS:
                    raise ChatFailure("too_long", "the server cut the prompt short")
                if reply.cut_off and self._raise_cap(prompt):
                    continue
                if keyframe and picture is not None:
                    self._sent.add(keyframe)
                    evidence.delivered(keyframe)
                    picture = None
                call = wording.read_call(reply)
            except NotACall as bad:
                if (bad_replies := bad_replies + 1) >= (_MAX_BAD_REPLIES if retry else _MAX_BAD_REPLIES - 1):
                    raise
                quoted = f": {compact(reply.text[:_QUOTED_CHARACTERS])}" if reply.text else ""
                correction = f"\nNothing was done, as you sent {bad}{quoted}. Reply with one tool call."
                if bad_replies > 1 and style == "tools":  # Some servers drop the tools without a word.
                    style = "schema"
            except ChatFailure as failure:
                if failure.fault in ("too_long", "rejected") and able.reply_tokens > 0:
                    able.reply_tokens = -1  # The server refused the raised cap, so do not raise it again.
                elif failure.fault == "too_long" and able.context_tokens > MIN_CONTEXT_TOKENS:
                    self._shrink()
                elif failure.fault in ("no_pictures", "rejected", "too_long") and picture is not None:
                    picture, able.sees = None, failure.fault != "no_pictures"
                    self._report(f"planner: the picture was not taken ({failure})")
                elif failure.fault in ("no_tools", "rejected", "too_long") and style != STYLES[-1]:
                    style = STYLES[STYLES.index(style) + 1]
                    if failure.fault == "no_tools":
                        self._remember(style)
                else:
                    raise
            else:
                self._remember(style)
                return call

    def _prompt(self, evidence: Evidence, style: Style, picture: Image | None, remarks: str) -> Prompt:
        limit = self._abilities.context_tokens
        sees = self._abilities.sees and self._settings.planner.send_pictures
        # Corrections follow a picture, one another, or a refusal that asks for one.
        lately = not {"error", *CORRECTIONS}.isdisjoint(evidence.turns[-1].result if evidence.turns else ())
        looking, cramped = picture is not None or (lately and bool(evidence.shown)), limit <= _SMALL_CONTEXT_TOKENS
        reads = not evidence.question.understood or evidence.question.text_query is not None or looking
        tools = wording.tools_offered(sees=sees, looking=looking, cramped=cramped and style == "tools", reads=reads)
        bare = Prompt(
            wording.rules(style, tools),
            remarks,
            limit // _REPLY_SHARE,
            picture,
            wording.functions(tools) if style == "tools" else (),
            wording.call_schema(tools) if style == "schema" else None,
        )
        room = limit - bare.reply_tokens - prompt_tokens(bare)
        text = digest(evidence, room, self._settings.mission.max_turns) + remarks
        return replace(bare, evidence=text, reply_tokens=max(bare.reply_tokens, self._abilities.reply_tokens))

    def _raise_cap(self, prompt: Prompt) -> bool:
        """A local model's context is fixed, so its reply cannot have more."""
        able = self._abilities
        if (
            self._settings.planner.kind != "remote"
            or able.reply_tokens < 0
            or prompt.reply_tokens >= _MOST_REPLY_TOKENS
        ):
            return False
        able.reply_tokens = min(4 * prompt.reply_tokens, _MOST_REPLY_TOKENS)
        self._report(f"planner: the reply was cut off, so it may now have {able.reply_tokens} tokens")
        return True

    def _wanted_picture(self, evidence: Evidence) -> str | None:
        """The picture to send with this turn.

        One that an outage held back is sent while its request is in the context.
        """
        asked = [turn.result.get("picture") for turn in evidence.turns[-WHOLE_RESULTS:]]
        owed = [keyframe for keyframe in asked[:-1] if keyframe not in self._sent]
        kept = (
            name for name in reversed(owed + asked[-1:]) if name in evidence.keyframes or name in evidence.made_pictures
        )
        return next(kept, None)

    async def _picture(self, evidence: Evidence, keyframe: str | None) -> Image | None:
        settings, able = self._settings.planner, self._abilities
        if keyframe is None or keyframe in self._sent or not settings.send_pictures or not able.sees:
            return None
        wanted_px = settings.picture_px * (1 if keyframe_in(keyframe) in evidence.keyframes else _SHEET_SCALE)
        side_px = min(wanted_px, int(_PATCH_PX * (able.context_tokens / _REPLY_SHARE) ** 0.5))
        return await self._link.lanes.run("evidence", partial(_downscale, await evidence.picture(keyframe), side_px))

    def _shrink(self) -> None:
        able = self._abilities
        larger = able.context_tokens > _SMALL_CONTEXT_TOKENS
        able.context_tokens = max(able.context_tokens // 4, _SMALL_CONTEXT_TOKENS) if larger else MIN_CONTEXT_TOKENS
        self._report(
            f"planner: the prompt was too long for the model, so the context is now {able.context_tokens} tokens"
        )

    def _remember(self, style: Style) -> None:
        if style != self._abilities.style:
            self._abilities.style = style
            self._report(f"planner: asking for calls as {'schema-constrained' if style == 'schema' else 'plain'} JSON")


def prompt_tokens(prompt: Prompt) -> int:
    """An estimate that errs high."""
    fixed = wording.count_fixed_tokens(prompt.rules + compact(prompt.tools))
    pixels = 0 if prompt.picture is None else prompt.picture.shape[0] * prompt.picture.shape[1]
    return fixed + _TEMPLATE_TOKENS + count_tokens(prompt.evidence) + pixels // _PATCH_PX**2


def _was_cut(reply: Completion, estimate: int) -> bool:
    """Whether the server counted just a small context's worth of tokens, or far fewer than were sent."""
    counted, window = reply.prompt_tokens or 0, _SMALL_CONTEXT_TOKENS
    return estimate > window and (window - 8 <= counted <= window or window // 4 <= counted < min(estimate / 2, window))


def _about_picture(keyframe: str | None, *, attached: bool, sent: bool) -> str:
    if keyframe is None:
        return ""
    if attached:
        return (
            f"\nThe picture is {keyframe}. You see it only now: answer from it, or keep what matters in the notebook."
        )
    reason = "has been shown once already" if sent else "cannot be shown to you"
    return f"\nThe picture {keyframe} {reason}. Ask about it with review_image and a question."


def _downscale(image: Image, side_px: int) -> Image:
    picture = PIL.Image.fromarray(image)
    picture.thumbnail((side_px, side_px), PIL.Image.Resampling.LANCZOS)
    return np.asarray(picture)
