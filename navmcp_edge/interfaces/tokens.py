"""The token that the service and its clients share."""

from __future__ import annotations

import os
import re

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.settings.service import ServiceSettings

STAMP_HEADER = "Navmcp-Stamp"
"""Carries the `stamp` of the status on which a command was given, so that a late one can be refused."""
VARIABLE = "NAVMCP_TOKEN"
_LEAST_CHARACTERS = 16


def read_token(settings: ServiceSettings) -> str | None:
    token, origin = os.environ.get(VARIABLE, "").encode(errors="replace"), VARIABLE
    if not token and settings.token_file is None:
        return None
    if not token and settings.token_file:
        origin = str(settings.token_file)
        try:
            token = settings.token_file.read_bytes()
        except OSError as error:
            raise BadInput(f"Cannot read the token file {origin}: {error.strerror}.") from None
    if not re.fullmatch(rb"[!-~]{%d,}" % _LEAST_CHARACTERS, token := token.strip()):
        raise BadInput(
            f"The token in {origin} must be {_LEAST_CHARACTERS} or more ASCII characters with no spaces. "
            "Make one with: openssl rand -hex 32"
        )
    return token.decode()
