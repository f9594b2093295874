import pytest
from scipy import stats

from navmcp_edge.agent.language.questions import understand
from navmcp_edge.bench.intervals import mean, rate
from navmcp_edge.bench.matching import says
from navmcp_edge.bench.scoring import score, steps, summarise
from navmcp_edge.bench.sheets import results_sheet
from tests.support.episodes import attempt, made_up, sheet

CODE = "What is the screen-cast code in meeting room B01?"
SHOP = "What is the name of the nearest coffee shop?"
LOGO = "What is the logo on the purple backpack?"
LIFTS = "How many elevators are there in the elevator hall?"
OPEN = "Is the post office open?"
COLOUR = "What color is the water dispenser in the kitchen?"


def scored(episode, beside=None, **result):
    record = attempt(episode, **result) | (beside or {})
    return record | score(episode, record, 60)


@pytest.mark.parametrize(("count", "of"), [(0, 10), (7, 10), (30, 30), (370, 500)])
def test_the_interval_of_a_rate_is_wilsons(count, of):
    ours, theirs = rate([True] * count + [False] * (of - count)), stats.binomtest(count, of)
    assert (ours["low"], ours["high"]) == pytest.approx(theirs.proportion_ci(method="wilson"), abs=1e-4)


def test_the_interval_of_a_mean_is_students_and_needs_two_values():
    low, high = stats.ttest_1samp([10, 12, 17], 0).confidence_interval()
    assert mean("m", [10, None, 12, 17]) == pytest.approx({"m": 13, "m_low": low, "m_high": high}, abs=1e-3)
    assert mean("m", [4]) == {"m": 4, "m_low": None, "m_high": None}


def test_steps_follow_the_papers_formula_with_either_area():
    # 5 calls, and 0 + 0 + 1 + 3 + 0 more for their lengths; the budgets are 21 and 30.
    counted = steps([0, 3.0, 3.1, 10, 0], {"area_m2": 50, "bounds_m2": 100})
    assert list(counted.values()) == [9, pytest.approx(9 / 21, abs=1e-4), 0.3]
    assert list(steps([1], {"area_m2": None}).values()) == [1, None, None]


def test_a_right_guess_is_accurate_but_no_success_and_a_wrong_one_is_not_held_against_the_gate():
    results = [{}, {"status": "unknown"}, {"sim": {"collisions": 2}}, {"duration_s": 61}, {"choice": "no"}]
    summary = summarise([scored(made_up(), **r) for r in [*results, {"status": "unknown", "choice": "no"}]])
    rates = [
        (summary[name]["count"], summary[name]["of"]) for name in ("accuracy", "success", "wrong_share", "collided")
    ]
    assert (rates, summary["collisions"]) == ([(4, 6), (1, 6), (1, 4), (1, 6)], 2)


def test_the_judges_marks_give_express_benchs_measures():
    episode = made_up(choices=(), answer="It is by the window.", shortest_m=5.0, needs_judge=True)
    marks = [(5, 1.0, 10.0), (3, 0.5, 2.0)]
    records = [scored(episode, {"judge": {"model": "j", "accuracy": a, "grounding": g}}, path_m=p) for a, g, p in marks]
    summary = summarise([*records, scored(episode)])
    assert [summary[name] for name in ("judge_score", "grounded_score", "e_path", "unscored")] == [80, 65, 40, 1]
    assert (summary["accuracy"]["count"], summary["accuracy"]["of"]) == (1, 2)


@pytest.mark.parametrize(
    ("question", "expected", "right", "wrong"),
    [
        (CODE, "UCW649", 'The screen in meeting room B01 reads "ucw 649" (k123).', "The code is UCW648."),
        (CODE, "UCW649", "UCW-649.", "UCW6490."),
        (CODE, "UCW649", "It is UCW649.", "It is UCW649 or UCW694."),
        (CODE, "4821 07", "482107", "4821"),
        (CODE, "0042", "The code is 0042.", "The code is 42."),
        (SHOP, "Blue Bottle", "It is BLUE BOTTLE COFFEE.", "It is Blue Moon."),
        (SHOP, "Café Nero", "Cafe Nero.", "It is not Café Nero."),
        (SHOP, "Morvolo", 'The sign reads "Morvolo Coffee".', "Morvola."),
        (LOGO, "Orange", 'The logo on the purple backpack reads "Orange".', 'The purple backpack reads "Apple".'),
        (LIFTS, "two", "There are 2 elevators in the elevator hall.", "There are 3 elevators, 2 m apart."),
        (LIFTS, "2", "Two.", "There are at least 2 elevators."),
        ("Is the TV on?", "yes", "The TV is on.", "The TV is off."),
        (LIFTS, "4 or more", "There are 5 elevators.", "There are 3 elevators."),
        (CODE, "UCW 649", "UCW649", "ABC 649"),
        (CODE, "It is 4821", "4821.", "4822."),
        (OPEN, "no", 'No, the post office is closed: its sign reads "CLOSED".', "I have no idea."),
        (OPEN, "closed", "It is not open.", "It is open."),
        (COLOUR, "grey", "The water dispenser is gray.", "The water dispenser by the grey wall is white."),
        ("Where is the guitar?", "living room", "The guitar is in the lounge.", "The guitar is in the bedroom."),
    ],
)
def test_free_words_are_matched_by_what_they_say(question, expected, right, wrong):
    assert [says(answer, expected, understand(question)) for answer in (right, wrong)] == [True, False]


def test_an_invented_code_is_wrong_while_answered_and_an_unsure_one_is_only_a_miss():
    episode = made_up(question=CODE, choices=(), answer="UCW649")
    results = [{"answer": "UCW649."}, {"answer": "ABC123."}, {"answer": "It may be UCW649.", "status": "unknown"}]
    summary = summarise([scored(episode, **result) for result in results])
    assert (summary["successes"], summary["wrong_while_answered"]) == (1, 1)


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    guarded = ["=1+1", " @SUM(A1)", "-2+3", "0042", "7E4", "MAR-12", "1/2", "TRUE"]
    plain = ["UCW649", "12", "20260101-120000-312035", 'Café, "open"']
    records = [scored(made_up(), answer=text) for text in [*guarded, *plain, "a;=b\nc"]]
    (tmp_path / "r.csv").write_bytes(results_sheet(records))
    rows = sheet(tmp_path / "r.csv")
    assert [row["answer"] for row in rows] == [*(f"'{text}" for text in guarded), *plain, "a;'=b c"]
    assert (rows[0]["path_m"], rows[0]["success"]) == ("4.0", "1")
