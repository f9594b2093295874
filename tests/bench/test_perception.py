"""`navmcp bench perception`: its counts on painted boxes, its fitting, and the real models on generated homes."""

import json

import pytest
from navmcp_export import export_detector
from navmcp_export.defaults import ensure_models

from navmcp_edge.assembly.models import load_models
from navmcp_edge.bench.perception.run import measure, store_views
from navmcp_edge.bench.perception.thresholds import best_cut, sure_cut, write_thresholds
from navmcp_edge.bench.perception.truth import generated_site
from navmcp_edge.bench.perception.views import ViewStore
from navmcp_edge.core.settings import load_settings
from navmcp_edge.models.detector import load_detector
from navmcp_edge.models.store import ModelStore
from tests.support.checkpoints import tiny_owlvit
from tests.support.episodes import episode_file

BED = {"label": "bed", "low": [0.1, 2.95, 0], "high": [2.1, 3.95, 0.55]}
COLOUR = {"question": "What colour is the bed?", "choices": [], "room": {"name": "bedroom", "box": [0, 0, 4, 4]}}


def scored(navmcp, folder, *more):
    code, output, errors = navmcp("bench", "perception", *more, "--views", folder / "views", "--json")
    assert code == 0, errors
    (source,) = json.loads(output)["sources"].values()
    return source["present"]


def test_a_marked_thing_is_found_agreed_to_and_read_and_its_views_are_kept(navmcp, tmp_path):
    counts = scored(navmcp, tmp_path, episode_file(tmp_path, a=COLOUR | {"answer": "yellow", "targets": [BED]}))
    assert counts["detection"]["found"] == counts["detection"]["things"] == 2
    assert counts["confirmation"]["true_agreed"] == counts["colour"]["sure_right"] == 2
    (tmp_path / "scene.glb").unlink()
    assert scored(navmcp, tmp_path) == counts


def test_what_differs_from_the_truth_counts_against_the_models(navmcp, tmp_path):
    marked = COLOUR | {"answer": "red", "targets": [BED | {"label": "piano"}]}
    counts = scored(navmcp, tmp_path, episode_file(tmp_path, a=marked))
    assert (counts["detection"]["found"], counts["detection"]["false_boxes"]) == (0, 2)
    assert (counts["colour"]["read"], counts["colour"]["right"]) == (2, 0)


def test_there_must_be_views_and_a_truth_and_two_buildings_to_write_from(navmcp, tmp_path):
    def refusal(*arguments):
        code, _, errors = navmcp("bench", "perception", *arguments, "--views", tmp_path / "views")
        assert code == 2
        return " ".join(errors.split())

    assert "no views" in refusal()
    assert "marks no `targets`" in refusal(episode_file(tmp_path, a={}))
    assert "two buildings" in refusal(episode_file(tmp_path, a=COLOUR | {"targets": [BED]}), "--write")


def test_a_cut_moves_up_as_a_false_thing_costs_more():
    samples = [(0.1, False)] * 9 + [(0.3, False), (0.3, True)] * 5 + [(0.5, True)] * 9
    assert [best_cut(samples, chance, [0.0, 0.2, 0.4]) for chance in (0.1, 0.9)] == [0.2, 0.4]


def test_readings_are_sure_only_where_nine_in_ten_are_right():
    assert sure_cut([(0.62, False), (0.62, True)] * 10 + [(0.8, True)] * 20) == 0.65
    assert sure_cut([(0.99, False), (0.99, True), (0.99, True)] * 20) == 1
    assert sure_cut([(0.99, True)] * 3) == 1


def test_a_bundle_loads_with_the_threshold_that_was_written(tmp_path):
    export_detector(str(tiny_owlvit(tmp_path / "source")), tmp_path / "bundle")
    write_thresholds(tmp_path / "bundle", {"sighting": 0.23})
    assert load_detector(tmp_path / "bundle", threads=1).threshold == 0.23


@pytest.mark.slow
@pytest.mark.models
def test_the_default_models_keep_their_accuracy_in_generated_homes(tmp_path):
    """No threshold is fitted on these two homes. Each bound leaves room for another CPU's rounding."""
    ensure_models(ModelStore())
    settings, store = load_settings(None, {"models.threads": 1}), ViewStore(tmp_path)
    views = store_views(store, [generated_site(101), generated_site(102)], settings.robot, print)
    counts = measure(load_models(settings), settings.models, store, views, print)["sources"]["generated"]["present"]
    boxes, crops, colours, lights = (counts[part] for part in ("detection", "confirmation", "colour", "brightness"))
    assert boxes["found"] >= 0.6 * boxes["things"] > 20
    assert crops["true_agreed"] >= 0.6 * crops["true"] > 5
    assert crops["false_agreed"] <= 0.15 * crops["false"]
    assert colours["sure_right"] >= 0.85 * colours["sure"] > 5
    assert lights["sure_right"] == lights["sure"] > 0
