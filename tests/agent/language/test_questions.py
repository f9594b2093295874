import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from navmcp_edge.agent.language import lexicon
from navmcp_edge.agent.language.answers import meaning
from navmcp_edge.agent.language.questions import MAX_CHOICES, understand
from navmcp_edge.agent.language.routes import parse_route
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.query import Exists, Relation, Thing

WORDINGS = [
    ("Have we got a fire extinguisher?", "existence", "fire extinguisher", None, None),
    ("any umbrellas in the corridor", "existence", "umbrella", "hallway", None),
    ("Did I leave the guitar in the kitchen?", "existence", "guitar", "kitchen", None),
    ("Does the music room have a drum kit?", "existence", "drum kit", "music room", None),
    ("Go and see if there's a plant in meeting room B01", "existence", "plant", "meeting room b01", None),
    ("Is anyone in the study?", "existence", "person", "office", None),
    ("Isn't there a first aid kit in the lab?", "existence", "first aid kit", "lab", None),
    ("is ther a bike in teh garage", "existence", "bicycle", "garage", None),
    ("I can't remember where I put my flute. Is it in the lounge?", "existence", "flute", "living room", None),
    ("I forgot the color of my couch. What is it?", "attribute", "sofa", None, "colour"),
    ("What colour's the settee in the sitting room?", "attribute", "sofa", "living room", "colour"),
    ("armchair colour?", "attribute", "armchair", None, "colour"),
    ("Is the bed in the bedroom blue?", "attribute", "bed", "bedroom", "colour"),
    ("What is the coffee table made of?", "attribute", "coffee table", None, "material"),
    ("Is the TV off?", "state", "tv", None, "off"),
    ("Did I leave the telly on last night?", "state", "tv", None, "on"),
    ("Did I turn off the lamp?", "state", "lamp", None, "off"),
    ("Did I forget to turn off the cooker?", "state", "stove", None, "on"),
    ("is the door open or closed", "state", "door", None, "open"),
    ("Did I close the refrigerator?", "state", "fridge", None, "closed"),
    ("Would you mind checking if the garage door is shut?", "state", "garage door", None, "closed"),
    ("Is the kitchen light on", "state", "light", "kitchen", "on"),
    ("Is the kitchen sink empty?", "state", "sink", "kitchen", "empty"),
    ("Is the hammock comfortable?", "state", "hammock", None, "comfortable"),
    ("The lamp's still on, right?", "state", "lamp", None, "on"),
    ("Are there four stools in the kitchen?", "count", "stool", "kitchen", None),
    ("The TV, is it on?", "state", "tv", None, "on"),
    ("I can't find my laptop anywhere.", "location", "laptop", None, None),
    ("i cant find my teddy bear where is it", "location", "teddy bear", None, None),
    ("In which room is the piano?", "location", "piano", None, None),
    ("Whereabouts is the hoover? Thanks!", "location", "vacuum cleaner", None, None),
    ("Where's the watering can", "location", "watering can", None, None),
    ("Which side of the desk is the globe on?", "location", "globe", None, None),
    ("Hi, could you tell me how many chairs there are in the dining room?", "count", "chair", "dining room", None),
    ("count the potted plants", "count", "plant", None, None),
    ("We need more mugs. How many are in the kitchen?", "count", "mug", "kitchen", None),
    ("What did I leave on the desk?", "other", "desk", None, None),
    ("What does the sign on the door say?", "other", "door sign", None, None),
]


@pytest.mark.parametrize(("text", "kind", "subject", "place", "aspect"), WORDINGS)
def test_finds_the_kind_subject_place_and_aspect(text, kind, subject, place, aspect):
    question = understand(text)
    assert (question.kind, question.subject, question.place, question.aspect) == (kind, subject, place, aspect)


@pytest.mark.parametrize("text", [wording[0] for wording in WORDINGS])
def test_case_blanks_apostrophes_and_the_question_mark_change_nothing(text):
    shouted = "  " + text.upper().rstrip("?").replace("'", "\u2019").replace(" ", " \t ")
    assert vars(understand(shouted)) | {"text": text} == vars(understand(text))


def test_on_before_a_noun_gives_an_anchor_and_not_a_state():
    question = understand("Did I leave my big red bag on the green sofa?")
    assert (question.kind, question.targets, question.anchor) == ("existence", ("bag", "sofa"), "sofa")
    assert question.query == Exists(Thing("bag", ("big", "red"), (Relation("on", (Thing("sofa", ("green",)),)),)))


def test_a_room_that_is_only_nearby_is_not_the_place():
    assert understand("Is the hatch next to the kitchen open?").places == ()


def test_choices_settle_the_kind_but_name_no_place():
    rug = understand("Which rug is in the bathroom?", ["Red one", "Grey one", "(Do not choose this option)"])
    assert (rug.kind, rug.aspect) == ("attribute", "colour")
    harp = understand("Have you seen a harp?", ["In the kitchen", "In the study"])
    assert (harp.kind, harp.places) == ("location", ())


def test_the_core_drops_small_talk_and_names_what_a_pronoun_stands_for():
    assert understand("Good morning! I am worried about the heater. Is it on? Thanks.").core == "is the heater on?"


@pytest.mark.parametrize("text", ["How are you?", "Why?", "What is the meaning of life?", "Where is it?", "hello"])
def test_a_question_with_no_subject_has_no_targets(text):
    question = understand(text)
    assert (question.kind, question.targets) == ("other", ())


@pytest.mark.parametrize(
    ("text", "choices", "cause"),
    [
        ("", [], "empty"),
        (" ?! \n", [], "empty"),
        ("a" * 2001, [], "2,000"),
        ("Is it on?", ["Yes", " yes "], "duplicate"),
        ("Is it on?", ["Yes", " "], "empty"),
        ("Is it on?", ["y" * 201], "too long"),
        ("Is it on?", [str(number) for number in range(MAX_CHOICES + 1)], "at most"),
    ],
)
def test_bad_input_is_refused_with_its_cause(text, choices, cause):
    with pytest.raises(BadInput, match=cause):
        understand(text, choices)


def test_padding_choices_may_repeat():
    assert len(understand("Is the fan on?", ["Yes", "No", *["(Do not choose this option)"] * 2]).choices) == 4


_VOCABULARY = sorted(lexicon.FUNCTION_WORDS | lexicon.VERBS) + 20 * [
    *("the", "is", "sofa", "kitchen", "red", "on", "not", "2", "door", "left", "go", "and", "of", "room", "turn"),
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.one_of(st.text(max_size=40), st.lists(st.sampled_from(_VOCABULARY), max_size=10).map(" ".join)))
def test_any_text_is_understood_or_refused_as_empty(text):
    if not any(character.isalnum() for character in text):
        with pytest.raises(BadInput):
            understand(text)
        return
    question = understand(text)
    assert all(question.targets)
    assert question.targets or question.kind == "other"
    assert (meaning(text, question).count or (0,))[0] >= 0
    assert question.understood or question.unread or question.cannot
    route = parse_route(text)
    assert route.legs or route.avoid_rooms


@pytest.mark.parametrize("escape", ["\x1b[", "^[[", "\\033[", "\x9b"])
def test_pasted_colour_codes_are_dropped(escape):
    coloured = understand(f"{escape}32mIs there a {escape}1;31msofa{escape}0m?", [f"{escape}32myes", "no"])
    assert coloured == understand("Is there a sofa?", ["yes", "no"])
