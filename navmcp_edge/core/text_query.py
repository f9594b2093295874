"""What a question wants to have read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Asks = Literal["code", "name", "wording", "state", "presence"]
SIGN, DOOR_SIGN = "sign", "door sign"
NEAREST_SETTLED = "nearest_settled"
"""In a `read_text` result: the kind of place of which nothing a shorter walk away was left unseen."""


@dataclass(frozen=True)
class TextQuery:
    """`target` to `nearest` are the arguments of the `read_text` call that would settle it."""

    asks: Asks
    target: str = SIGN
    """An object with its describing words, a shop or other place, `SIGN` or `DOOR_SIGN`."""
    room: str | None = None
    near: str | None = None
    words: tuple[str, ...] = ()
    nearest: bool = False
    claim: str | None = None
    """What a "yes" would affirm: a state, or the words that the question quotes."""
    subject: str = SIGN
    """The name of what bears the text."""
    where: bool = False
    """Whether a question of presence asks for the place."""
