"""The `[site]` settings."""

from __future__ import annotations

import re

from pydantic import field_validator

from navmcp_edge.core.profile import Section

_NAME = re.compile(r"\w[\w .+-]{0,63}")


def site_name(text: str) -> str:
    """As its file is named, so that "Lab 2" and "lab 2" are one site. Raises `ValueError`."""
    name = " ".join(text.split()).casefold()
    if not _NAME.fullmatch(name) or len(name.encode()) > 200:
        raise ValueError("a site's name has 1 to 64 letters, digits, spaces and . + - _, and begins with no sign")
    return name


class SiteSettings(Section):
    name: str | None = None
    """The building whose map is kept in the state folder. None keeps nothing."""

    @field_validator("name")
    @classmethod
    def _checked(cls, name: str | None) -> str | None:
        return None if name is None else site_name(name)
