"""OWL-ViT's two towers as ONNX graphs, written straight from the checkpoint's tensors."""

from __future__ import annotations

import numpy as np
from onnx import TensorProto

from navmcp_export.checkpoint import Checkpoint, Weights
from navmcp_export.graph import Graph, ints
from navmcp_export.tower import Tower, patch_projection

_VISION = "owlvit.vision_model"
_TEXT = "owlvit.text_model"
_DEFAULT_HEADS = {"vision_config": 12, "text_config": 8}
_MASKED = -1e4
"""Vanishes in a softmax, and still fits in 16 bits."""


def _tower(checkpoint: Checkpoint, section: str) -> Tower:
    return Tower.of(checkpoint, section, activation="quick_gelu", heads=_DEFAULT_HEADS[section], epsilon=1e-5)


def canvas(checkpoint: Checkpoint) -> tuple[int, int]:
    """A patch's side in pixels, and the patches along a side of the picture that the model was trained on."""
    patch_px = checkpoint[f"{_VISION}.embeddings.patch_embedding.weight"].shape[-1]
    return patch_px, round((len(checkpoint[f"{_VISION}.embeddings.position_embedding.weight"]) - 1) ** 0.5)


def image_graph(checkpoint: Checkpoint, *, int8: bool) -> tuple[Graph, tuple[str, str]]:
    """Takes any patches (RGB, 0 to 255, row by row) and the cell of the canvas in which each lies.

    Boxes come out as centre and size, in fractions of the canvas. With the graph come the trunk's input and output.
    """
    tower = _tower(checkpoint, "vision_config")
    graph = tower.graph
    weight, bias = patch_projection(checkpoint, _VISION)
    positions = checkpoint[f"{_VISION}.embeddings.position_embedding.weight"]
    pixels = graph.input("pixels", TensorProto.FLOAT, ["patches", weight.shape[1]])
    cells = graph.input("cells", TensorProto.INT64, ["patches"])

    x = graph.op("Add", graph.linear(pixels, weight), graph.op("Gather", positions[1:] + bias, cells))
    x = graph.op("Concat", checkpoint[f"{_VISION}.embeddings.class_embedding"] + positions[:1], x, axis=0)
    entering = tower.norm(x, f"{_VISION}.pre_layernorm")
    leaving = tower.encoder(entering, _VISION, "Converting the image tower", "int8" if int8 else "fp32")
    x = tower.norm(leaving, f"{_VISION}.post_layernorm")
    # The axis is spelt out: without it, TensorRT's parser wants a start and an end for every axis.
    whole = graph.op("Slice", x, ints(0), ints(1), ints(0))
    parts = graph.op("Slice", x, ints(1), ints(len(positions)), ints(0))
    features = tower.norm(graph.op("Mul", parts, whole), "layer_norm")

    hidden = graph.gelu(tower.linear(graph.gelu(tower.linear(features, "box_head.dense0")), "box_head.dense1"))
    priors = graph.op("Gather", _box_priors(canvas(checkpoint)[1]), cells)
    boxes = graph.op("Sigmoid", graph.op("Add", tower.linear(hidden, "box_head.dense2"), priors))
    embeddings = graph.unit_rows(tower.linear(features, "class_head.dense0"))
    scale = graph.op("Add", graph.op("Elu", tower.linear(features, "class_head.logit_scale")), 1.0)
    graph.output("boxes", boxes, ["patches", 4])
    graph.output("embeddings", embeddings, ["patches", len(checkpoint["class_head.dense0.bias"])])
    graph.output("shift", tower.linear(features, "class_head.logit_shift"), ["patches", 1])
    graph.output("scale", scale, ["patches", 1])
    return graph, (entering, leaving)


def text_length(checkpoint: Checkpoint) -> int:
    return len(checkpoint[f"{_TEXT}.embeddings.position_embedding.weight"])


def text_graph(checkpoint: Checkpoint) -> Graph:
    """Takes one phrase's tokens, unpadded. It computes in fp32, since scores rest on small differences of cosine."""
    tower = _tower(checkpoint, "text_config")
    graph = tower.graph
    positions = checkpoint[f"{_TEXT}.embeddings.position_embedding.weight"]
    longest = len(positions)
    tokens = graph.input("tokens", TensorProto.INT64, ["length"])
    length = graph.op("Shape", tokens)

    # The table is two fifths of the tower and is only looked up, so half precision costs nothing that shows.
    table = checkpoint[f"{_TEXT}.embeddings.token_embedding.weight"].astype(np.float16)
    words = graph.op("Cast", graph.op("Gather", table, tokens), to=TensorProto.FLOAT)
    x = graph.op("Add", words, graph.op("Slice", positions, ints(0), length))
    causal = np.triu(np.full((longest, longest), _MASKED, np.float32), 1)
    mask = graph.op("Slice", causal, ints(0, 0), graph.op("Concat", length, length, axis=0))
    x = tower.encoder(x, _TEXT, "Converting the text tower", mask=mask)
    last = tower.norm(graph.op("Slice", x, ints(-1), ints(longest)), f"{_TEXT}.final_layer_norm")
    projection = checkpoint["owlvit.text_projection.weight"]
    graph.output("embedding", graph.unit_rows(graph.linear(last, projection)), [1, len(projection)])
    return graph


def _box_priors(grid: int) -> Weights:
    """The box head predicts, in logits, how a box differs from one patch-sized and centred on its cell's far corner."""
    y, x = (np.indices((grid, grid)).reshape(2, -1) + 1) / grid
    size = np.full_like(x, 1 / grid)
    boxes = np.stack([x, y, size, size], axis=1)
    return np.asarray(np.log(boxes + 1e-4) - np.log1p(1e-4 - boxes), np.float32)
