"""The choice of engine, and TensorRT's logic against a stand-in for each version."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from shutil import copytree
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from navmcp_export import export_classifier, export_detector
from typer.testing import CliRunner

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.settings import load_settings
from navmcp_edge.interfaces.cli.export import export_app
from navmcp_edge.interfaces.doctor.gpu_use import on_the_cpu
from navmcp_edge.models.classifier import load_classifier
from navmcp_edge.models.detector import load_detector
from navmcp_edge.models.engine_cache import cache_folder, engine_file
from navmcp_edge.models.graphs import cpu_graph, gpu_graph, gpu_graphs, read_cases, worst_error
from navmcp_edge.models.manifest import write_manifest
from navmcp_edge.models.onnx_engine import OnnxEngine
from navmcp_edge.models.robotnav import load_robotnav
from navmcp_edge.models.store import ModelStore, check
from navmcp_edge.models.tensorrt_build import build_engine
from navmcp_edge.models.tensorrt_engine import open_tensorrt
from tests.support.checkpoints import flip_a_bit, noise, tiny_owlvit, tiny_siglip
from tests.support.cuda import Driver
from tests.support.tensorrt import VERSIONS, parser_errors, stand_in

PICTURE = noise(36, 64)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engines")
    export_detector(str(tiny_owlvit(folder / "source")), folder / "detector", gpu=True)
    return folder / "detector"


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    """Made before the stand-ins are in place, which torch would take for the real libraries."""
    from tests.support.robotnav import tiny_checkpoint  # Skips where torch is missing.

    folder, exporter = tmp_path_factory.mktemp("policy"), pytest.importorskip("navmcp_export.robotnav")
    exporter.export_robotnav(str(tiny_checkpoint(folder / "source")), folder / "bundle", precision="fp32")
    return folder / "bundle"


@pytest.fixture
def bundle(exported, tmp_path):
    return copytree(exported, tmp_path / "detector")


@pytest.fixture
def graph(bundle):
    return gpu_graph(bundle, check(bundle), "image")


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])


@pytest.fixture
def driver(monkeypatch):
    driver = Driver()
    monkeypatch.setitem(sys.modules, "cuda.bindings", SimpleNamespace(driver=driver))
    return driver


@pytest.fixture(params=VERSIONS)
def trt(request, no_gpu, driver, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", stand_in(request.param, driver))
    return sys.modules["tensorrt"].state


def load(bundle, engine="tensorrt"):
    return load_detector(bundle, threads=1, engine=engine)


def sample(graph, index=0):
    return list(read_cases(graph.folder / graph.record.reference))[index][0]


def rewrite(bundle, index, **changes):
    manifest = check(bundle)
    manifest.variants[index] = manifest.variants[index].model_copy(update=changes)
    write_manifest(bundle, manifest)


def test_the_fp16_graph_is_one_that_tensorrt_10_3_parses_and_the_int8_one_is_not(bundle):
    assert parser_errors(bundle / "image.fp16.onnx") == []
    assert "No importer registered for op: DynamicQuantizeLinear" in parser_errors(bundle / "image.int8.onnx")


def test_only_the_trunks_products_are_in_half_precision(bundle):
    graph = onnx.shape_inference.infer_shapes(onnx.load(bundle / "image.fp16.onnx")).graph
    half = {each.name for each in graph.value_info if each.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16}
    kinds = {node.op_type for node in graph.node if node.output[0] in half}
    assert kinds == {"MatMul", "Cast", "Reshape", "Transpose", "Split"}
    products = [node.output[0] in half for node in graph.node if node.op_type == "MatMul"]
    assert products == [False] + [True] * 12 + [False] * 6  # The patches, two layers, the heads.


def test_the_cpu_is_no_step_down_unless_more_was_asked_for(bundle, caplog):
    assert (load(bundle, "cpu").engine_notes, caplog.messages) == ((), [])
    detector = load(bundle)
    assert detector.engine == "onnxruntime-cpu"
    assert list(detector.engine_notes) == caplog.messages
    assert "not on tensorrt. TensorRT will not load" in caplog.messages[0]
    assert "not on onnxruntime-gpu. This ONNX Runtime was built without CUDA" in caplog.messages[1]
    assert {record.levelname for record in caplog.records} == {"WARNING"}


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_cuda_provider_that_is_listed_but_does_not_start_is_a_step_down(bundle, monkeypatch):
    session = onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(session, "get_providers", lambda _: ["CPUExecutionProvider"])
    detector = load(bundle, "onnxruntime-gpu")
    assert detector.engine == "onnxruntime-cpu"
    assert "could not start CUDA" in detector.engine_notes[0]


def test_a_bundle_with_no_references_still_runs_on_the_cpu(bundle):
    expected = load(bundle, "cpu").encode(PICTURE).boxes
    manifest = check(bundle)
    cpu_only = [manifest.variants[0].model_copy(update={"graphs": {}})]
    write_manifest(bundle, manifest.model_copy(update={"variants": cpu_only}))
    detector = load(bundle)
    np.testing.assert_array_equal(detector.encode(PICTURE).boxes, expected)
    assert "no graph for a GPU: run `navmcp export detector`" in detector.engine_notes[0]


def test_even_the_cpu_must_reproduce_the_reference(bundle, monkeypatch):
    run = OnnxEngine.run
    monkeypatch.setattr(OnnxEngine, "run", lambda *given: {name: -value for name, value in run(*given).items()})
    with pytest.raises(ModelError, match="onnxruntime-cpu does not reproduce"):
        load(bundle, "cpu")


def test_a_start_builds_nothing_and_the_command_does(bundle, trt):
    assert f"has not been built: run `navmcp export engines {bundle}`" in load(bundle).engine_notes[0]
    assert trt.builds == []
    for said in ("Built", "up to date"):
        assert said in CliRunner().invoke(export_app, ["engines", str(bundle)], catch_exceptions=False).stdout
    rewrite(bundle, 1, thresholds={"sighting": 0.5})
    detector = load(bundle)
    assert (detector.engine, detector.engine_notes, detector.threshold, len(trt.builds)) == ("tensorrt", (), 0.5, 1)
    np.testing.assert_allclose(detector.encode(PICTURE).boxes, load(bundle, "cpu").encode(PICTURE).boxes, atol=0.05)


def test_without_an_fp16_graph_only_the_fp32_image_tower_is_offered_to_a_gpu(exported, tmp_path):
    export_detector(str(exported.parent / "source"), tmp_path / "full", precision="fp32")
    (graph,) = gpu_graphs(tmp_path / "full", check(tmp_path / "full"))
    assert (graph.path.name, parser_errors(graph.path)) == ("image.fp32.onnx", [])


@pytest.mark.parametrize("trt", VERSIONS[:1], indirect=True)
def test_the_command_builds_the_stores_classifier_once_that_has_a_graph_for_a_gpu(bundle, trt, tmp_path):
    (config := tmp_path / "robot.toml").write_text('models.detector = "detector"')
    source, folder = str(tiny_siglip(tmp_path / "siglip")), ModelStore().folder("classifier")
    for gpu, builds in ((False, 1), (True, 2)):
        export_classifier(source, folder, gpu=gpu)
        done = CliRunner().invoke(export_app, ["engines", "--config", str(config)], catch_exceptions=False)
        assert (len(trt.builds), "run `navmcp export classifier`" in done.stderr) == (builds, not gpu)
    assert load_classifier(folder, threads=1, engine="tensorrt").engine == "tensorrt"


@pytest.mark.parametrize("trt", VERSIONS[:1], indirect=True)
def test_the_command_builds_the_detector_and_the_policy_that_the_settings_name(policy, bundle, trt, tmp_path):
    copytree(policy, tmp_path / "policy")
    (tmp_path / "robot.toml").write_text('models.detector = "detector"\nrobotnav.bundle = "policy"\n')
    CliRunner().invoke(export_app, ["engines", "--config", str(tmp_path / "robot.toml")], catch_exceptions=False)
    assert sorted(path.stem for path in tmp_path.glob("*.engines/*.engine")) == ["image", "trunk", "vision"]
    with closing(load_robotnav(load_settings(tmp_path / "robot.toml", {"models.engine": "tensorrt"}))) as loaded:
        assert (loaded.engine, loaded.engine_notes) == ("tensorrt", ())


def test_any_shape_runs_from_any_thread_on_buffers_allocated_once(graph, trt, driver):
    build_engine(graph)
    engine, peer = open_tensorrt(graph), OnnxEngine(graph.path, threads=1)
    allocations = driver.calls["cuMemAlloc"], driver.calls["cuMemAllocHost"]
    largest = {"pixels": noise(64, 64).reshape(64, -1).astype(np.float32), "cells": np.arange(64)}
    samples = [largest, sample(graph), {name: array[::-2] for name, array in largest.items()}]
    with ThreadPoolExecutor(3) as pool:
        outputs = list(pool.map(engine.run, samples))
    assert [worst_error(found, peer.run(given))[1] for found, given in zip(outputs, samples, strict=True)] == [0] * 3
    assert (driver.calls["cuMemAlloc"], driver.calls["cuMemAllocHost"]) == allocations
    assert trt.priorities == {-5}
    engine.close()
    assert driver.held() == 0
    with pytest.raises(ModelError, match="closed"):
        engine.run(largest)


def test_wrong_inputs_and_a_failed_run_are_named_and_spoil_no_later_run(graph, trt):
    build_engine(graph)
    engine, good = open_tensorrt(graph), sample(graph)
    expected = engine.run(good)
    for wrong, named in [
        ({name: array.repeat(6, axis=0) for name, array in good.items()}, "optimization profile"),
        ({**good, "cells": good["cells"].astype(np.int32)}, "int32"),
        ({"cells": good["cells"]}, "takes"),
        ({**good, "cells": good["cells"][:2]}, "must be equal"),
    ]:
        with pytest.raises(ModelError, match=named):
            engine.run(wrong)
    trt.out_of_memory = True
    with pytest.raises(ModelError, match=r"\(Cuda Runtime \(out of memory\)\)"):
        engine.run(sample(graph, 1))
    trt.out_of_memory = False
    assert worst_error(engine.run(good), expected)[1] == 0


@pytest.mark.parametrize("spoil", [lambda output: output * 1.05, lambda output: output * np.nan])
def test_an_engine_that_computes_wrongly_is_neither_kept_nor_used(bundle, graph, trt, driver, spoil):
    honest, trt.spoil = trt.spoil, spoil
    with pytest.raises(ModelError, match="tensorrt does not reproduce"):
        build_engine(graph)
    assert list(cache_folder(bundle).iterdir()) == []
    trt.spoil = honest
    build_engine(graph)
    trt.spoil = spoil
    detector = load(bundle)
    assert (detector.engine, driver.held()) == ("onnxruntime-cpu", 0)
    assert "does not reproduce" in detector.engine_notes[0]


def test_an_fp16_engine_that_misses_its_reference_is_built_again_in_fp32(bundle, trt):
    trt.spoil = lambda output: output * 1.05 if trt.halved else output
    assert CliRunner().invoke(export_app, ["engines", str(bundle)]).exit_code == 0
    assert (len(trt.builds), trt.halved, load(bundle).engine) == (2, False, "tensorrt")
    assert {each.name for each in cache_folder(bundle).iterdir()} == {"image.engine", "timings.cache"}


def test_the_workspace_is_a_quarter_of_the_boards_memory(graph, trt, monkeypatch):
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 1 << 22, "SC_PAGE_SIZE": 1 << 12}.get)
    build_engine(graph)
    assert trt.workspace_bytes == 4 << 30


def test_the_installers_check_names_a_model_that_stepped_down_to_the_cpu(bundle, graph, trt, monkeypatch):
    monkeypatch.setattr("navmcp_edge.models.llama.finds_gpu", lambda: True)
    settings = load_settings(None, {"models.detector": bundle, "models.engine": "tensorrt"})
    assert "has not been built" in next(on_the_cpu(settings))
    build_engine(graph)
    assert list(on_the_cpu(settings)) == []
    monkeypatch.setattr("navmcp_edge.models.llama.finds_gpu", lambda: False)
    assert "llama.cpp finds no GPU" in next(on_the_cpu(settings))


@pytest.mark.parametrize("damage", [flip_a_bit, lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 90)])
def test_a_damaged_cache_never_reaches_tensorrt_and_is_built_again(bundle, graph, trt, damage):
    build_engine(graph)
    damage(cache_folder(bundle) / "image.engine")
    flip_a_bit(cache_folder(bundle) / "timings.cache")
    with pytest.raises(ModelError, match="damaged or out of date"):
        open_tensorrt(graph)
    assert build_engine(graph)
    assert trt.builds == [b"", b""]


def test_an_engine_is_on_disk_before_it_has_its_name_and_a_cut_keeps_the_old_one(bundle, graph, trt, monkeypatch):
    build_engine(graph)
    before = {path: path.read_bytes() for path in cache_folder(bundle).iterdir()}

    def cut(_):
        assert {path: path.read_bytes() for path in before} == before
        raise OSError(5, "Input/output error")

    trt.device = b"other timings"
    monkeypatch.setattr(os, "fsync", cut)
    with pytest.raises(ModelError, match="Input/output error"):
        build_engine(graph, force=True)
    assert {path: path.read_bytes() for path in cache_folder(bundle).iterdir()} == before


def test_timings_are_used_again_unless_tensorrt_refuses_them(bundle, graph, trt):
    for device in (b"first", b"first", b"second"):
        trt.device = device
        build_engine(graph)
        (cache_folder(bundle) / "image.engine").unlink()
    assert trt.builds == [b"", b"first", b""]


def test_the_key_holds_the_model_its_weights_the_version_the_gpu_the_precision_and_the_profile(bundle, graph):
    def varied(precision="fp16", **changes):
        graphs = {"image": graph.record.model_copy(update=changes)}
        return replace(graph, variant=graph.variant.model_copy(update={"graphs": graphs, "precision": precision}))

    other_model = replace(graph, variant=graph.variant.model_copy(update={"files": {"image": "text.onnx"}}))
    graphs = [graph, other_model, varied(data=["text.onnx"]), varied(precision="fp32"), varied(profile={})]
    files = [engine_file(each, "10.3", "Orin") for each in graphs]
    files += [engine_file(graph, "10.4", "Orin"), engine_file(graph, "10.3", "Thor")]
    cache_folder(bundle).mkdir()
    files[0].write(memoryview(b"plan"))
    assert [file.read() for file in files] == [b"plan"] + [None] * 6


def test_each_way_that_tensorrt_or_cuda_fails_is_named_and_frees_the_gpu(bundle, graph, trt, driver):
    def reason():
        note = load(bundle).engine_notes[0]
        assert driver.held() == 0
        return note

    with pytest.raises(ModelError, match="DynamicQuantizeLinear"):
        build_engine(cpu_graph(bundle, graph.manifest, "image"))
    build_engine(graph)
    driver.failing = {"cuMemAllocHost": driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY}
    assert "CUDA_ERROR_OUT_OF_MEMORY" in reason()
    driver.failing = {"cuInit": driver.CUresult.CUDA_ERROR_NO_DEVICE}
    assert "CUDA_ERROR_NO_DEVICE" in reason()
    driver.failing, trt.out_of_memory = {}, True
    assert "out of memory" in reason()
    with pytest.raises(ModelError, match=r"could not build .*out of memory"):
        build_engine(graph)
    driver.name = "Thor"
    assert "on Thor (sm_87, 8 processors) is damaged or out of date" in reason()
    sys.modules["tensorrt"].__version__ = "8.5.2.2"
    assert "too old" in reason()
