"""The `[service]` settings."""

from __future__ import annotations

from pydantic import Field, field_validator

from navmcp_edge.core.profile import Section
from navmcp_edge.core.settings.paths import FilePath
from navmcp_edge.core.settings.urls import is_usable


class ServiceSettings(Section):
    listen: str = "127.0.0.1:8470"
    token_file: FilePath | None = None
    """The token itself is never a setting, so that no message about settings can show it."""
    arm_on_question: bool = True
    """False leaves arming to the remote, the console's Arm and `navmcp arm`."""
    requests_per_s: float = Field(30.0, ge=1)
    webhook_url: str | None = None
    """Is sent each patrol's changes, and each standing order's unexpected answer."""
    webhook_pictures: bool = False

    @field_validator("webhook_url")
    @classmethod
    def _is_a_url(cls, url: str | None) -> str | None:
        if url is not None and not is_usable(url, "http", "https"):
            raise ValueError("give an http:// or https:// address")
        return url

    @field_validator("listen")
    @classmethod
    def _is_an_address(cls, listen: str) -> str:
        host, _, port = listen.rpartition(":")
        if not (host.strip("[]") and port.isdecimal() and int(port) < 2**16):
            raise ValueError("give HOST:PORT, such as 127.0.0.1:8470")
        return listen

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)
