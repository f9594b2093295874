"""On a real GPU. Each test skips, naming what it lacks, where its library or the GPU is absent."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from navmcp_export import export_classifier, export_detector

from navmcp_edge.core.errors import ModelError
from navmcp_edge.models.classifier import load_classifier
from navmcp_edge.models.cuda_device import Stream
from navmcp_edge.models.detector import load_detector
from navmcp_edge.models.graphs import gpu_graph
from navmcp_edge.models.store import check
from navmcp_edge.models.tensorrt_build import build_engine
from tests.support.checkpoints import noise, tiny_owlvit, tiny_siglip
from tests.support.cuda import real_gpu
from tests.support.tensorrt import VERSIONS, stand_in


@pytest.fixture
def gpu():
    return real_gpu()


@pytest.fixture
def bundle(gpu, tmp_path):
    export_detector(str(tiny_owlvit(tmp_path / "source")), tmp_path / "detector", precision="fp32", gpu=True)
    return tmp_path / "detector"


def assert_detects_as_the_cpu_does(bundle, engine):
    detector, peer = (load_detector(bundle, threads=1, engine=each) for each in (engine, "cpu"))
    assert (detector.engine, detector.engine_notes) == (engine, ())
    pictures = [noise(36, 64), noise(64, 64), noise(1, 500), noise(36, 64, seed=1)]
    with ThreadPoolExecutor(2) as pool:
        for picture, found in zip(pictures, pool.map(detector.encode, pictures), strict=True):
            expected = peer.encode(picture)
            np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.01)
            np.testing.assert_allclose(detector.score(found, ["sofa"]), peer.score(expected, ["sofa"]), atol=0.01)


def test_cuda_copies_through_pinned_memory_on_a_stream_of_the_highest_priority(gpu):
    stream, array = Stream(gpu), np.random.default_rng(0).normal(size=(4000, 1000))
    buffer = stream.buffer((5000, 1000), array.dtype)
    assert gpu.call("cuStreamGetPriority", stream.handle)[0] == min(gpu.call("cuCtxGetStreamPriorityRange"))
    gpu.call("cuMemHostGetFlags", buffer.host)  # This fails for memory that is not pinned.
    stream.upload(buffer, array)
    stream.finish()
    buffer.view(array.shape).fill(0)
    stream.download(buffer, array.nbytes)
    stream.finish()
    np.testing.assert_array_equal(buffer.view(array.shape), array)
    with pytest.raises(ModelError, match="CUDA_ERROR_OUT_OF_MEMORY"):
        stream.buffer((1 << 40,), array.dtype)
    stream.close()
    with pytest.raises(ModelError):
        gpu.call("cuMemGetAddressRange", buffer.device)


@pytest.mark.parametrize("version", VERSIONS)
def test_cuda_carries_the_detector_through_a_stand_in_tensorrt(gpu, bundle, monkeypatch, version):
    monkeypatch.setitem(sys.modules, "tensorrt", stand_in(version, gpu.driver))
    assert build_engine(gpu_graph(bundle, check(bundle), "image"))
    assert_detects_as_the_cpu_does(bundle, "tensorrt")


@pytest.mark.parametrize("runner", [*VERSIONS, "tensorrt", "onnxruntime-gpu"])
def test_the_classifier_encodes_as_the_cpu_does(gpu, tmp_path, monkeypatch, runner):
    """A version stands for the stand-in TensorRT, on real CUDA."""
    if runner in VERSIONS:
        monkeypatch.setitem(sys.modules, "tensorrt", stand_in(runner, gpu.driver))
    elif runner == "tensorrt":
        pytest.importorskip("tensorrt", reason="needs TensorRT")
    elif "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        pytest.skip("needs onnxruntime-gpu")
    engine, folder = "tensorrt" if runner in VERSIONS else runner, tmp_path / "classifier"
    export_classifier(str(tiny_siglip(tmp_path / "source")), folder, precision="fp32", gpu=True)
    if engine == "tensorrt":
        assert build_engine(gpu_graph(folder, check(folder), "image"))
    classifier, peer = (load_classifier(folder, threads=1, engine=each) for each in (engine, "cpu"))
    assert (classifier.engine, classifier.engine_notes) == (engine, ())
    np.testing.assert_allclose(classifier.encode(noise(36, 64)), peer.encode(noise(36, 64)), atol=0.01)


def test_tensorrt_builds_and_runs_the_detector(bundle):
    pytest.importorskip("tensorrt", reason="needs TensorRT")
    graph = gpu_graph(bundle, check(bundle), "image")
    assert [build_engine(graph), build_engine(graph)] == [True, False]
    assert_detects_as_the_cpu_does(bundle, "tensorrt")


@pytest.mark.skipif(
    "CUDAExecutionProvider" not in onnxruntime.get_available_providers(), reason="needs onnxruntime-gpu"
)
def test_onnxruntime_gpu_runs_the_detector(bundle):
    assert_detects_as_the_cpu_does(bundle, "onnxruntime-gpu")
