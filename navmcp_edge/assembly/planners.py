"""Makes the planner that the settings choose."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from navmcp_edge.agent.planners.dialogue import Abilities
from navmcp_edge.agent.planners.model import ModelPlanner
from navmcp_edge.agent.planners.rules import RulesPlanner
from navmcp_edge.agent.ports import Planner, PlannerMaker
from navmcp_edge.core.chat import Chat
from navmcp_edge.core.errors import BadInput, ModelError
from navmcp_edge.core.ports import Lanes
from navmcp_edge.core.settings import Settings
from navmcp_edge.models.store import chosen_model


def planner_maker(settings: Settings, lanes: Lanes) -> PlannerMaker:
    """Raises `BadInput` for a key or a model file that cannot be used. Nothing is sent."""
    chosen = settings.planner
    if chosen.kind == "remote":
        from navmcp_edge.models.remote_chat import RemoteChat

        return partial(ModelPlanner, RemoteChat(chosen), Abilities("tools", chosen.context_tokens), settings, lanes)
    local = (_local_chat(settings), Abilities("schema", chosen.context_tokens)) if chosen.kind == "local" else None

    def make(report: Callable[[str], None]) -> Planner:
        if chosen.url:
            report(f"planner: planner.url is not used, because the planner chosen is {chosen.kind}")
        return ModelPlanner(*local, settings, lanes, report) if local else RulesPlanner()

    return make


def _local_chat(settings: Settings) -> Chat:
    from navmcp_edge.models.local_chat import LocalChat

    chosen = settings.planner
    named = Path(chosen.model).expanduser() if chosen.model else None
    source = named or chosen_model(settings.models, "summarizer")
    projector = chosen.projector or (None if named else settings.models.projector)
    chat = LocalChat(source, projector, threads=settings.models.threads, context_tokens=chosen.context_tokens)
    if named:  # The default bundle may have yet to be made, so it is loaded at the first turn.
        if not named.exists():
            raise BadInput(f"The planner's model {named} does not exist. Give a GGUF file or a bundle's folder.")
        try:
            chat.load()
        except ModelError as error:
            raise BadInput(str(error)) from None
    return chat
