"""An OWL-ViT checkpoint becomes a detector bundle."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import skimage.data
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from navmcp_edge.core.errors import BadInput
from navmcp_edge.models.detector import CPU_PRECISIONS, DetectorSettings, patch_inputs
from navmcp_edge.models.engine import Tensors
from navmcp_edge.models.manifest import Variant
from navmcp_export import owlvit
from navmcp_export.bundle import Recipe
from navmcp_export.checkpoint import Checkpoint
from navmcp_export.half import write_fp16
from navmcp_export.onnx_files import record_graph

THRESHOLDS = {"int8": 0.12, "fp32": 0.12, "fp16": 0.12}
"""Fitted with the default checkpoint in int8; see docs/perception.md."""
TOLERANCES = {"int8": 0.5, "fp32": 0.02, "fp16": 0.02}
"""How far an engine may be from the reference. In int8, one rounding that falls the other way grows to about 0.2."""
CANVAS_SHARE = 9 / 16
"""How much of the square canvas a picture may fill: a 16:9 frame then spans its width."""

_PROMPT = "a photo of a "
_START, _END = "<|startoftext|>", "<|endoftext|>"
_CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


def _build(checkpoint: Checkpoint, precision: str, folder: Path) -> tuple[Variant, DetectorSettings]:
    files = _files(precision)
    image, text = folder / files["image"], folder / files["text"]
    tokenizer = _tokenizer(checkpoint)
    (folder / files["tokenizer"]).write_text(tokenizer.to_str(), "utf-8")
    owlvit.image_graph(checkpoint, int8=precision == "int8")[0].save(image)
    owlvit.text_graph(checkpoint).save(text)
    phrase = {"tokens": np.array(tokenizer.encode(_PROMPT + "sofa").ids, np.int64)}
    lengths = (1, len(phrase["tokens"]), owlvit.text_length(checkpoint))
    words = record_graph(text, [phrase], {"length": lengths}, tolerance=TOLERANCES["fp32"])
    graphs = {
        # Only a small picture, since it is run at every start.
        "image": record_graph(image, [_sample(checkpoint, 3, 4)], _sizes(checkpoint), tolerance=TOLERANCES[precision]),
        "text": words.model_copy(update={"cpu_only": True}),
    }
    patch_px, grid = owlvit.canvas(checkpoint)
    return (
        Variant(precision=precision, files=files, thresholds={"sighting": THRESHOLDS[precision]}, graphs=graphs),
        DetectorSettings(patch_px=patch_px, grid=grid, max_patches=round(grid**2 * CANVAS_SHARE), prompt=_PROMPT),
    )


def _add_gpu(checkpoint: Checkpoint, folder: Path) -> Variant:
    """Only the trunk is halved: the patch weights are below FP16's normal range, and scores rest on small cosines."""
    files = _files("fp16")
    image, full = folder / files["image"], folder / "truth.onnx"
    graph, trunk = owlvit.image_graph(checkpoint, int8=False)
    graph.save(full)
    del graph
    write_fp16(full, image, between=trunk)
    samples = [_sample(checkpoint, 3, 4), _sample(checkpoint, *_usual_window(checkpoint))]
    record = record_graph(image, samples, _sizes(checkpoint), tolerance=TOLERANCES["fp16"], truth=full)
    full.unlink()
    return Variant(precision="fp16", files=files, thresholds={"sighting": THRESHOLDS["fp16"]}, graphs={"image": record})


def _files(precision: str) -> dict[str, str]:
    return {"image": f"image.{precision}.onnx", "text": "text.onnx", "tokenizer": "tokenizer.json"}


def _usual_window(checkpoint: Checkpoint) -> tuple[int, int]:
    grid = owlvit.canvas(checkpoint)[1]
    return round(grid * CANVAS_SHARE), grid


def _sizes(checkpoint: Checkpoint) -> dict[str, tuple[int, int, int]]:
    rows, grid = _usual_window(checkpoint)
    return {"patches": (1, rows * grid, grid * grid)}


def _sample(checkpoint: Checkpoint, rows: int, columns: int) -> Tensors:
    """A photograph that comes with scikit-image. On noise, a right and a wrong output differ half as much."""
    patch_px, grid = owlvit.canvas(checkpoint)
    return patch_inputs(skimage.data.astronaut(), min(rows, grid), min(columns, grid), patch_px, grid)


def _tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    """CLIP's, except that no text can spell the start or end token."""
    if (checkpoint.folder / "tokenizer.json").is_file():
        saved = checkpoint.json("tokenizer.json")["model"]
        vocabulary, merges = saved["vocab"], saved["merges"]
    else:
        vocabulary = checkpoint.json("vocab.json")
        merges = checkpoint.file("merges.txt").read_text("utf-8").splitlines()[1:]
    pairs = [tuple(merge.split(" ") if isinstance(merge, str) else merge) for merge in merges]
    try:
        tokenizer = Tokenizer(models.BPE(vocabulary, pairs, end_of_word_suffix="</w>"))
    except Exception as error:  # The library raises nothing narrower.
        raise BadInput(f"The vocabulary of {checkpoint.source.name} is damaged ({error}): copy it again.") from None
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    words = pre_tokenizers.Split(Regex(_CLIP_WORDS), behavior="removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(add_prefix_space=False)])
    tokenizer.post_processor = processors.TemplateProcessing(
        f"{_START} $A {_END}", special_tokens=[(token, vocabulary[token]) for token in (_START, _END)]
    )
    tokenizer.enable_truncation(owlvit.text_length(checkpoint))
    return tokenizer


DETECTOR = Recipe("detector", ("owlvit",), CPU_PRECISIONS, _build, _add_gpu)
