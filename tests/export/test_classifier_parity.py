"""Each tower and variant of the classifier against transformers' own. `pytest -rP` shows the errors."""

import shutil

import numpy as np
import pytest
import skimage.data
from navmcp_export import export_classifier
from navmcp_export.checkpoint import open_checkpoint
from navmcp_export.classifier import CLASSIFIER
from navmcp_export.defaults import ensure_models

from navmcp_edge.models.classifier import load_classifier, picture_inputs
from navmcp_edge.models.graphs import gpu_graph
from navmcp_edge.models.store import DEFAULT_SOURCES, ModelStore, check
from tests.support.checkpoints import tiny_siglip

torch = pytest.importorskip("torch", reason="parity needs torch: pip install 'navmcp-edge[parity]'")
transformers = pytest.importorskip("transformers", reason="parity needs transformers")

from tests.support.torch_engine import TorchEngine  # noqa: E402

LABELS = ["sofa", "warehouse", "Human Face", "rocket", "flag", "TV set", "child's 2 café chairs!", "very " * 70]
"""The first two come embedded in a bundle, and the rest go through its text tower."""
PICTURES = [skimage.data.astronaut()[:400], skimage.data.coffee()[100:160, 200:290]]
"""A whole photograph, and a small crop with little in it, on which int8 strays furthest."""
NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU that torch can use")


def reference(checkpoint):
    """The embeddings of the pictures and of the labels, and the logits of each pair."""
    model = transformers.SiglipModel.from_pretrained(checkpoint)
    tokenizer = transformers.GemmaTokenizer.from_pretrained(checkpoint, add_bos_token=False, add_eos_token=True)
    prompts = [f"a photo of a {label}".lower() for label in LABELS]
    text = tokenizer(prompts, padding="max_length", padding_side="right", truncation=True, max_length=64)
    pixels = transformers.SiglipImageProcessorPil.from_pretrained(checkpoint)(PICTURES, return_tensors="pt")
    with torch.no_grad():
        output = model(input_ids=torch.tensor(text.input_ids), **pixels)
    return output.image_embeds.numpy(), output.text_embeds.numpy(), output.logits_per_image.numpy()


def assert_near(name, found, expected, tolerance, order=2):
    """Row by row. Between unit vectors, a distance of 0.1 is a cosine of 0.995."""
    errors = np.linalg.norm(np.stack(found) - expected, order, axis=1)
    print(name, *(f"{error:.2g}" for error in errors))
    np.testing.assert_array_less(errors, tolerance, name)


def assert_cpu_variant_matches(bundle, expected, *, image, text, logit):
    images, texts, logits = expected
    classifier = load_classifier(bundle, threads=1)
    embeddings = [classifier.encode(picture) for picture in PICTURES]
    assert_near("image tower", embeddings, images, image)
    assert_near("text tower", [classifier._query(label) for label in LABELS], texts, text)
    assert np.ptp(logits) > 10 * np.min(logit)
    assert_near("logits", [classifier.score(embedding, LABELS) for embedding in embeddings], logits, logit, np.inf)


def assert_fp16_matches(engine, patch_px, grid, images):
    found = [engine.run(picture_inputs(picture, patch_px, grid))["embedding"][0] for picture in PICTURES]
    print(f"largest FP16 value: {engine.largest_fp16:.0f}")
    assert np.linalg.norm(np.subtract(*images)) > 0.05
    assert_near(f"FP16 image tower on {engine.name}", found, images, 0.005)
    assert 0 < engine.largest_fp16 < np.finfo(np.float16).max / 4


def assert_exported_fp16_matches(checkpoint, bundle, device):
    export_classifier(str(checkpoint), bundle, gpu=True)
    graph = gpu_graph(bundle, manifest := check(bundle), "image")
    graph.prove(engine := TorchEngine(graph.path, device))
    assert_fp16_matches(engine, manifest.settings["patch_px"], manifest.settings["grid"], reference(checkpoint)[0])


@pytest.mark.parametrize(
    ("precision", "image", "text", "logit"), [("fp32", 1e-3, 1e-3, 3e-3), ("int8", 0.05, 0.03, 0.07)]
)
def test_tiny_towers_match_transformers(tmp_path, precision, image, text, logit):
    checkpoint = tiny_siglip(tmp_path / "checkpoint")
    export_classifier(str(checkpoint), tmp_path / "out", precision=precision)
    assert_cpu_variant_matches(tmp_path / "out", reference(checkpoint), image=image, text=text, logit=logit)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def test_a_tiny_fp16_graph_matches_transformers(tmp_path, device):
    assert_exported_fp16_matches(tiny_siglip(tmp_path / "checkpoint"), tmp_path / "out", device)


@NEEDS_GPU
def test_an_untrained_fp16_graph_of_the_default_size_matches_transformers_on_a_gpu(tmp_path):
    tiny, checkpoint = tiny_siglip(tmp_path / "tiny"), tmp_path / "checkpoint"
    config = transformers.SiglipConfig(text_config={"num_hidden_layers": 1})
    torch.manual_seed(0)
    transformers.SiglipModel(config).save_pretrained(checkpoint)
    transformers.SiglipImageProcessorPil(resample=2).save_pretrained(checkpoint)
    shutil.copy(tiny / "tokenizer.json", checkpoint)
    assert_exported_fp16_matches(checkpoint, tmp_path / "out", "cuda")


@pytest.mark.slow
@pytest.mark.models
def test_the_default_weights_match_transformers_in_int8_and_in_fp16(tmp_path):
    ensure_models(store := ModelStore(), ("classifier",))
    manifest = store.check(bundle := store.folder("classifier"))
    if manifest.source.name != DEFAULT_SOURCES["classifier"]:
        pytest.skip(f"the store's classifier is {manifest.source.name}, not the default")
    checkpoint = open_checkpoint(manifest.source.name, CLASSIFIER.model_types)
    expected = reference(checkpoint.folder)
    assert_cpu_variant_matches(bundle, expected, image=(0.2, 0.4), text=0.05, logit=(0.8, 1.6))
    # The first run leaves this graph out, and a whole second export would take a minute.
    graph = tmp_path / CLASSIFIER.add_gpu(checkpoint, tmp_path).files["image"]
    engine = TorchEngine(graph, "cuda" if torch.cuda.is_available() else "cpu")
    assert_fp16_matches(engine, manifest.settings["patch_px"], manifest.settings["grid"], expected[0])
