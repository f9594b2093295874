"""A SigLIP 2 checkpoint becomes a classifier bundle."""

from __future__ import annotations

import math
import re
from pathlib import Path

import numpy as np
import skimage.data
from tokenizers import Tokenizer, models, normalizers, processors

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.settings.models import ModelSettings
from navmcp_edge.core.vocabulary import PHRASES
from navmcp_edge.models.classifier import THRESHOLDS, ClassifierSettings, TokenTable, picture_inputs
from navmcp_edge.models.detector import CPU_PRECISIONS
from navmcp_edge.models.engine import Tensors
from navmcp_edge.models.manifest import Variant
from navmcp_edge.models.onnx_engine import OnnxEngine
from navmcp_export import siglip
from navmcp_export.bundle import Recipe
from navmcp_export.checkpoint import Checkpoint
from navmcp_export.graph import quantize_rows
from navmcp_export.half import write_fp16
from navmcp_export.onnx_files import record_graph
from navmcp_export.progress import steps

TOLERANCES = {"int8": 0.3, "fp32": 0.02, "fp16": 0.02}
"""How far an engine may be from the reference. In int8, one rounding that falls the other way grows to about 0.1."""

_PROMPT = "a photo of a "
_PAD, _END, _SPACE = "<pad>", "<eos>", "▁"
_LATIN = re.compile(rf"[\x00-\u024f{_SPACE}]+")
_BYTE = re.compile(r"<0x[0-9A-F]{2}>")
_BATCH = 16


def _build(checkpoint: Checkpoint, precision: str, folder: Path) -> tuple[Variant, ClassifierSettings]:
    files, int8 = _files(precision), precision == "int8"
    image, text = folder / files["image"], folder / files["text"]
    kept = _write_tokenizer(checkpoint, folder / files["tokenizer"])
    _write_tokens(checkpoint, kept, folder / files["tokens"], int8=int8)
    siglip.image_graph(checkpoint, int8=int8)[0].save(image)
    siglip.text_graph(checkpoint, int8=int8).save(text)
    tokens = TokenTable(folder, files)
    _write_phrases(text, tokens, folder / files["phrases"])
    sample = tokens.inputs([_PROMPT + "sofa"])
    words = record_graph(text, [sample], {"phrases": (1, 1, _BATCH)}, tolerance=TOLERANCES["fp32"])
    graphs = {
        "image": record_graph(image, [_sample(checkpoint)], {}, tolerance=TOLERANCES[precision]),
        "text": words.model_copy(update={"cpu_only": True}),
    }
    patch_px, grid = siglip.canvas(checkpoint)
    scale, bias = math.exp(checkpoint["logit_scale"].item()), checkpoint["logit_bias"].item()
    return (
        Variant(precision=precision, files=files, thresholds=THRESHOLDS, graphs=graphs),
        ClassifierSettings(patch_px=patch_px, grid=grid, prompt=_PROMPT, logit_scale=scale, logit_bias=bias),
    )


def _add_gpu(checkpoint: Checkpoint, folder: Path) -> Variant:
    """Only the trunk is halved, as in the detector."""
    files = _files("fp16")
    image, full = folder / files["image"], folder / "truth.onnx"
    graph, trunk = siglip.image_graph(checkpoint, int8=False)
    graph.save(full)
    del graph
    write_fp16(full, image, between=trunk)
    record = record_graph(image, [_sample(checkpoint)], {}, tolerance=TOLERANCES["fp16"], truth=full)
    full.unlink()
    return Variant(precision="fp16", files=files, thresholds=THRESHOLDS, graphs={"image": record})


def _files(precision: str) -> dict[str, str]:
    words = {"text": "text.onnx", "tokenizer": "tokenizer.json", "tokens": "tokens.npy", "phrases": "phrases.npz"}
    return {"image": f"image.{precision}.onnx", **words}


def _sample(checkpoint: Checkpoint) -> Tensors:
    return picture_inputs(skimage.data.astronaut(), *siglip.canvas(checkpoint))


def _write_tokenizer(checkpoint: Checkpoint, path: Path) -> list[int]:
    """Gemma's, cut to the lower-case Latin tokens, which halves it. Gives each kept token's row in the checkpoint.

    Text is lower-cased, as in training, so Latin text is split as before. Other scripts are spelt in bytes.
    No text can spell the end or the padding.
    """
    saved = checkpoint.json("tokenizer.json")["model"]
    if saved["type"] != "BPE":
        raise BadInput(f"{checkpoint.source.name} has a {saved['type']} tokenizer: give a SigLIP 2, which has Gemma's.")
    kept = [token for token in saved["vocab"] if _BYTE.fullmatch(token) or (_LATIN.fullmatch(token) and _lower(token))]
    vocabulary = {token: index for index, token in enumerate(kept)}
    pairs = (tuple(merge.split(" ") if isinstance(merge, str) else merge) for merge in saved["merges"])
    merges = [pair for pair in pairs if "".join(pair) in vocabulary and "".join(pair) not in (_PAD, _END)]
    try:
        tokenizer = Tokenizer(models.BPE(vocabulary, merges, byte_fallback=True))
    except Exception as error:  # The library raises nothing narrower.
        raise BadInput(f"The vocabulary of {checkpoint.source.name} is damaged ({error}): copy it again.") from None
    tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), normalizers.Replace(" ", _SPACE)])
    tokenizer.post_processor = processors.TemplateProcessing(f"$A {_END}", special_tokens=[(_END, vocabulary[_END])])
    length = siglip.text_length(checkpoint)
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=vocabulary[_PAD], pad_token=_PAD)
    path.write_text(tokenizer.to_str(), "utf-8")
    return [saved["vocab"][token] for token in kept]


def _lower(token: str) -> bool:
    return token == token.lower()


def _write_tokens(checkpoint: Checkpoint, kept: list[int], path: Path, *, int8: bool) -> None:
    """Each row is its `levels` times its `step`."""
    table = siglip.token_table(checkpoint)
    rows = np.empty(len(kept), [("levels", np.int8 if int8 else np.float32, table.shape[1]), ("step", np.float32)])
    table = table[kept]
    rows["levels"], rows["step"] = quantize_rows(table) if int8 else (table, 1)
    np.save(path, rows)


def _write_phrases(text: Path, tokens: TokenTable, path: Path) -> None:
    engine = OnnxEngine(text, threads=ModelSettings().threads)
    embeddings = [
        engine.run(tokens.inputs([_PROMPT + phrase for phrase in PHRASES[start : start + _BATCH]]))["embeddings"]
        for start in steps(range(0, len(PHRASES), _BATCH), "Embedding the vocabulary")
    ]
    np.savez(path, phrases=np.array(PHRASES), embeddings=np.concatenate(embeddings))


CLASSIFIER = Recipe("classifier", ("siglip",), CPU_PRECISIONS, _build, _add_gpu)
