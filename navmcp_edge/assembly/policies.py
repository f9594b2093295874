"""Opens the learned policy that `mission.executor` names, if it names one."""

from __future__ import annotations

from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.policy import Policy
from navmcp_edge.core.settings import Settings
from navmcp_edge.core.settings.lightnav import LightNavSettings
from navmcp_edge.models.store import ModelStore

_LIGHTNAV_FOV_DEG = 112


def robotnav_bundle(settings: Settings) -> Path | None:
    """None when no folder is named and none has been exported to the store."""
    stored = ModelStore().folder("robotnav")
    return settings.robotnav.bundle or (stored if stored.is_dir() else None)


def check_policy(settings: Settings) -> None:
    """Quick, so that it can come before the robot is opened and the models are loaded."""
    if (server := _server(settings)) and server.url is None:
        name = settings.mission.executor
        raise BadInput(
            f"The {name} executor sends pictures to a server, and has no default one. "
            f"Set {name}.url in the file that --config names."
        )
    if settings.mission.executor == "robotnav" and robotnav_bundle(settings) is None:
        raise BadInput(
            "The robotnav executor has no model. Run `navmcp export robotnav`, "
            "or set robotnav.bundle to a folder that it wrote."
        )


def open_policy(settings: Settings) -> AbstractContextManager[Policy | None]:
    """None for `semantic`, which needs no policy. Leave it only after the lanes have closed."""
    check_policy(settings)
    if (server := _server(settings)) and server.url:
        from navmcp_edge.models.lightnav import LightNavPolicy

        policy = LightNavPolicy(server.url, server, settings.mission.executor)
        if server is settings.lightnav and (wide_deg := settings.robot.camera.colour_fov_deg[0]) < _LIGHTNAV_FOV_DEG:
            known = f"LightNav-0 was evaluated with cameras {_LIGHTNAV_FOV_DEG} to 120 degrees wide."
            policy.engine_notes = (f"{known} This one is {wide_deg:g}.",)
        return closing(policy)
    if settings.mission.executor == "robotnav":
        from navmcp_edge.models.robotnav import load_robotnav

        return closing(load_robotnav(settings))
    return nullcontext()


def _server(settings: Settings) -> LightNavSettings | None:
    return {"lightnav": settings.lightnav, "streamvln": settings.streamvln}.get(settings.mission.executor)
