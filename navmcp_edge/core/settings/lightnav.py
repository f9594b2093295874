"""The `[lightnav]` and `[streamvln]` settings."""

from __future__ import annotations

from urllib.parse import urlsplit

from pydantic import Field, field_validator
from pydantic_core import PydanticCustomError

from navmcp_edge.core.profile import Section
from navmcp_edge.core.settings.urls import is_usable


class LightNavSettings(Section):
    url: str | None = None
    """It has no default: giving it is the user's choice to send pictures off the robot."""
    connect_s: float = Field(2.0, gt=0, le=60)
    reply_s: float = Field(0.8, gt=0, le=60)
    """Waypoints a second older than their picture stop the robot, so a later reply is of no use to a real one."""
    max_misses: int = Field(4, ge=1, le=100)
    retry_s: float = Field(10.0, ge=0, le=3600)
    jpeg_quality: int = Field(85, ge=10, le=100)

    @field_validator("url")
    @classmethod
    def _usable_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if not is_usable(url, "ws", "wss"):
            raise PydanticCustomError("lightnav", "give a ws or wss address, such as ws://127.0.0.1:8050")
        # The address is shown in messages and may be stored with a mission.
        if "@" in urlsplit(url).netloc or "?" in url or "#" in url:
            raise PydanticCustomError("lightnav", "it must not hold a user, a password, a query or a fragment")
        return url


class StreamVlnSettings(LightNavSettings):
    reply_s: float = Field(10.0, gt=0, le=60)
    """The robot stands while it waits."""
