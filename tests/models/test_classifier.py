"""The classifier on a tiny random checkpoint, and the detector in its place."""

from shutil import copytree

import numpy as np
import pytest
from navmcp_export import export_classifier, export_detector, export_summarizer
from tokenizers import Tokenizer

from navmcp_edge.assembly import models as assembly
from navmcp_edge.bench.provenance import model_hashes
from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.settings import load_settings
from navmcp_edge.core.vocabulary import PHRASES
from navmcp_edge.interfaces import startup
from navmcp_edge.interfaces.selftest import check_classifier
from navmcp_edge.models import summarizer
from navmcp_edge.models.classifier import THRESHOLDS, load_classifier
from navmcp_edge.models.detector_classifier import DetectorClassifier
from navmcp_edge.models.graphs import gpu_graphs
from navmcp_edge.models.manifest import write_manifest
from navmcp_edge.models.onnx_engine import OnnxEngine
from navmcp_edge.models.store import ModelStore, check
from tests.support.checkpoints import flip_a_bit, noise, tiny_owlvit, tiny_siglip, tiny_smolvlm
from tests.support.standins import PaintClassifier, PaintDetector, paint
from tests.support.tensorrt import parser_errors


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    export_classifier(str(tiny_siglip(folder / "source")), folder / "bundle", gpu=True)
    return folder / "bundle"


@pytest.fixture
def classifier(bundle):
    return load_classifier(bundle, threads=1)


def write_thresholds(folder, thresholds):
    manifest = check(folder)
    variants = [variant.model_copy(update={"thresholds": thresholds}) for variant in manifest.variants]
    write_manifest(folder, manifest.model_copy(update={"variants": variants}))


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (720, 1280)])
def test_any_crop_is_encoded(classifier, size):
    crop = noise(2 * size[0], 2 * size[1])[::2, 1::2]
    assert np.linalg.norm(classifier.encode(crop)) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("picture", [noise(8, 8)[:0], noise(8, 8)[..., 0], noise(8, 8).astype(float)])
def test_what_is_no_picture_is_refused(classifier, picture):
    with pytest.raises(ModelError, match="8-bit RGB"):
        classifier.encode(picture)


def test_only_a_new_phrase_goes_through_the_text_tower_and_only_once(classifier, monkeypatch):
    embedding, runs, run = classifier.encode(noise(20, 30)), [], OnnxEngine.run
    monkeypatch.setattr(OnnxEngine, "run", lambda *arguments: runs.append(1) or run(*arguments))
    logits = classifier.score(embedding, [*PHRASES, " Sofa", "green sofa", "Green  SOFA"])
    assert len(runs) == 1
    assert logits[-3] == logits[PHRASES.index("sofa")] != logits[-2] == logits[-1]


def test_a_phrase_scores_the_same_from_the_bundle_as_from_the_text_tower(classifier):
    embedding = classifier.encode(noise(20, 30))
    stored = classifier.score(embedding, PHRASES[-20:])
    classifier._ready = {}
    np.testing.assert_allclose(classifier.score(embedding, PHRASES[-20:]), stored, atol=1e-4)


def test_odd_labels_are_scored_and_none_can_spell_the_end_or_the_padding(bundle, classifier):
    embedding = classifier.encode(noise(20, 30))
    assert classifier.score(embedding, []).shape == (0,)
    assert np.isfinite(classifier.score(embedding, ["", "冷蔵庫", "\udcff", "very " * 10**4])).all()
    tokenizer = Tokenizer.from_file(str(bundle / "tokenizer.json"))
    tokens = tokenizer.encode("<pad><eos>").tokens
    assert (len(tokens), tokens.index("<eos>"), tokens.index("<pad>")) == (64, 10, 11)


def test_a_threshold_that_the_manifest_lacks_has_its_default(bundle, tmp_path):
    manifest = check(folder := copytree(bundle, tmp_path / "copy"))
    assert manifest.variants[0].thresholds == THRESHOLDS
    write_thresholds(folder, {"agree": 7.0})
    assert load_classifier(folder, threads=1).thresholds == THRESHOLDS | {"agree": 7.0}


def test_the_fp16_graph_reproduces_fp32_in_operators_that_tensorrt_reads(bundle):
    (graph,) = gpu_graphs(bundle, check(bundle))
    graph.prove(OnnxEngine(graph.path, threads=1))
    assert (graph.path.name, parser_errors(graph.path)) == ("image.fp16.onnx", [])


@pytest.mark.parametrize("embedding", [np.ones(7), np.full(7, np.nan)])
def test_the_self_test_refuses_a_classifier_that_is_blind(classifier, embedding):
    check_classifier(classifier)
    blind = PaintClassifier()
    blind.encode = lambda _: embedding
    with pytest.raises(ModelError, match="classifier failed its self-test"):
        check_classifier(blind)


def test_the_detector_in_its_place_prefers_what_fills_the_crop():
    crop = np.full((90, 160, 3), 200, np.uint8)
    crop[10:80, 20:140], crop[:8, :12] = np.multiply(paint("sofa"), 255), np.multiply(paint("tv"), 255)
    classifier = DetectorClassifier(PaintDetector())
    sofa, tv, bed = classifier.score(classifier.encode(crop), ["sofa", "tv", "bed"])
    assert sofa > tv + 2 > bed + 4


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Settings that name a detector and a summarizer, on a machine with an empty store and no hub."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(assembly.gc, "freeze", lambda: None)
    monkeypatch.setattr(summarizer, "load_summarizer", lambda *_, **__: summarizer.LlamaSummarizer)
    export_detector(str(tiny_owlvit(tmp_path / "source")), tmp_path / "detector")
    return {"models.detector": tmp_path / "detector", "models.summarizer": tmp_path / "summarizer"}


def test_where_none_can_be_fetched_the_detector_serves_and_a_note_names_the_remedy(offline, capsys):
    models = startup.fetch_and_load_models(load_settings(overrides=offline))
    check_classifier(models.classifier)
    (note,) = models.engine_notes
    assert "detector is checking its own boxes" in note and "run `navmcp export classifier`" in note
    assert "export it on another computer" in note
    assert "Could not download google/siglip2" in capsys.readouterr().err


@pytest.mark.parametrize("named", [True, False], ids=["named", "from the store"])
def test_a_real_robot_with_the_other_models_fetches_nothing_at_its_start(offline, bundle, monkeypatch, tmp_path, named):
    monkeypatch.setattr("navmcp_export.defaults._export_in_child", lambda kind, *_: pytest.fail(f"fetched a {kind}"))
    if not named:
        copytree(offline["models.detector"], ModelStore().detector_dir)
        export_summarizer(str(tiny_smolvlm(tmp_path / "smolvlm")), ModelStore().summarizer_dir)
    settings = load_settings(overrides=(offline if named else {}) | {"hardware.robot": "go2"})
    assert isinstance(startup.fetch_and_load_models(settings).classifier, DetectorClassifier)
    copytree(bundle, ModelStore().folder("classifier"))
    assert startup.fetch_and_load_models(settings).engine_notes == ()


def test_a_classifier_that_the_settings_name_must_load(offline, tmp_path):
    with pytest.raises(ModelError, match="is missing: run `navmcp export classifier --out"):
        startup.fetch_and_load_models(load_settings(overrides=offline | {"models.classifier": tmp_path / "absent"}))


def test_a_run_records_the_classifier_with_its_thresholds_or_that_the_detector_served(offline, bundle):
    settings = load_settings(overrides=offline)
    assert model_hashes(settings)["classifier"] is None
    folder = copytree(bundle, ModelStore().folder("classifier"))
    assert len(exported := model_hashes(settings)["classifier"]) == 64
    write_thresholds(folder, {"agree": 7.0})
    assert model_hashes(settings)["classifier"] not in (None, exported)
    flip_a_bit(folder / "tokens.npy")
    assert model_hashes(settings)["classifier"] is None
