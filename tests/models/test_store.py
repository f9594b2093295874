import os
import time

import pytest
from navmcp_export import export_detector

from navmcp_edge.core.errors import ModelError
from navmcp_edge.models import store as store_module
from navmcp_edge.models.detector import load_detector
from navmcp_edge.models.manifest import Variant, write_manifest
from navmcp_edge.models.store import ModelStore
from navmcp_edge.models.summarizer import load_summarizer
from tests.support.checkpoints import flip_a_bit, tiny_owlvit


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    store = ModelStore()
    export_detector(str(tiny_owlvit(tmp_path / "source")), store.detector_dir)
    return store


def test_models_live_in_the_users_cache(tmp_path, store):
    assert store.detector_dir == tmp_path / "navmcp-edge" / "models" / "detector"


def test_a_missing_model_names_the_command_that_makes_it(tmp_path, store):
    with pytest.raises(ModelError, match="is missing: run `navmcp export summarizer`"):
        store.check(store.summarizer_dir)
    with pytest.raises(ModelError, match=r"run `navmcp export detector --out .*elsewhere`"):
        load_detector(tmp_path / "elsewhere", threads=1)


@pytest.mark.parametrize("name", ["image.int8.onnx", "tokenizer.json", "manifest.json"])
@pytest.mark.parametrize("damage", [flip_a_bit, lambda path: os.truncate(path, 100), os.remove])
def test_damage_to_any_file_is_noticed_before_it_loads(store, name, damage):
    store.check(store.detector_dir)
    damage(store.detector_dir / name)
    with pytest.raises(ModelError, match="run `navmcp export detector`"):
        load_detector(store.detector_dir, threads=1)


def test_a_remembered_hash_does_not_hide_later_damage(store, monkeypatch):
    monkeypatch.setattr(store_module, "_SETTLED_S", 0.0)
    store.check(store.detector_dir)
    path = store.detector_dir / "text.onnx"
    before = path.stat()
    time.sleep(0.02)  # Past the step of the file system's clock.
    flip_a_bit(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ModelError, match=r"text\.onnx"):
        store.check(store.detector_dir)


@pytest.mark.parametrize(("old", "new", "said"), [("0.12", "0.95", "damaged"), ('"format": 1', '"format": 2', "newer")])
def test_a_changed_threshold_or_a_newer_format_is_refused(store, old, new, said):
    path = store.detector_dir / "manifest.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ModelError, match=said):
        store.check(store.detector_dir)


def test_a_variant_for_other_hardware_is_passed_over(store):
    manifest = store.check(store.detector_dir)
    other = Variant(precision="fp16", files={}, thresholds={"sighting": 0.5})
    write_manifest(store.detector_dir, manifest.model_copy(update={"variants": [other, *manifest.variants]}))
    assert load_detector(store.detector_dir, threads=1).threshold == manifest.variants[0].thresholds["sighting"]


def test_a_bundle_of_the_other_kind_is_refused(store):
    with pytest.raises(ModelError, match="holds a detector"):
        load_summarizer(store.detector_dir, threads=1)
