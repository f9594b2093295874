import json
import subprocess
import sys

import pytest
from navmcp_export import bundle, export_detector, owlvit
from safetensors.numpy import load_file, save_file
from typer.testing import CliRunner

from navmcp_edge.core.errors import BadInput, ModelError
from navmcp_edge.interfaces.cli.export import export_app
from navmcp_edge.models.store import ModelStore, check
from tests.support.checkpoints import flip_a_bit, tiny_owlvit, tiny_siglip, tiny_smolvlm


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def source(tmp_path):
    return tiny_owlvit(tmp_path / "owlvit")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "bundles" / "out"


def export(*arguments):
    return CliRunner().invoke(export_app, [str(argument) for argument in arguments], catch_exceptions=False).stdout


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("kind", "make"), [("detector", tiny_owlvit), ("summarizer", tiny_smolvlm), ("classifier", tiny_siglip)]
)
def test_a_bundle_goes_to_the_store_and_is_then_left_alone(tmp_path, kind, make):
    source, folder = make(tmp_path / "source"), ModelStore().folder(kind)
    assert "Exported" in export(kind, "--source", source)
    manifest, inode = check(folder, kind), folder.stat().st_ino
    assert manifest.source.name == str(source)
    graphs = [graph for variant in manifest.variants for graph in variant.graphs.values()]
    parts = {name for variant in manifest.variants for name in variant.files.values()}
    assert set(manifest.files) == parts | {graph.reference for graph in graphs}
    assert "up to date" in export(kind, "--source", source)
    assert folder.stat().st_ino == inode
    assert "Exported" in export(kind, "--source", source, "--force")
    assert check(folder, kind) == manifest


def test_damage_new_weights_and_another_precision_each_export_again(source, out):
    export_detector(str(source), out)
    flip_a_bit(out / "text.onnx")
    assert export_detector(str(source), out)
    tiny_owlvit(source, seed=1)
    assert export_detector(str(source), out)
    assert export_detector(str(source), out, precision="fp32")
    assert [variant.precision for variant in check(out).variants] == ["fp32"]
    assert export_detector(str(source), out, precision="fp32", gpu=True)
    assert not export_detector(str(source), out, precision="fp32")
    assert [variant.precision for variant in check(out).variants] == ["fp32", "fp16"]


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json", "tokenizer.json"])
def test_a_folder_of_the_users_own_is_never_replaced(source, out, name):
    out.mkdir(parents=True)
    (out / name).write_text('{"format": 1}')
    with pytest.raises(BadInput, match=name):
        export("detector", "--source", source, "--out", out, "--force")
    assert contents(out) == {name: b'{"format": 1}'}


def test_files_kept_inside_a_bundle_and_bundles_of_the_other_kind_are_not_lost(tmp_path, source, out):
    export_detector(str(source), out)
    with pytest.raises(BadInput, match="summarizer bundle"):
        export("summarizer", "--source", tiny_smolvlm(tmp_path / "smolvlm"), "--out", out)
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    with pytest.raises(BadInput, match=r"notes\.txt"):
        export_detector(str(source), out, force=True)
    with pytest.raises(BadInput, match="is a file"):
        export_detector(str(source), out / "notes.txt")
    assert contents(out) == before


@pytest.mark.parametrize(
    ("failure", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), ModelError)]
)
def test_an_export_that_stops_half_way_keeps_the_old_bundle(source, out, monkeypatch, failure, raised):
    export_detector(str(source), out)
    before = contents(out)

    def fail(_):
        raise failure

    monkeypatch.setattr(owlvit, "text_graph", fail)
    with pytest.raises(raised):
        export_detector(str(source), out, precision="fp32")
    assert contents(out) == before
    assert list(out.parent.iterdir()) == [out]


def test_what_a_killed_export_left_is_cleared_by_the_next(source, out):
    script = (
        "import os, pathlib, sys; from navmcp_export import export_detector, owlvit;"
        "owlvit.text_graph = lambda _: os._exit(9); export_detector(sys.argv[1], pathlib.Path(sys.argv[2]))"
    )
    assert subprocess.run([sys.executable, "-c", script, source, out], check=False).returncode == 9
    assert not out.exists()
    assert list(out.parent.iterdir())
    export_detector(str(source), out)
    assert list(out.parent.iterdir()) == [out]


def test_every_file_is_on_disk_before_the_bundle_has_its_name(source, out, monkeypatch):
    synced = {}
    monkeypatch.setattr(bundle, "sync", lambda path: synced.update({path.name: out.exists()}))
    export_detector(str(source), out)
    assert [synced[path.name] for path in out.iterdir()] == [False] * 6
    assert synced[out.parent.name]


def without_a_tensor(source):
    tensors = load_file(source / "model.safetensors")
    del tensors["box_head.dense2.weight"]
    save_file(tensors, source / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (without_a_tensor, "box_head.dense2.weight"),
        (lambda source: (source / "config.json").unlink(), "no config.json"),
        (lambda source: (source / "config.json").write_text("{"), "config.json is damaged"),
        (lambda source: (source / "config.json").write_text(json.dumps({"model_type": "bert"})), "'bert'"),
        (lambda source: (source / "preprocessor_config.json").write_text("{}"), "image_mean"),
        (lambda source: (source / "merges.txt").write_text("#\nno such\n"), "vocabulary"),
        (lambda source: (source / "model.safetensors").write_bytes(b"cut"), "model.safetensors is damaged"),
    ],
)
def test_a_wrong_checkpoint_is_refused_by_its_fault(source, out, spoil, named):
    spoil(source)
    with pytest.raises(BadInput, match=named):
        export("detector", "--source", source, "--out", out)
    assert not list(out.parent.iterdir())


def test_an_unknown_precision_or_folder_is_bad_input(tmp_path, source):
    with pytest.raises(BadInput, match="int8 or fp32"):
        export("detector", "--source", source, "--precision", "int3")
    with pytest.raises(BadInput, match="neither a folder nor"):
        export("detector", "--source", tmp_path / "nowhere")


def test_neither_export_nor_use_imports_torch_and_use_is_silent_and_opens_no_socket(tmp_path, source):
    script = """
import sys, numpy
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.models.classifier import load_classifier
from navmcp_edge.models.detector import load_detector
from navmcp_edge.models.store import ModelStore
from navmcp_edge.models.summarizer import load_summarizer
from navmcp_export import export_classifier, export_detector, export_summarizer

store, picture = ModelStore(), numpy.zeros((36, 64, 3), numpy.uint8)
export_detector(sys.argv[1], store.detector_dir)
export_summarizer(sys.argv[2], store.summarizer_dir)
export_classifier(sys.argv[3], store.folder("classifier"))
print("exported", file=sys.stderr)
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event))
detector = load_detector(store.detector_dir, threads=1)
detector.score(detector.encode(picture), ["sofa"])
classifier = load_classifier(store.folder("classifier"), threads=1)
classifier.score(classifier.encode(picture), ["sofa", "green sofa"])
load_summarizer(store.summarizer_dir, threads=1).read(picture, [VisualQuestion("What?")])
print(sorted({"torch", "transformers"} & set(sys.modules)))
"""
    command = [
        sys.executable,
        "-c",
        script,
        source,
        tiny_smolvlm(tmp_path / "smolvlm"),
        tiny_siglip(tmp_path / "siglip"),
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout == "[]\n"
    assert run.stderr.endswith("exported\n")
