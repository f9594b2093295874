"""Every word goes into the query, or is listed as unread."""

import pytest

from navmcp_edge.agent.language.named_places import PlaceNames
from navmcp_edge.agent.language.questions import understand
from navmcp_edge.core import query as q
from navmcp_edge.core.marks import NamedPlace
from navmcp_edge.core.query import Relation, Room, Thing

PIANO, SOFA, TV, LAMP = (Thing(name) for name in ("piano", "sofa", "tv", "lamp"))


def some(name, **description):
    return Thing(name, quantifier="any", **description)


def by(kind, *others):
    return (Relation(kind, others),)


QUERIES = {
    "Are there more pianos than plants?": q.Compare(
        "number", "more", some("piano", plural=True), some("plant", plural=True)
    ),
    "Is the piano wider than the sofa?": q.Compare("width", "more", PIANO, SOFA),
    "Is the piano closer to the TV than to the sofa?": q.Compare("distance", "less", TV, SOFA, PIANO),
    "Is the piano further from the TV than the sofa is?": q.Compare("distance", "more", PIANO, SOFA, TV),
    "Are the piano and the couch the same colour?": q.Compare("colour", "same", PIANO, SOFA),
    "Which is shorter, the lamp or the piano?": q.Which("height", "less", LAMP, PIANO),
    "How far is the lamp from the TV?": q.Measure("distance", LAMP, TV),
    "Is the sofa some colour other than white?": q.Not(q.Is(SOFA, "white")),
    "Is the TV on and is the lamp off?": q.And((q.Is(TV, "on"), q.Is(LAMP, "off"))),
    "Are there fewer than three stools?": q.Count(some("stool", plural=True), None, 2),
    "Is there a lamp between the sofa and the TV?": q.Exists(some("lamp", relations=by("between", SOFA, TV))),
    "Is there a lamp in here?": q.Exists(some("lamp", room=Room(here=True))),
    "Is there a lamp in the room with the piano?": q.Exists(some("lamp", room=Room(containing=(PIANO,)))),
    "Is the lamp in the master bedroom?": q.Exists(Thing("lamp", room=Room("bedroom", ("master",)))),
    "Is the lamp back in the study?": q.Exists(Thing("lamp", room=Room("office"))),
    "What is on the piano?": q.WhatIs(some(q.ANYTHING, relations=by("on", PIANO))),
    "Where can I sit in the libary?": q.Where(some("something to sit", room=Room("library"))),
    "Go to the study and tell me if the lamp is on.": q.Is(Thing("lamp", room=Room("office")), "on"),
}


@pytest.mark.parametrize("text", QUERIES)
def test_a_question_becomes_one_query(text):
    question = understand(text)
    assert (question.query, question.understood) == (QUERIES[text], True)


@pytest.mark.parametrize(
    ("text", "subject", "word"),
    [
        ("Is the piano in tune?", "piano", "tune"),
        ("Is the basket full of laundry?", "basket", "laundry"),
        ("What colour are most of the chairs?", "chair", "most"),
        ("Is there a bed in each bedroom?", "bed", "each"),
        ("Are all the chairs in the kitchen?", "chair", "kitchen"),
        ("Is the sofa longer than 2 metres?", "sofa", "metres"),
        ("Is the door more than halfway open?", "door", "halfway"),
        ("Is the TV on? Is the lamp on?", "lamp", "tv"),
        ("Is there a lamp? I only mean the tall one.", "lamp", "only"),
        ("Which chair does the cat like?", "chair", "like"),
        ("What did the sign on the door say yesterday?", "sign", "yesterday"),
        ("Is there a sofa " + "next to the sofa " * 40, "sofa", "sofa"),
    ],
)
def test_words_that_could_change_the_answer_are_listed(text, subject, word):
    question = understand(text)
    assert not question.understood and word in question.unread
    assert question.cannot or question.subject == subject


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Were the chairs in the kitchen yesterday?", "past"),
        ("How much does the sofa cost?", "price"),
        ("Gibt es ein Sofa im Wohnzimmer?", "language"),
        ("Bring me the guitar.", "order"),
        ("Don't go in the bedroom. Is there a guitar?", "order"),
        ("Does the cheese smell?", "unseen"),
    ],
)
def test_what_looking_cannot_tell(text, why):
    assert (understand(text).cannot, understand(text).query) == (why, None)


def test_what_the_speaker_says_of_themselves_is_set_aside():
    question = understand("I am expecting guests. Is the lamp on?")
    assert (question.query, question.aside, question.unread) == (q.Is(LAMP, "on"), ("i am expecting guests",), ())


def test_a_named_place_is_a_room_or_somewhere_to_go():
    names = PlaceNames([NamedPlace("Ana's Desk", (0, 0))])
    assert names.question("Is there a lamp at Ana's Desk?", ()).query == q.Exists(some("lamp", room=Room("Ana's Desk")))
    assert names.question("Go to Ana's Desk", ()).query == q.Arrive(Room("Ana's Desk"))
