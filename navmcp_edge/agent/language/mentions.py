"""The things and rooms that any run of words names, for text that is not a whole question."""

from __future__ import annotations

from dataclasses import dataclass

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.names import is_known
from navmcp_edge.agent.language.parser import Parser
from navmcp_edge.agent.language.rooms import room_called
from navmcp_edge.agent.language.tagging import is_verb
from navmcp_edge.agent.language.things import THINGS, thing_called
from navmcp_edge.agent.language.words import at
from navmcp_edge.core.query import Thing


@dataclass(frozen=True)
class Mention:
    start: int
    """The index of its first token, determiners included."""
    end: int
    words: tuple[str, ...]
    """Without its determiners."""
    before: str
    """The token in front of it: its preposition, if it has one."""
    thing: Thing | None
    room: str | None
    relation: str | None
    """The spatial preposition that governs it."""

    @property
    def determined(self) -> bool:
        return self.end - self.start > len(self.words)


def mentions(words: list[str]) -> list[Mention]:
    parser, found, start = Parser(THINGS, words), list[Mention](), 0
    while start < len(words):
        first = next(iter(parser.read("determiner", start)), start + (words[start] == "no"))
        first = next(iter(parser.read("number", first)), first)
        before = at(words, start - 1)
        is_action = first == start and is_verb(words[start]) and not is_known(words[start])
        is_action &= before in lex.SUBJECT_PRONOUNS | {"to", "not"} or at(words, start + 1) in lex.DETERMINERS
        for end, run in () if is_action else parser.read("nouns", first).items():
            room, thing = room_called(run), thing_called(run)
            if room or thing:
                continues = found and before in ("and", "or", "of") and found[-1].end == start - 1
                relation = found[-1].relation if continues else lex.RELATIONS.get(before)
                found.append(Mention(start, end, tuple(run), before, thing, room, relation))
                start = end - 1
                break
        start += 1
    return found
