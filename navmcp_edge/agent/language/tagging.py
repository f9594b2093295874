"""What part of speech a word can be, and its singular and plural, from LemmInflect's dictionary."""

from __future__ import annotations

from functools import lru_cache

import lemminflect

from navmcp_edge.agent.language.lexicon import word_set

_PLURALS = {"person": "people", "leaf": "leaves"}
"""Where the dictionary's first form is not the everyday one."""
_SINGULARS = {many: one for one, many in _PLURALS.items()}
_ALWAYS_PLURAL = word_set("stairs glasses sunglasses scissors headphones earphones clothes jeans trousers pants shorts")
_NOUNS_IN_ING = word_set(
    "painting bedding clothing conditioning building railing drawing lighting heating landing stocking dressing "
    "recycling siding seating"
)


@lru_cache(maxsize=4096)
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """By part of speech: NOUN, VERB, ADJ, ADV or AUX. Empty for a word that the dictionary lacks."""
    found: dict[str, tuple[str, ...]] = lemminflect.getAllLemmas(word)
    return found


def is_participle(word: str) -> bool:
    return word.endswith(("ing", "ed")) and word not in (*_NOUNS_IN_ING, *lemmas(word).get("VERB", (word,)))


def is_noun(word: str) -> bool:
    """The dictionary lacks many nouns, and lists others, such as "bar", only as verbs."""
    tags = lemmas(word)
    return not is_participle(word) and (not tags or "NOUN" in tags or word == "top" or set(tags) == {"VERB"})


def is_verb(word: str) -> bool:
    """In its base form."""
    return word in lemmas(word).get("VERB", ())


def singular_word(word: str) -> str:
    if word in _SINGULARS or word in _ALWAYS_PLURAL:
        return _SINGULARS.get(word, word)
    if nouns := lemmas(word).get("NOUN"):
        return nouns[0]
    return word if len(word) < 3 or word.endswith(("ss", "us", "'s")) else word.removesuffix("s")


def singular(name: str) -> str:
    head, of, rest = name.partition(" of ")
    front, blank, last = head.rpartition(" ")
    drunk_from = last == "glasses" and (of or front in ("wine", "water", "drinking", "beer", "champagne"))
    return f"{front}{blank}{'glass' if drunk_from else singular_word(last)}{of}{rest}"


def plural(name: str) -> str:
    head, of, rest = name.partition(" of ")
    front, blank, last = head.rpartition(" ")
    if last not in _ALWAYS_PLURAL:
        forms = lemminflect.getAllInflections(last, "NOUN").get("NNS", (f"{last}s",))
        last = _PLURALS.get(last, forms[0])
    return f"{front}{blank}{last}{of}{rest}"
