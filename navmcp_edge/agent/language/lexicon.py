"""The closed word classes of English. Whatever is in none of them may name an object."""

from __future__ import annotations


def word_set(text: str) -> frozenset[str]:
    """Words separated by blanks; an underscore joins the words of one expression."""
    return frozenset(word.replace("_", " ") for word in text.split())


def synonyms(groups: dict[str, str]) -> dict[str, str]:
    """From each word of a group, and from the group's own name, to that name."""
    return {word: usual for usual, others in groups.items() for word in (usual, *word_set(others))}


DETERMINERS = word_set(
    "a an the my our your his her their its this that these those any some no each every either both all another "
    "many much several which what whose"
)
SUBJECT_PRONOUNS = word_set("i we you he she somebody someone anybody anyone")
BACK_POINTERS = word_set("it they them one ones mine ours")
VAGUE = word_set("anything something nothing everything none thing things item items object objects stuff")
COPULAS = word_set("is are was were am be been")
AUXILIARIES = COPULAS | word_set("do does did have has had can could will would should shall may might must")
QUESTION_WORDS = word_set("where what which how who whose why when whereabouts")
CONJUNCTIONS = word_set("and or but if whether because since so then while until unless though although than nor")
NEGATIONS = word_set("not no never neither nor none nothing nowhere without unable")
PUNCTUATION = word_set(". , ; : ? !")

RELATIONS = synonyms(
    {
        "on": "upon onto atop on_top_of at_the_top_of on_the_top_of",
        "in": "inside into within inside_of in_the_middle_of in_the_corner_of",
        "under": "underneath beneath below",
        "above": "over",
        "next to": "beside by near nearby near_to close_to closest_to nearest_to adjacent_to alongside against "
        "at_the_foot_of at_the_end_of at_the_side_of at_the_corner_of",
        "at": "",
        "around": "",
        "behind": "in_back_of",
        "in front of": "opposite across_from facing",
        "between": "",
        "left of": "to_the_left_of on_the_left_of on_the_left_side_of at_the_left_side_of",
        "right of": "to_the_right_of on_the_right_of on_the_right_side_of at_the_right_side_of",
    }
)
# "Left of" alone is as often "what is left of the cake".
del RELATIONS["left of"]
PREPOSITIONS = frozenset(RELATIONS) | word_set(
    "of to for from with without about after before during through throughout toward towards past along across "
    "like as off out out_of up down outside via except"
)
ADVERBS = word_set(
    "there here now still already currently exactly just yet again anywhere somewhere everywhere nowhere else ever "
    "please kindly really actually maybe perhaps probably possibly definitely certainly also too very quite even only "
    "today tonight yesterday tomorrow earlier lately recently usually always never not fully properly completely "
    "partly slightly wide away upstairs downstairs indoors outdoors altogether total me us him myself "
    "hi hello hey thanks sorry ok okay yes um uh oh well robot_dog basically "
    "right_now just_now at_the_moment at_present this_morning this_afternoon this_evening last_night last_week "
    "last_time all_night all_day overnight in_total in_all at_all at_home by_any_chance by_chance by_mistake "
    "by_accident by_itself by_themselves side_by_side "
    "by_the_way thank_you excuse_me good_morning good_evening a_bit a_lot any_more anymore no_longer"
)
NUMBERS = {
    word: value
    for value, word in enumerate(
        (  # noqa: SIM905
            "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
            "seventeen eighteen nineteen twenty"
        ).split()
    )
} | {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}

VERBS = word_set(
    "leave left put see saw seen find found know knew tell told think thought remember recall forget forgot forgotten "
    "need needs want wants wanna wonder seem seems look looks go goes went gone get got gotten keep kept lost lose "
    "locate retrieve bring brought take took taken give gave hung made make sit sits sat lie lies lay laid stood "
    "contain contains appear appears say says said come came let help done shut lit worn bought verify confirm "
    "describe identify own use turn belong belongs exist exists remain remains ask hid hidden broken drawn stolen "
    "sure able unable curious work works"
)
"""Words that end a noun phrase, unless they open it: "the left door"."""
VERBS_OR_NOUNS = word_set("check count show search set spot place store park move report stay hold holds stands live")

FUNCTION_WORDS = (
    DETERMINERS
    | SUBJECT_PRONOUNS
    | BACK_POINTERS
    | AUXILIARIES
    | QUESTION_WORDS
    | CONJUNCTIONS
    | PUNCTUATION
    | PREPOSITIONS
    | ADVERBS
)

COLOURS = ("black", "white", "gray", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "beige")
SHADES = synonyms(
    dict.fromkeys(COLOURS, "")
    | {
        "gray": "grey silver charcoal",
        "red": "crimson maroon burgundy scarlet",
        "yellow": "gold golden mustard",
        "green": "olive lime",
        "blue": "navy teal turquoise cyan",
        "purple": "violet lilac lavender",
        "pink": "magenta",
        "beige": "cream tan ivory khaki",
    }
)
"""From a colour word to the basic colour."""
MATERIALS = ("wood", "metal", "plastic", "leather", "fabric", "glass", "ceramic", "stone", "wicker")
STUFF = synonyms(
    dict.fromkeys(MATERIALS, "")
    | {
        "wood": "wooden timber",
        "metal": "metallic steel iron aluminium aluminum",
        "fabric": "velvet cloth textile upholstered",
        "stone": "marble granite",
        "ceramic": "porcelain",
        "wicker": "rattan",
    }
)
"""From a word for a material to the basic one."""
DESCRIBERS = (
    frozenset(SHADES)
    | frozenset(STUFF)
    | word_set(
        "big large small little tiny huge tall short long narrow mini round square oval rectangular old new dark pale "
        "bright colourful colorful coloured colored striped checkered checked spotted patterned floral woven "
        "decorative favourite favorite spare extra additional other main portable outdoor indoor top bottom upper "
        "lower left right nearest closest first second third last next single double twin fluffy soft heavy antique "
        "dirty clean empty full open closed broken missing lost usual same different own more "
        "bigger larger smaller taller shorter closer nearer biggest largest smallest tallest shortest longest"
    )
)
PEOPLE = word_set(
    "husband wife partner son daughter kid child baby mum mom mother dad father brother sister grandma grandpa "
    "friend guest visitor roommate flatmate housemate housekeeper cleaner maid neighbour neighbor colleague person"
)
BUILDINGS = word_set("house home apartment flat building place property room area space")
PORTIONS = word_set("pair set piece kind type sort lot couple bunch number amount pile stack trace total")
PROPERTIES = synonyms(
    {
        "colour": "color colours colors shade hue",
        "material": "materials",
        "kind": "type sort style",
        "size": "",
        "shape": "",
        "pattern": "",
        "brand": "",
    }
)
ABSTRACT = word_set(
    "idea clue question favour favor time chance way moment minute second hurry trouble problem doubt memory mind "
    "location position status state side left right morning evening night day week weather life meaning joke "
    "work look last first top bottom name sight use view practice"
)
