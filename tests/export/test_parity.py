"""The exported models against transformers' own, on tiny random checkpoints and on the default weights."""

import json

import numpy as np
import PIL.Image
import pytest
import skimage.data
from navmcp_export import export_detector, export_summarizer
from navmcp_export.checkpoint import open_checkpoint
from navmcp_export.defaults import ensure_models
from tokenizers import Tokenizer

from navmcp_edge.core.perception import YES_NO, VisualQuestion
from navmcp_edge.models.detector import load_detector
from navmcp_edge.models.onnx_engine import OnnxEngine
from navmcp_edge.models.store import DEFAULT_SOURCES, ModelStore
from navmcp_edge.models.summarizer import load_summarizer
from tests.support.checkpoints import noise, tiny_owlvit, tiny_smolvlm

torch = pytest.importorskip("torch", reason="parity needs torch: pip install 'navmcp-edge[parity]'")
transformers = pytest.importorskip("transformers", reason="parity needs transformers")

LABELS = ["Human Face", "rocket", "flag", "helmet", "sofa"]


def normalised(checkpoint, picture):
    config = json.loads((checkpoint / "preprocessor_config.json").read_text())
    pixels = (picture / 255 - config["image_mean"]) / config["image_std"]
    return torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]


def reference_detections(checkpoint, picture):
    model = transformers.OwlViTForObjectDetection.from_pretrained(checkpoint)
    tokenizer = transformers.CLIPTokenizer.from_pretrained(checkpoint, pad_token="!")
    prompts = [f"a photo of a {label}" for label in LABELS]
    text = tokenizer(prompts, padding="max_length", truncation=True, max_length=16, return_tensors="pt")
    with torch.no_grad():
        output = model(**text, pixel_values=normalised(checkpoint, picture))
    centres, sizes = np.split(output.pred_boxes[0].numpy(), 2, axis=1)
    return output.logits[0].sigmoid().numpy(), np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)


def whole_canvas_detections(bundle, picture):
    detector = load_detector(bundle, threads=2)
    detector._settings.max_patches = detector._settings.grid**2  # transformers knows no other layout.
    patches = detector.encode(picture)
    return detector.score(patches, LABELS), patches.boxes


def reference_likelihoods(checkpoint, picture, question):
    """The tokenizer, and a function from the start of a reply to the likelihood of each next token."""
    model = transformers.AutoModelForImageTextToText.from_pretrained(checkpoint, dtype=torch.float32)
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    vision = model.config.vision_config
    slots = "<image>" * (vision.image_size // vision.patch_size // model.config.scale_factor) ** 2
    around = "<fake_token_around_image>"
    prompt = f"<|im_start|>User:{around}<global-img>{slots}{around}{question}<end_of_utterance>\nAssistant:"
    square = PIL.Image.fromarray(picture).resize((vision.image_size,) * 2, PIL.Image.Resampling.LANCZOS)

    def after(reply=()):
        tokens = torch.tensor([[*tokenizer.encode(prompt).ids, *reply]])
        with torch.no_grad():
            logits = model(input_ids=tokens, pixel_values=normalised(checkpoint, np.asarray(square))[None]).logits
        return logits[0, -1].softmax(-1).numpy()

    return tokenizer, after


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("int8", 0.08)])
def test_tiny_detector_matches_transformers(tmp_path, precision, tolerance):
    checkpoint, picture = tiny_owlvit(tmp_path / "checkpoint"), noise(64, 64)
    export_detector(str(checkpoint), tmp_path / "out", precision=precision)
    scores, boxes = whole_canvas_detections(tmp_path / "out", picture)
    expected_scores, expected_boxes = reference_detections(checkpoint, picture)
    assert expected_scores.std() > 0.1
    np.testing.assert_allclose(scores, expected_scores, atol=tolerance)
    np.testing.assert_allclose(boxes, expected_boxes, atol=tolerance)


@pytest.mark.parametrize(("precision", "tolerance"), [("f16", 0.02), ("q8_0", 0.2)])
def test_tiny_summarizer_matches_transformers(tmp_path, precision, tolerance):
    checkpoint, picture = tiny_smolvlm(tmp_path / "checkpoint"), noise(90, 160)
    export_summarizer(str(checkpoint), tmp_path / "out", precision=precision)
    options = ("#", "$", "%1", "%2")
    summarizer = load_summarizer(tmp_path / "out", threads=1)
    reply = summarizer.read(
        picture, [VisualQuestion("Something else first?"), VisualQuestion("Which is the thing?", options)]
    )[1]
    summarizer.close()

    tokenizer, after = reference_likelihoods(checkpoint, picture, "Which is the thing?")

    def likelihood(text):
        tokens = tokenizer.encode(text).ids
        return np.prod([after(tokens[:count])[token] for count, token in enumerate(tokens)])

    expected = np.array([likelihood(option) + likelihood(f" {option}") for option in options])
    np.testing.assert_allclose(reply.probabilities, expected / expected.sum(), rtol=tolerance)


def default_pair(kind):
    store = ModelStore()
    ensure_models(store)
    if (source := store.check(store.folder(kind)).source.name) != DEFAULT_SOURCES[kind]:
        pytest.skip(f"the store's {kind} is {source}, not the default")
    return open_checkpoint(source, ("owlvit", "smolvlm")).folder, store.folder(kind)


@pytest.mark.models
def test_default_detector_finds_what_transformers_finds():
    checkpoint, bundle = default_pair("detector")
    picture = np.asarray(PIL.Image.fromarray(skimage.data.astronaut()).resize((768, 768)))
    scores, boxes = whole_canvas_detections(bundle, picture)
    expected_scores, expected_boxes = reference_detections(checkpoint, picture)
    np.testing.assert_allclose(scores.max(axis=0), expected_scores.max(axis=0), atol=0.1)
    found = expected_scores.max(axis=0) > 0.15
    assert found.sum() >= 3
    best = expected_scores.argmax(axis=0)[found]
    np.testing.assert_allclose(boxes[best], expected_boxes[best], atol=0.03)


@pytest.mark.models
def test_default_detector_reads_labels_as_transformers_does():
    checkpoint, bundle = default_pair("detector")
    ours, text = Tokenizer.from_file(str(bundle / "tokenizer.json")), OnnxEngine(bundle / "text.onnx", threads=1)
    theirs = transformers.CLIPTokenizer.from_pretrained(checkpoint)
    model = transformers.OwlViTForObjectDetection.from_pretrained(checkpoint).owlvit
    for phrase in ["a photo of a TV", "the child's  2 café chairs", "冷蔵庫", "very " * 30]:
        expected = theirs(phrase, truncation=True, max_length=16, return_tensors="pt").input_ids
        assert ours.encode(phrase).ids == expected[0].tolist()
        with torch.no_grad():
            embedding = model.text_projection(model.text_model(expected).pooler_output)[0]
        exported = text.run({"tokens": expected[0].numpy()})["embedding"][0]
        np.testing.assert_allclose(exported, (embedding / embedding.norm()).numpy(), atol=1e-3)


@pytest.mark.slow
@pytest.mark.models
def test_default_summarizer_weighs_yes_and_no_as_transformers_does():
    checkpoint, bundle = default_pair("summarizer")
    picture, question = skimage.data.astronaut()[:288], "Is there a flag? Answer yes or no."
    summarizer = load_summarizer(bundle, threads=2)
    (reply,) = summarizer.read(picture, [VisualQuestion(question, YES_NO)])
    summarizer.close()
    tokenizer, after = reference_likelihoods(checkpoint, picture, question)
    likelihoods = after()
    yes, no = (
        sum(likelihoods[tokenizer.encode(text).ids[0]] for text in (word, f" {word}", word.title(), f" {word.title()}"))
        for word in YES_NO
    )
    assert np.log(reply.probabilities[0] / reply.probabilities[1]) == pytest.approx(np.log(yes / no), abs=0.4)
