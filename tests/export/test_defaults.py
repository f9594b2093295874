"""`ensure_models` with the real hub client, against a hub on loopback."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from navmcp_export import export_classifier, export_summarizer
from navmcp_export.defaults import ensure_models

from navmcp_edge.core.errors import ModelError
from navmcp_edge.models.store import DEFAULT_SOURCES, ModelStore
from tests.support.checkpoints import COMMIT, flip_a_bit, serving, tiny_owlvit, tiny_siglip, tiny_smolvlm


@pytest.fixture
def hub(tmp_path, monkeypatch):
    makers = {"detector": tiny_owlvit, "summarizer": tiny_smolvlm, "classifier": tiny_siglip}
    with serving({DEFAULT_SOURCES[kind]: make(tmp_path / kind) for kind, make in makers.items()}) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hf" / "hub"))
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield hub


@pytest.fixture
def store(tmp_path, hub):
    """Lacks only its detector."""
    store = ModelStore(tmp_path / "store")
    export_summarizer(str(tmp_path / "summarizer"), store.summarizer_dir)
    export_classifier(str(tmp_path / "classifier"), store.folder("classifier"))
    return store


@pytest.mark.slow
def test_two_starts_at_once_make_each_model_once_and_a_third_asks_the_hub_nothing(tmp_path, hub, capfd):
    store = ModelStore(tmp_path / "store")
    with ThreadPoolExecutor() as pool:
        list(pool.map(ensure_models, [store, store]))
    printed = capfd.readouterr()
    assert (printed.out, printed.err.count("Converting the image tower")) == ("", 2)
    assert hub.weight_downloads() == 3
    assert store.check(store.summarizer_dir).source.revision == COMMIT

    hub.requests.clear()
    ensure_models(store)
    assert hub.requests == []
    assert capfd.readouterr().err == ""


def test_a_damaged_bundle_and_its_damaged_download_are_both_redone(tmp_path, hub, store):
    ensure_models(store)
    good = store.check(store.detector_dir)
    (store.detector_dir / "manifest.json").write_text("{")
    for name in ("model.safetensors", "vocab.json"):
        flip_a_bit(next((tmp_path / "hf").glob(f"hub/*/snapshots/*/{name}")))
    ensure_models(store)
    assert store.check(store.detector_dir) == good
    assert hub.weight_downloads() == 2


def test_weights_that_always_arrive_damaged_make_no_bundle(hub, store):
    hub.spoil = lambda content: content[:-1] + bytes([content[-1] ^ 1])
    with pytest.raises(ModelError, match="still damaged"):
        ensure_models(store)
    assert not store.detector_dir.exists()


def test_a_download_that_is_cut_off_is_done_again(hub, store):
    cuts = [1000]
    hub.spoil = lambda content: content[: cuts.pop()] if cuts else content
    ensure_models(store)
    assert hub.weight_downloads() == 2
    assert store.check(store.detector_dir).kind == "detector"


@pytest.mark.slow
def test_offline_the_cached_checkpoint_serves_and_without_it_one_line_says_so(tmp_path, store, monkeypatch):
    ensure_models(store)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    shutil.rmtree(store.detector_dir)
    ensure_models(store)

    shutil.rmtree(store.detector_dir)
    shutil.rmtree(tmp_path / "hf")
    with pytest.raises(ModelError, match=r"^Could not download google/owlvit.*check the network.*\Z"):
        ensure_models(store)


def test_a_bundle_from_a_newer_release_is_not_replaced(hub, store):
    store.detector_dir.mkdir()
    (store.detector_dir / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(ModelError, match="newer release"):
        ensure_models(store)
    assert hub.requests == []
