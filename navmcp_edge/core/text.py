"""Text from people, models and servers, made safe to store or to print."""

import re

from navmcp_edge.core.errors import BadInput

_ESCAPE_SEQUENCE = re.compile(r"(?:(?:\x1b|\^\[|\\e|\\033|\\x1b)\[|\x9b)[0-?]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
"""A terminal's colour code or link, as it is or as a shell spells it."""


def without_escapes(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text)


def check_encodable(text: str, what: str) -> None:
    """Bytes that were not UTF-8 reach a program's arguments as lone surrogates, which cannot be stored."""
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise BadInput(f"The {what} is not valid UTF-8. Check the terminal's encoding.")


def plain_text(text: str) -> str:
    """Without the lone surrogates that undecodable command-line bytes become, which no tokenizer or database takes."""
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """One line, with no escape sequences."""
    return "".join(character if character.isprintable() else " " for character in text)
