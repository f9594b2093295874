"""Matches words against a grammar, trying every reading.

A pattern is a row of elements. `a|b_c` is the word "a" or the words "b c". `{name}` is a part of the grammar, whose
value goes to the rule's builder; `<name>` is one whose value is of no use. `?` after an element makes it optional.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

Rule = tuple[str, Callable[..., Any]]
"""A pattern and its builder, which gives None to reject a reading."""
Reader = Callable[["Parser", int], Iterable[tuple[int, Any]]]
"""A part that is read by code: from where it starts, to each end and value."""
Grammar = Mapping[str, Sequence[Rule] | Reader]
_LONGEST_LITERAL = 5


def any_of(*patterns: str) -> list[Rule]:
    """A part that only has to be there."""
    return [(pattern, lambda *_: True) for pattern in patterns]


def one_of(*patterns: str) -> list[Rule]:
    """A part whose value is that of the one part inside it."""
    return [(pattern, lambda value: value) for pattern in patterns]


def words_of(values: Mapping[str, Any]) -> Reader:
    """A part that is one of these wordings, and has its value."""
    return lambda parser, start: ((end, values[said]) for said, end in parser.ahead[start] if said in values)


@dataclass(frozen=True)
class _Element:
    part: str | None
    wordings: frozenset[str]
    kept: bool
    optional: bool


@cache
def _elements(pattern: str) -> tuple[_Element, ...]:
    def element(text: str) -> _Element:
        bare = text.removesuffix("?")
        part = bare[1:-1] if bare[0] in "{<" else None
        return _Element(part, frozenset(bare.replace("_", " ").split("|")), bare[0] == "{", bare != text)

    return tuple(map(element, pattern.split()))


class Parser:
    def __init__(self, grammar: Grammar, words: Sequence[str]) -> None:
        self.words, self._grammar = list(words), grammar
        self._read: dict[tuple[str, int], dict[int, Any]] = {}
        self.ahead = [
            [(" ".join(words[start:end]), end) for end in range(min(start + _LONGEST_LITERAL, len(words)), start, -1)]
            for start in range(len(words) + 1)
        ]
        """From each place, the next few words, then fewer, each with where they end."""

    def read(self, part: str, start: int = 0) -> dict[int, Any]:
        """Every way to read `part` from `start`, as {end: value}, longest first. The first rule to end there wins."""
        if (part, start) not in self._read:
            rules, found = self._grammar[part], dict[int, Any]()
            for end, value in rules(self, start) if callable(rules) else self._apply(rules, start):
                if value is not None:
                    found.setdefault(end, value)
            self._read[part, start] = dict(sorted(found.items(), reverse=True))
        return self._read[part, start]

    def whole(self, part: str) -> Any:
        """Its value if it takes in every word, or None."""
        return self.read(part).get(len(self.words))

    def _apply(self, rules: Sequence[Rule], start: int) -> Iterator[tuple[int, Any]]:
        for pattern, build in rules:
            yield from ((end, build(*values)) for end, values in self._match(_elements(pattern), start))

    def _match(self, elements: Sequence[_Element], start: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
        if not elements:
            yield start, ()
            return
        first = elements[0]
        steps: list[tuple[int, Any]] = (
            list(self.read(first.part, start).items())
            if first.part
            else [(end, None) for said, end in self.ahead[start] if said in first.wordings]
        )
        for middle, value in steps + [(start, None)] * first.optional:
            for end, values in self._match(elements[1:], middle):
                yield end, (value,) * first.kept + values
