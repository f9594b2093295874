"""Qwen3-VL's vision tower and trunk as ONNX graphs, written straight from the checkpoint's tensors.

Whatever depends on a picture's size or a token's place comes in as an input, so no operator's output shape depends
on data, which TensorRT handles badly.
"""

from __future__ import annotations

import math
from collections import deque
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from navmcp_edge.models.robotnav.layout import WAYPOINTS
from navmcp_edge.models.robotnav.memory import QUERY_BLOCKS
from navmcp_export.checkpoint import Checkpoint, Weights
from navmcp_export.graph import Graph, Shape, Value, ints
from navmcp_export.onnx_files import save_model
from navmcp_export.progress import steps
from navmcp_export.robotnav.reference import HEAD

WORDS = "model.language_model.embed_tokens.weight"
_VISION, _TEXT = "model.visual", "model.language_model"
_VISION_EPSILON = 1e-6
_MASKED = -1e9
_END = 1 << 30


class _Layers(Graph):
    """Keeps the weights apart from the graph until it is saved, since one message cannot hold a large model."""

    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        super().__init__(name)
        self.checkpoint = checkpoint
        self._weights: deque[TensorProto] = deque()

    def save(self, path: Path) -> None:
        save_model(self._model, (self._weights.popleft() for _ in range(len(self._weights))), path)

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        self._weights.append(numpy_helper.from_array(array, f"constant_{len(self._weights)}"))
        return self._weights[-1].name

    def dense(self, x: str, name: str, *, int8: bool = False) -> str:
        return self.biased(self.linear(x, self.checkpoint[f"{name}.weight"], product="int8" if int8 else "fp32"), name)

    def biased(self, x: str, name: str) -> str:
        return self.op("Add", x, self.checkpoint[f"{name}.bias"]) if f"{name}.bias" in self.checkpoint else x

    def layer_norm(self, x: str, name: str) -> str:
        gain, bias = self.checkpoint[f"{name}.weight"], self.checkpoint[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=_VISION_EPSILON)

    def rms_norm(self, x: str, name: str, epsilon: float, factor: float = 1.0) -> str:
        power = self.op("Add", self.op("ReduceMean", self.op("Pow", x, 2.0), axes=[-1]), epsilon)
        gain = self.checkpoint[f"{name}.weight"] * np.float32(factor)
        return self.op("Mul", self.op("Div", x, self.op("Sqrt", power)), gain)

    def rotary(self, places: str, axes: Any, rates: Any) -> tuple[str, str]:
        """Cosines and signed sines, tokens x 1 x head width. Each pair of channels turns with one axis of `places`."""
        signed = np.concatenate([-rates, rates]).astype(np.float32)
        angles = self.op("Mul", self.op("Gather", places, np.tile(axes, (1, 2)).astype(np.int64), axis=1), signed)
        return self.op("Cos", angles), self.op("Sin", angles)

    def rotated(self, x: str, rotary: tuple[str, str]) -> str:
        swapped = self.op("Concat", *reversed(self.multi_op("Split", 2, x, axis=-1)), axis=-1)
        return self.op("Add", self.op("Mul", x, rotary[0]), self.op("Mul", swapped, rotary[1]))

    def part(self, x: str, start: Value, end: Value, axis: int = 0) -> str:
        return self.op("Slice", x, start, end, ints(axis))


def vision_graph(checkpoint: Checkpoint, config: Any) -> Graph:
    """One picture's patches (RGB, 0 to 255) to its features at every level. `layout.vision_inputs` makes the inputs."""
    graph, vision = _Layers("vision", checkpoint), config.vision_config
    width, heads = vision.hidden_size, vision.num_heads
    head_width = width // heads
    weight, bias = _patch_projection(checkpoint)
    pixels = graph.input("pixels", TensorProto.FLOAT, ["patches", weight.shape[1]])
    places = graph.input("places", TensorProto.FLOAT, ["patches", 2])
    corners = graph.input("corners", TensorProto.INT64, ["patches", 4])
    blend = graph.op("Unsqueeze", graph.input("blend", TensorProto.FLOAT, ["patches", 4]), ints(2))

    table = graph.op("Gather", checkpoint[f"{_VISION}.pos_embed.weight"], corners)
    learned = graph.op("ReduceSum", graph.op("Mul", table, blend), ints(1), keepdims=0)
    x = graph.op("Add", graph.linear(pixels, weight, bias), learned)
    rates = _rates(vision.rope_parameters["rope_theta"], head_width // 4)
    rotary = graph.rotary(places, np.repeat([0, 1], len(rates)), np.tile(rates, 2))

    def merged(x: str, name: str) -> str:
        tokens = graph.op("Reshape", x, ints(-1, width * vision.spatial_merge_size**2))
        hidden = graph.layer_norm(tokens, f"{name}.norm") if "deepstack" in name else tokens
        features = graph.dense(graph.gelu(graph.dense(hidden, f"{name}.linear_fc1")), f"{name}.linear_fc2")
        return graph.op("Unsqueeze", features, ints(0))

    deep, taps = [], list(vision.deepstack_visual_indexes)
    for index in steps(range(vision.depth), "Converting the vision tower"):
        block = f"{_VISION}.blocks.{index}"
        qkv = graph.dense(graph.layer_norm(x, f"{block}.norm1"), f"{block}.attn.qkv")
        by_head = graph.op("Reshape", qkv, ints(-1, 3 * heads, head_width))
        turning, values = graph.multi_op("Split", 2, by_head, ints(2 * heads, heads), axis=1)
        mixed = graph.attention(graph.op("Concat", graph.rotated(turning, rotary), values, axis=1), heads, width, None)
        x = graph.op("Add", x, graph.dense(mixed, f"{block}.attn.proj"))
        hidden = _tanh_gelu(graph, graph.dense(graph.layer_norm(x, f"{block}.norm2"), f"{block}.mlp.linear_fc1"))
        x = graph.op("Add", x, graph.dense(hidden, f"{block}.mlp.linear_fc2"))
        if index in taps:
            deep.append(merged(x, f"{_VISION}.deepstack_merger_list.{taps.index(index)}"))
    final = merged(graph.layer_norm(x, f"{_VISION}.merger.norm"), f"{_VISION}.merger")
    shape: Shape = [1 + len(deep), "merged", vision.out_hidden_size]
    graph.output("features", graph.op("Concat", final, *deep, axis=0), shape)
    return graph


def trunk_graph(checkpoint: Checkpoint, config: Any, levels: int, *, int8: bool) -> Graph:
    """A prompt's vectors to the waypoints. The last layer is computed for the last token alone."""
    graph, text = _Layers("trunk", checkpoint), config.text_config
    width, head_width, epsilon = text.hidden_size, text.head_dim, text.rms_norm_eps
    heads, shared = text.num_attention_heads, text.num_key_value_heads
    vectors = graph.input("vectors", TensorProto.FLOAT, [levels, "tokens", width])
    positions = graph.input("positions", TensorProto.FLOAT, ["tokens", 3])
    pairs = np.arange(head_width // 2)
    sections = np.array(text.rope_parameters.get("mrope_section", (24, 20, 20)))
    axes = np.where(pairs < 3 * sections[pairs % 3], pairs % 3, 0)
    rotary = graph.rotary(positions, axes, _rates(text.rope_parameters["rope_theta"], len(pairs)))
    blocks = _causal_blocks(graph, positions)

    def level(index: int) -> str:
        return graph.op("Gather", vectors, np.array(index, np.int64))

    def by_head(x: str, name: str, count: int) -> str:
        return graph.op("Reshape", graph.dense(x, name, int8=int8), ints(-1, count, head_width))

    def grouped(x: str, count: int, order: list[int]) -> str:
        return graph.op("Transpose", graph.op("Reshape", x, ints(-1, shared, count // shared, head_width)), perm=order)

    def attend(queries: str, keys: str, values: str, mask: str | None = None) -> str:
        logits = graph.op("MatMul", queries, keys)
        return graph.op("MatMul", graph.op("Softmax", graph.op("Add", logits, mask) if mask else logits), values)

    def last(x: str) -> str:
        return graph.part(x, ints(-1), ints(_END))

    x = level(0)
    for index in steps(range(text.num_hidden_layers), "Converting the trunk"):
        layer, final = f"{_TEXT}.layers.{index}", index == text.num_hidden_layers - 1
        attention = f"{layer}.self_attn"
        normed = graph.rms_norm(x, f"{layer}.input_layernorm", epsilon)
        queries = by_head(last(normed) if final else normed, f"{attention}.q_proj", heads)
        queries = graph.rms_norm(queries, f"{attention}.q_norm", epsilon, 1 / math.sqrt(head_width))
        queries = graph.rotated(queries, (last(rotary[0]), last(rotary[1])) if final else rotary)
        keys = graph.rms_norm(by_head(normed, f"{attention}.k_proj", shared), f"{attention}.k_norm", epsilon)
        queries, keys = (
            grouped(queries, heads, [1, 2, 0, 3]),
            grouped(graph.rotated(keys, rotary), shared, [1, 2, 3, 0]),
        )
        values = grouped(by_head(normed, f"{attention}.v_proj", shared), shared, [1, 2, 0, 3])
        if final:
            x, mixed = last(x), attend(queries, keys, values)
        else:
            cut, zero = graph.part, ints(0)
            runs = [
                attend(cut(queries, start, end, 2), cut(keys, zero, end, 3), cut(values, zero, end, 2), mask)
                for start, end, mask in blocks
            ]
            mixed = graph.op("Concat", *runs, axis=2)
        mixed = graph.op("Reshape", graph.op("Transpose", mixed, perm=[2, 0, 1, 3]), ints(-1, heads * head_width))
        x = graph.op("Add", x, _contract(graph, mixed, f"{attention}.o_proj", int8=int8))
        normed = graph.rms_norm(x, f"{layer}.post_attention_layernorm", epsilon)
        gate, up = (graph.dense(normed, f"{layer}.mlp.{name}_proj", int8=int8) for name in ("gate", "up"))
        hidden = graph.op("Mul", graph.op("Mul", gate, graph.op("Sigmoid", gate)), up)
        x = graph.op("Add", x, _contract(graph, hidden, f"{layer}.mlp.down_proj", int8=int8))
        if index + 1 < levels and not final:
            x = graph.op("Add", x, level(index + 1))

    x = state = graph.rms_norm(x, f"{_TEXT}.norm", epsilon)
    for index in (0, 2, 4):
        x = graph.gelu(graph.dense(x, f"{HEAD}.{index}"))
    graph.output("waypoints", graph.op("Reshape", graph.dense(x, f"{HEAD}.6"), ints(WAYPOINTS, 3)), [WAYPOINTS, 3])
    graph.output("state", state, [1, width])
    return graph


def _causal_blocks(graph: _Layers, positions: str) -> list[tuple[str, str, str]]:
    """Each run of queries: its start, its end, and its mask over the keys up to that end."""
    length = graph.part(graph.op("Shape", positions), ints(0), ints(1))
    order = graph.op("Range", np.array(0, np.int64), graph.op("Squeeze", length, ints(0)), np.array(1, np.int64))
    edges = [graph.op("Div", graph.op("Mul", length, ints(i)), ints(QUERY_BLOCKS)) for i in range(QUERY_BLOCKS + 1)]
    blocks = []
    for start, end in pairwise(edges):
        queries = graph.op("Unsqueeze", graph.part(order, start, end), ints(1))
        later = graph.op("Greater", graph.part(order, ints(0), end), queries)
        blocks.append((start, end, graph.op("Where", later, _MASKED, 0.0)))
    return blocks


def _contract(graph: _Layers, hidden: str, name: str, *, int8: bool) -> str:
    """A layer whose input is not normalised. A few tokens reach it with huge values, so each gets its own scale."""
    if not int8:
        return graph.dense(hidden, name)
    peaks = graph.op("Add", graph.op("ReduceMax", graph.op("Abs", hidden), axes=[-1]), 1e-12)
    product = graph.linear(graph.op("Div", hidden, peaks), graph.checkpoint[f"{name}.weight"], product="int8")
    return graph.biased(graph.op("Mul", product, peaks), name)


def _tanh_gelu(graph: Graph, x: str) -> str:
    """Written with a sigmoid, as (1 + tanh(u)) / 2 is sigmoid(2u)."""
    slope = 2 * math.sqrt(2 / math.pi)
    inner = graph.op("Add", graph.op("Mul", graph.op("Mul", x, x), 0.044715 * slope), slope)
    return graph.op("Mul", x, graph.op("Sigmoid", graph.op("Mul", x, inner)))


def _rates(theta: float, count: int) -> Any:
    return float(theta) ** (-np.arange(count) / count)


def _patch_projection(checkpoint: Checkpoint) -> tuple[Weights, Weights]:
    """The patch convolution as a product, with the pixels' normalisation folded in. A still fills all its frames."""
    config = checkpoint.json("preprocessor_config.json")
    mean, deviation = (np.array(config[key], np.float32) for key in ("image_mean", "image_std"))
    kernel = checkpoint[f"{_VISION}.patch_embed.proj.weight"].sum(axis=2).transpose(0, 2, 3, 1) / deviation
    bias = checkpoint[f"{_VISION}.patch_embed.proj.bias"] - (kernel * mean).sum(axis=(1, 2, 3))
    return kernel.reshape(len(kernel), -1) / np.float32(255), bias
