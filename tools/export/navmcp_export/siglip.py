"""SigLIP's two towers as ONNX graphs, written straight from the checkpoint's tensors."""

from __future__ import annotations

import math

import numpy as np
from onnx import TensorProto

from navmcp_export.checkpoint import Checkpoint, Weights
from navmcp_export.graph import Graph, ints
from navmcp_export.tower import Tower, patch_projection

_VISION = "vision_model"
_TEXT = "text_model"


def _tower(checkpoint: Checkpoint, section: str) -> Tower:
    return Tower.of(checkpoint, section, activation="gelu_pytorch_tanh", heads=12, epsilon=1e-6)


def canvas(checkpoint: Checkpoint) -> tuple[int, int]:
    """A patch's side in pixels, and the patches along a side of the picture."""
    patch_px = checkpoint[f"{_VISION}.embeddings.patch_embedding.weight"].shape[-1]
    return patch_px, math.isqrt(len(checkpoint[f"{_VISION}.embeddings.position_embedding.weight"]))


def image_graph(checkpoint: Checkpoint, *, int8: bool) -> tuple[Graph, tuple[str, str]]:
    """Takes a square picture's patches (RGB, 0 to 255, row by row). With it come the trunk's input and output."""
    tower = _tower(checkpoint, "vision_config")
    graph = tower.graph
    weight, bias = patch_projection(checkpoint, _VISION)
    bias += checkpoint[f"{_VISION}.embeddings.patch_embedding.bias"]
    positions = checkpoint[f"{_VISION}.embeddings.position_embedding.weight"]
    pixels = graph.input("pixels", TensorProto.FLOAT, [len(positions), weight.shape[1]])
    entering = graph.linear(pixels, weight, positions + bias)
    leaving = tower.encoder(entering, _VISION, "Converting the image tower", "int8" if int8 else "fp32")
    pooled = _pool(tower, tower.norm(leaving, f"{_VISION}.post_layernorm"))
    head = f"{_VISION}.head"
    embedding = graph.op("Add", pooled, tower.mlp(tower.norm(pooled, f"{head}.layernorm"), head))
    graph.output("embedding", graph.unit_rows(embedding), [1, len(weight)])
    return graph, (entering, leaving)


def _pool(tower: Tower, x: str) -> str:
    """Attention with one learned query, which is folded into the keys' weights. Values are projected once mixed."""
    graph, checkpoint, name = tower.graph, tower.checkpoint, f"{_VISION}.head.attention"
    # In double precision, so that every processor rounds to the same graph, and so to the same hash.
    probe = checkpoint[f"{_VISION}.head.probe"].ravel().astype(np.float64)
    queries, keys, values = checkpoint[f"{name}.in_proj_weight"].reshape(3, tower.heads, -1, len(probe))
    # The keys' bias adds the same to every token's logit, so the softmax drops it.
    query_bias, _, value_bias = checkpoint[f"{name}.in_proj_bias"].reshape(3, tower.heads, -1)
    query = (queries @ probe + query_bias) / math.sqrt(query_bias.shape[1])
    folded = np.einsum("hd,hdw->hw", query, keys).astype(np.float32)
    logits = graph.op("Transpose", graph.linear(x, folded), perm=[1, 0])
    mixed = graph.op("MatMul", graph.op("Softmax", logits, axis=-1), x)
    by_head = graph.op("MatMul", graph.op("Reshape", mixed, ints(tower.heads, 1, -1)), values.swapaxes(1, 2))
    joined = graph.op("Add", graph.op("Reshape", by_head, ints(1, -1)), value_bias.ravel())
    return tower.linear(joined, f"{name}.out_proj")


def text_length(checkpoint: Checkpoint) -> int:
    return len(checkpoint[f"{_TEXT}.embeddings.position_embedding.weight"])


def token_table(checkpoint: Checkpoint) -> Weights:
    return checkpoint[f"{_TEXT}.embeddings.token_embedding.weight"]


def text_graph(checkpoint: Checkpoint, *, int8: bool) -> Graph:
    """Takes phrases as rows of the token table, padded to the full length as in training.

    Nothing is masked, and a phrase's embedding is read at the last place, which is nearly always padding.
    """
    tower = _tower(checkpoint, "text_config")
    graph = tower.graph
    positions = checkpoint[f"{_TEXT}.embeddings.position_embedding.weight"]
    length, width = positions.shape
    words = graph.input("words", TensorProto.FLOAT, ["phrases", length, width])
    x = graph.op("Reshape", graph.op("Add", words, positions), ints(-1, width))
    x = tower.encoder(x, _TEXT, "Converting the text tower", "int8-weights" if int8 else "fp32", length=length)
    last = graph.op("Gather", graph.op("Reshape", x, ints(-1, length, width)), np.array(length - 1, np.int64), axis=1)
    embeddings = tower.linear(tower.norm(last, f"{_TEXT}.final_layer_norm"), f"{_TEXT}.head")
    graph.output("embeddings", graph.unit_rows(embeddings), ["phrases", len(checkpoint[f"{_TEXT}.head.bias"])])
    return graph
