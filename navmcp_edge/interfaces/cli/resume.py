"""`navmcp resume`."""

from __future__ import annotations

from contextlib import closing

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.settings import MissionSettings, Settings
from navmcp_edge.core.storage import Unfinished
from navmcp_edge.core.text import printable
from navmcp_edge.interfaces.cli.ask import run_and_show
from navmcp_edge.interfaces.cli.options import JsonFlag, with_settings
from navmcp_edge.interfaces.cli.terminal import errors


@with_settings("planner", "site", "storage")
def resume(settings: Settings, as_json: JsonFlag = False) -> None:
    """Finish the interrupted mission from the evidence that it had committed."""
    from navmcp_edge.ledger.database import FILE_NAME
    from navmcp_edge.ledger.store import SqliteLedger

    folder, found = settings.storage.state_dir, None
    if (folder / FILE_NAME).is_file():
        with closing(SqliteLedger(folder)) as ledger:
            found = ledger.interrupted()
    if found is None:
        raise BadInput(f"There is no interrupted mission in {folder}.")
    settings = _as_it_was(settings, found)
    errors.print(f"Resuming: {printable(found.question)}")
    run_and_show(settings, understand(found.question, found.choices), as_json=as_json, resume=found.mission)


def _as_it_was(settings: Settings, mission: Unfinished) -> Settings:
    """The mission's own scene, executor and limits, unless the settings given now say otherwise."""
    given = settings.model_dump(exclude_unset=True)
    merged = given | {name: section | given.get(name, {}) for name, section in mission.setup.items()}
    if (
        mission.time_limit_s != MissionSettings(**mission.setup.get("mission", {})).time_limit_s
    ):  # The limit was given with the question, not in the settings.
        merged["mission"] = merged.get("mission", {}) | {"time_limit_s": mission.time_limit_s}
    if mission.robot != "habitat":
        merged.pop("habitat", None)
    if mission.robot in ("sim", "habitat"):
        merged.pop("hardware", None)  # A simulated mission must never set a real robot walking.
    elif settings.hardware.robot != mission.robot or settings.sim.scene or settings.habitat.socket:
        raise BadInput(f"The mission ran on a {mission.robot}. Give that robot's settings with --config.")
    return Settings.model_validate(merged)
