"""The closed word classes of English. Whatever is in none of them may name an object."""

from __future__ import annotations

from navmcp_edge.core.vocabulary import COLOURS, MATERIALS


def word_set(text: str) -> frozenset[str]:
    """Words separated by blanks; an underscore joins the words of one expression."""
    return frozenset(word.replace("_", " ") for word in text.split())


def synonyms(groups: str) -> dict[str, str]:
    """From each word of a group to its first, which is the usual one. Commas part the groups."""
    return {word: group.split()[0].replace("_", " ") for group in groups.split(",") for word in word_set(group)}


DETERMINERS = word_set(
    "a an the my our your his her their its this that these those any some no each every either both all another "
    "many much several which what whose"
)
SUBJECT_PRONOUNS = word_set("i we you he she somebody someone anybody anyone")
VAGUE = word_set("anything something thing things item items object objects stuff")
COPULAS = word_set("is are was were am be been")
AUXILIARIES = COPULAS | word_set("do does did have has had can could will would should shall may might must")
QUESTION_WORDS = word_set("where what which how who whose why when whereabouts")
CONJUNCTIONS = word_set("and or but if whether because since so then while until unless though although than nor")
NEGATIONS = word_set("not no never neither nor none nothing nowhere without unable")
SENTENCE_ENDS = word_set(". ? !")
PUNCTUATION = SENTENCE_ENDS | {",", ";", ":"}

RELATIONS = synonyms(
    "on hanging_from upon onto atop on_top_of on_the_top_of, in inside into within inside_of, under underneath beneath "
    "below, above over, next_to beside besides by near nearby near_to close_to adjacent_to alongside along against, "
    "nearest nearest_to closest_to, at on_or_near on_or_by, around, behind in_back_of, in_front_of infront_of, "
    "opposite across across_from facing opposite_to, between in-between in_between, left_of to_the_left_of "
    "on_the_left_of on_the_left_side_of at_the_left_side_of, right_of to_the_right_of on_the_right_of "
    "on_the_right_side_of at_the_right_side_of"
)
# "Left of" alone is as often "what is left of the cake".
del RELATIONS["left of"]
PARTS = word_set("middle centre center corner end foot side edge top bottom back front head part")
STOREYS = word_set("upstairs downstairs indoors outdoors outside")
PLACED = word_set(
    "placed located stored parked hanging hung mounted standing sitting lying leaning resting situated installed "
    "positioned kept left put displayed tucked"
)
"""They say no more than that a thing is somewhere."""
FILLERS = word_set(
    ", now directly still already currently precisely yet again anywhere somewhere please kindly really actually maybe "
    "perhaps probably possibly also altogether right_now at_the_moment at_present in_total in_all at_all at_home "
    "by_any_chance by_mistake by_accident down_here up_here over_here"
)
"""They change no answer."""
PAST = word_set("yesterday earlier ago last last_night last_week last_time last_month this_morning overnight")
PREPOSITIONS = frozenset(RELATIONS) | word_set(
    "of to for from with without about after before during through throughout toward towards past along across "
    "like as off out out_of up down outside via except"
)
ADVERBS = (FILLERS - {","}) | (PAST - {"last"}) | (STOREYS - {"outside"}) | word_set(
    "there here exactly just else ever too very quite even only today tonight usually always never not fully slightly "
    "away me us hi hello hey thanks sorry ok okay yes by_the_way thank_you excuse_me good_morning good_evening a_bit "
    "a_lot no_longer by_itself side_by_side"
)  # fmt: skip
_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
NUMBERS: dict[str, int] = dict(zip(_COUNTING.split(), (*range(20), *range(20, 100, 10)), strict=True))

VERBS = word_set(
    "leave left put see saw seen find found know knew tell told think thought remember recall forget forgot forgotten "
    "need needs want wants wanna wonder seem seems look looks go goes went gone get got gotten keep kept lost lose "
    "locate retrieve bring brought take took taken give gave hung made make sit sits sat lie lies lay laid stood "
    "contain contains appear appears say says said come came let help done shut lit worn bought verify confirm "
    "describe identify own use turn belong belongs exist exists remain remains ask hid hidden broken drawn stolen "
    "sure able unable curious work works"
)
VERBS_OR_NOUNS = word_set("check count show search set spot place store park move report stay hold holds stands live")

FUNCTION_WORDS = word_set("it they them one ones mine ours").union(
    DETERMINERS, SUBJECT_PRONOUNS, AUXILIARIES, QUESTION_WORDS, CONJUNCTIONS, PUNCTUATION, PREPOSITIONS, ADVERBS
)

SHADES = synonyms(",".join(COLOURS)) | synonyms(
    "gray grey silver charcoal, red crimson maroon burgundy scarlet, yellow gold golden mustard, green olive lime, "
    "blue navy teal turquoise cyan, purple violet lilac lavender, pink magenta, beige cream tan ivory khaki"
)
"""From a colour word to the basic colour."""
STUFF = synonyms(",".join(MATERIALS)) | synonyms(
    "wood wooden timber, metal metallic steel iron aluminium aluminum, fabric velvet cloth textile upholstered, stone "
    "marble granite, ceramic porcelain, wicker rattan"
)
"""From a word for a material to the basic one."""
DESCRIBERS = word_set(
    "big large small little tiny huge tall short long narrow mini round square oval old new dark pale bright colourful "
    "colorful coloured colored striped checkered checked spotted patterned floral woven decorative favourite favorite "
    "spare extra additional other main portable outdoor indoor top bottom upper lower left right nearest closest first "
    "second third last next single double twin soft heavy antique clean empty full open closed broken missing lost own"
).union(SHADES, STUFF)
"""Words that describe, though the dictionary may also have them as nouns."""
PEOPLE = word_set(
    "husband wife partner son daughter kid child baby mum mom mother dad father brother sister grandma grandpa "
    "friend guest visitor roommate flatmate housemate housekeeper cleaner maid neighbour neighbor colleague person"
)
BUILDINGS = word_set("house home apartment flat building place property room area space")
PORTIONS = word_set("pair set piece kind type sort lot couple bunch number amount pile stack trace total")
PROPERTIES = synonyms(
    "colour color colours colors shade hue, material materials, kind type sort style, size, shape, pattern, brand"
)
ABSTRACT = word_set(
    "idea clue question favour favor time chance way moment minute second hurry trouble problem doubt memory mind "
    "location position status state side left right morning evening night day week weather life meaning joke "
    "work look last first top bottom name sight use view practice"
)
STATES = synonyms(
    "on running lit playing burning glowing in_use, off unlit put_out blown_out shut_off shut_down, open opened "
    "ajar, closed shut, up raised, down lowered, full filled, empty emptied, clean cleaned cleaned_up washed, dirty, "
    "tidy tidied neat, messy untidy cluttered, plugged_in plugged, clear cleared, pushed_in tucked_in, locked, "
    "unlocked, unplugged, made, unmade, folded, unfolded, covered, uncovered, wet, dry, broken, occupied, free, "
    "ready, upright, charging, asleep, awake, drawn, blocked, hot, cold, warm, alive, dead, safe, set_up, put_away"
)
STATE_VERBS = synonyms(
    "open, closed close shut, locked lock, unlocked unlock, unplugged unplug, plugged_in plug, made make, folded fold, "
    "covered cover, empty, full fill, clean wash, clear, tidy, on light, up raise, down lower, watered water"
)
"""From what someone does to a thing, to the state that it leaves."""
_PAIRS = synonyms(
    "on off, open closed, up down, full empty, locked unlocked, clean dirty, tidy messy, wet dry, plugged_in unplugged"
)
_OPPOSITES = {one: other for pair in _PAIRS.items() for one, other in (pair, pair[::-1]) if one != other}


def opposite(state: str) -> str:
    state = STATES.get(state, state)
    if state.startswith("not "):
        return state.removeprefix("not ")
    return _OPPOSITES.get(state, f"not {state}")
