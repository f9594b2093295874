"""Tells the questions that are answered by reading, and what must be read for each."""

from __future__ import annotations

import re
from dataclasses import replace

from navmcp_edge.agent.language import lexicon as lex
from navmcp_edge.agent.language.mentions import Mention, mentions
from navmcp_edge.agent.language.names import room_name
from navmcp_edge.agent.language.premises import proper_name, shop_in, signed_room
from navmcp_edge.agent.language.tagging import singular
from navmcp_edge.agent.language.words import has, tokens
from navmcp_edge.core.question import Question
from navmcp_edge.core.records import THIS_ROOM
from navmcp_edge.core.text_query import DOOR_SIGN, SIGN, Asks, TextQuery
from navmcp_edge.perception.text.place_names import OPPOSED_NOTICES, known_by_sign

NOTICES = lex.word_set("sign signage notice poster plate nameplate plaque banner placard signboard label sticker tag")
"""Things that are nothing but their text, so the reader finds them better than the detector does."""
_BOARDS = lex.word_set("whiteboard blackboard chalkboard menu")
DISPLAYS = _BOARDS | {"screen", "display"}
"""Things that look like whatever is shown on them, so the detector may miss one that shows only text."""
_NOTICE = rf"(?:{'|'.join(sorted(NOTICES | _BOARDS))})s?"
_END = r"(?= (?:on|in|of|for|to|at|is|was|that|from|there|please|shown|displayed|written|printed|\w+ing|[.,;:?!]|"
_END += r"does|do|did|appears|shows|can|and|so|i|we|inside|outside|by|next to|near|above|over|right now|today|now)\b"
_END += r"| [.,;:?!]|$)"
_CODE = re.compile(
    r"\b(?:(?<!dress )(?<!colour )(?<!color )code|passcode|password|passphrase|passkey|"
    rf"(?:serial|phone|telephone|model|id|asset|extension|pin) number|meeting id|\w+code){_END}"
)
_AMBIGUOUS_CODE = re.compile(
    rf"\b(?:what|tell me|read|give me)\b[^.?!]* (?:the|its) (?:[\w'-]+ )*?(pin|combination){_END}"
)
_NAME = re.compile(
    r"\b(?:logos?|brand(?! new)|branding|manufacturer|trademark|(?:what|which) (?:make|company|chain)|the make|"
    r"who (?:makes|made|manufactur\w+))\b"
)
_CALLED = re.compile(r"\b(?:name|named|called)\b")
_ROOM_NUMBER = re.compile(r"\b(?:(?:room|door|office) number|number (?:of|is) (?:this|the) (?:room|office|door))\b")
_WORDING = re.compile(
    r"\bwhat\b[^.?!]*\b(?:written|printed|engraved|inscribed|spelled|spelt)\b"
    r"|\bwhat (?:do|does|is|are) (?!(?:i|you|we|he|she)\b)[^.?!,]* (?:say|read|saying)\b"
    r"|\bwhat (?:the|that|this|it|my|our)\b[^.?!,]* (?:says|reads|say)\b"
    r"|\b(?:what|which|the) (?:is the )?(?:text|words?|message|writing|lettering|letters|slogan|title|headline|"
    r"inscription|number|digits|name|price) (?:is |are )?(?:\w+ed |shown |appears )?(?:on|does|do|above|over)\b"
    r"|(?:^|[.,;:!?] |\b(?:you|and|please|then) )(?:read|transcribe) (?:the|me|what|out|this|that|my|its|it)\b"
    rf"|\bwhat is (?:\w+ )?on (?:the|that|this) (?:[\w-]+ )?{_NOTICE}\b"
    r"|\baccording to the\b"
)
_CLAIM = re.compile(r"^(?:do|does) (?:the|that|this|it|my)\b.*? (?:say|read) (?:that )?([^?]+?)(?: [?.!])?$")
_HOURS = re.compile(r"\b(?:hours|(?:when|what time) (?:do|does|is|will)\b.* (?:open|close))\b")
_HOURS_WORDS = ("hours", "mon", "monday", "daily", "weekdays", "am", "pm", "00")
_STATES = {said: state for pair in OPPOSED_NOTICES for state, wordings in pair.items() for said in wordings}
_STATES |= {"shut": "closed", "opened": "open"}
_STATE = re.compile(rf"^(?: (?:is|has|still|now|currently|already|actually|says?|it|sign))* ({'|'.join(_STATES)})\b")
_OTHER_ASPECT = re.compile(r"\b(?:how many|(?:what|which) (?:colou?r|shape|size|material)|colou?r (?:of|is)|made of)\b")
_NOT_A_BEARER = lex.word_set(
    "logo brand branding manufacturer trademark make company chain text word words message writing lettering letters "
    "slogan title headline inscription number digits name price code passcode password passphrase passkey pin "
    "combination id written printed engraved inscribed displayed shown say says saying read reads transcribe called "
    "named makes logos nearest closest appears"
)
_NO_PURPOSE = lex.FUNCTION_WORDS | lex.VERBS | lex.DESCRIBERS | lex.word_set("current read today's room room's number")
_SURFACES = lex.word_set("wall floor ceiling front side back")
_WAYS_OF_ASKING = (lex.FUNCTION_WORDS - lex.NEGATIONS - lex.PAST - {"than", "was", "were", "except", "before"}).union(
    lex.VERBS | lex.PLACED | lex.BUILDINGS | _NOT_A_BEARER | NOTICES | _SURFACES | set(_STATES),
    lex.word_set("door doorway entrance hours time opening close far check according serial phone model get walk"),
)


def with_text_query(question: Question) -> Question:
    """The same question if reading has no part in it."""
    room, text = signed_room(question.text)
    words = tokens(text)
    if _OTHER_ASPECT.search(said := " ".join(words)):
        return question
    shop = shop_in(words)
    nearest = bool(re.search(r"\b(?:nearest|closest)\b(?! to (?:the|my))", said))
    rooms = (m.thing.room.name if m.thing and m.thing.room else m.room for m in mentions(words) if m.before != "from")
    here = re.search(r"\b(?:this (?:room|office)|in here)\b", said)
    room = room or (THIS_ROOM if here else next(filter(None, rooms), None))
    text_query = _about_a_place(question, words, shop, room) or _about_text(question, words, shop, room)
    if text_query is None:
        return question
    bearer = next((mention.thing for mention in _things(tokens(text_query.target))), None)
    subject = bearer.name if bearer and text_query.asks not in ("state", "presence") else text_query.target
    text_query = replace(text_query, nearest=nearest, subject=subject, where=question.kind == "location")
    return replace(question, query=text_query, unread=_unread(question, text_query), cannot=None)


def _unread(question: Question, text_query: TextQuery) -> tuple[str, ...]:
    """The words that are neither in the query nor a way of asking to read."""
    words = tokens(signed_room(question.core)[1])
    given = (text_query.target, text_query.room, text_query.near, text_query.claim, *text_query.words)
    used = set(tokens(" ".join(filter(None, given)))) | _WAYS_OF_ASKING
    if shop := shop_in(words):
        used.update(words[shop[1] : shop[2]])
    for mention in (*mentions(words), *_things(words)):
        if mention.room or (mention.thing and not used.isdisjoint(mention.thing.name.split())):
            used.update(mention.words)
    unused = [word for word in words if used.isdisjoint(re.split("-|'s", word)) and word not in used]
    return tuple(word for word in unused if not _CODE.match(word) and not has(words, f"or {word}"))


_Shop = tuple[str, int, int] | None


def _about_a_place(question: Question, words: list[str], shop: _Shop, room: str | None) -> TextQuery | None:
    """Whether it is open, when, what it is called, and whether there is one."""
    said, name, after = " ".join(words), None, ""
    if shop:
        name, after = shop[0], "".join(f" {word}" for word in words[shop[2] :])
    elif room and known_by_sign(room) and not question.things:
        name, after = room, re.sub(rf".*?\b(?:the room|{re.escape(room)})", "", said, count=1)
    elif name := proper_name(question.text):
        after = said.partition(" ".join(tokens(name)))[2]
        name = name if re.match(r"(?: (?:is|still))* (?:open|closed)\b", after) else None
    if name is None or _CODE.search(said):
        return None
    if _HOURS.search(said):
        return TextQuery("wording", name, words=_HOURS_WORDS)
    if state := _STATE.match(after):
        pair = next(pair for pair in OPPOSED_NOTICES if _STATES[state[1]] in pair)
        return TextQuery("state", name, words=tuple(s for each in pair.values() for s in each), claim=_STATES[state[1]])
    if not shop:
        return None
    others = [m for m in _things([*words[: shop[1]], "it", *words[shop[2] :]]) if not _is_notice(m)]
    if others:
        return None
    if _NAME.search(said) or _CALLED.search(said) or re.search(r"\b(?:which|what)\b.*\b(?:nearest|closest)\b", said):
        return TextQuery("name", name)
    if _WORDING.search(said):
        return TextQuery("wording", name)
    if re.search(r"\b(?:is there|where|find|do we have|how far)\b", said):
        return TextQuery("presence", name)
    return None


def _about_text(question: Question, words: list[str], shop: _Shop, room: str | None) -> TextQuery | None:
    said = " ".join(words)
    whether = question.kind == "existence" and re.search(r"\b(?:is|are) there\b|\b(?:have|has)\b", question.core)
    if re.match(r"(?:where|(?:which|what) room (?!is this|number|am i|are (?:you|we)))", question.core) and (
        re.search(r"\bwhere|(?:which|what) room", said)
    ):
        return None
    if _ROOM_NUMBER.search(said) or re.search(r"\b(?:which|what) room (?:is this|am i in|are (?:you|we) in)", said):
        return TextQuery("wording", DOOR_SIGN, room or (THIS_ROOM if "door" not in words else None))
    claim = _CLAIM.search(said)
    purpose: tuple[str, ...] = ()
    asks: Asks
    if (code := _CODE.search(said) or _AMBIGUOUS_CODE.search(said)) and not whether:
        asks, purpose = "code", _purpose(said, code)
    elif _NAME.search(said) and not whether:
        asks = "name"
    elif claim or _WORDING.search(said):
        asks = "wording"
    else:
        return None
    text_query = TextQuery(asks, room=room, words=purpose, claim=claim and claim[1])
    if shop:
        words = [*words[: shop[1]], "room", *words[shop[2] :]]
        text_query = replace(text_query, room=shop[0])
    things = _things(words[: len(words) - len(claim[1].split()) - 1] if claim else words)
    placed = [mention for mention in things if mention.relation or mention.before in ("of", "from")]
    return _borne_by(text_query, placed if asks == "code" else things, said)


def _borne_by(text_query: TextQuery, things: list[Mention], said: str) -> TextQuery:
    notice = next(filter(_is_notice, things), None)
    objects = [m for m in things if m.thing and not _is_notice(m) and m.thing.name not in _SURFACES]
    host = next((m for m in objects if m.relation in ("on", None)), objects[0] if objects else None)
    if notice and notice.thing and text_query.asks != "code":  # The "exit" of "the exit sign".
        topic = [word for word in notice.thing.name.split()[:-1] if word not in ("door", "name", "wall", "price")]
        text_query = replace(text_query, words=tuple(topic))
    by_door = re.search(rf"\bdoor(?:'s)? {_NOTICE}|\boutside\b|\bnameplate", said)
    if by_door or (host and host.thing and host.thing.name.split()[-1] in ("door", "doorway", "entrance")):
        return replace(text_query, target=DOOR_SIGN)
    if host and host.thing:
        if host.relation not in ("on", "in", None) or (notice and host.relation == "in"):
            return replace(text_query, near=host.thing.name)
        return replace(text_query, target=" ".join([*host.thing.attributes, host.thing.name]))
    if notice and notice.thing and lex.SHADES.keys() & notice.thing.attributes:
        return replace(text_query, target=" ".join([*notice.thing.attributes, notice.thing.name]))
    return replace(text_query, target=SIGN)


def _purpose(said: str, code: re.Match[str]) -> tuple[str, ...]:
    """The words that say what a code is for: "the wifi password", "the code for casting"."""
    noun, before = code[code.lastindex or 0], said[: code.start(code.lastindex or 0)].split()
    words = [word for word in noun.split() if word not in ("number", "id")]
    while before and len(words) < 4 and before[-1] not in _NO_PURPOSE and not room_name(before[-1]):
        words.insert(0, before.pop())
    if after := re.match(r" (?:for|to) (?:the |my |our )?([\w-]+)", said[code.end() :]):
        words.append(after[1])
    parts = [part for word in words for part in word.removesuffix("'s").replace("wi-fi", "wifi").split("-")]
    telling = [part for part in parts if part not in _NO_PURPOSE | {"screen", "tv", "meeting", "get", "connect"}]
    purpose = [part for part in telling if part not in ("code", "passcode", "password", "passphrase", "passkey", "pin")]
    return tuple(
        dict.fromkeys(
            purpose or [part for part in telling if part == "password"] or ["meeting id"] * (noun == "meeting id")
        )
    )


def _things(words: list[str]) -> list[Mention]:
    """What is mentioned besides the text itself: the backpack, in "the red backpack's logo"."""
    kept: list[str] = []
    for word in words:
        if word not in _NOT_A_BEARER:
            kept.append(word)
        elif kept and word not in ("nearest", "closest"):
            kept[-1:] = [kept[-1].removesuffix("'s"), "?"]
    found = mentions(["?", "the", *kept] if kept[:1] and kept[0] not in lex.FUNCTION_WORDS and len(kept) < 6 else kept)
    return [m for m in found if m.thing and m.thing.name not in lex.PEOPLE and (m.determined or m.relation)]


def _is_notice(mention: Mention) -> bool:
    return mention.thing is not None and singular(mention.thing.name).split()[-1] in NOTICES
