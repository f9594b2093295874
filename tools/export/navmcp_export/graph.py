"""A small writer of ONNX graphs, with the layers that transformers are made of. Standard operators only."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from navmcp_export.checkpoint import Weights

OPSET = 17
"""The first with LayerNormalization."""
_IR_VERSION = 8
"""The one that goes with that opset; `onnx` would otherwise write its newest, which older runtimes refuse."""
_WEIGHT_LEVELS = 63
"""Seven bits. Without VNNI, x86 adds pairs of 8-bit products in 16 bits, which full-range weights overflow."""

Value = str | float | NDArray[Any]
"""A tensor in the graph by name, or a constant."""
Shape = Sequence[int | str]
Product = Literal["fp32", "int8", "int8-weights"]
"""How a layer multiplies. The last keeps its weights in 8 bits and computes in fp32: small and exact, but not fast."""


def ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)


def quantize_rows(rows: Weights, levels: int = 127) -> tuple[NDArray[np.int8], Weights]:
    """Whole numbers up to `levels`, and for each row the step that they count."""
    steps = np.maximum(np.abs(rows).max(axis=1), np.float32(1e-12)) / np.float32(levels)
    return np.rint(rows / steps[:, None]).astype(np.int8), steps


class Graph:
    def __init__(self, name: str) -> None:
        self._model = helper.make_model(
            helper.make_graph([], name, [], []),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=_IR_VERSION,
            producer_name="navmcp-edge",
        )
        self._graph = self._model.graph

    def input(self, name: str, element: int, shape: Shape) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, name: str, value: str, shape: Shape) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def save(self, path: Path) -> None:
        onnx.save(self._model, path)

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        return self.multi_op(kind, 1, *inputs, **attributes)[0]

    def multi_op(self, kind: str, count: int, *inputs: Value, **attributes: Any) -> list[str]:
        name = f"{kind}_{len(self._graph.node)}"
        outputs = [f"{name}_{index}" for index in range(count)]
        self._graph.node.append(helper.make_node(kind, [self._name(x) for x in inputs], outputs, name, **attributes))
        return outputs

    def linear(self, x: str, weight: Weights, bias: Weights | None = None, *, product: Product = "fp32") -> str:
        """`weight` is outputs x inputs, as checkpoints hold it."""
        if product == "int8":
            y = self._int8_product(x, weight)
        elif product == "int8-weights":
            levels, steps = quantize_rows(weight)
            y = self.op("Mul", self.op("MatMul", x, self.op("DequantizeLinear", levels.T, 1.0)), steps)
        else:
            y = self.op("MatMul", x, weight.T)
        return y if bias is None else self.op("Add", y, bias)

    def attention(self, qkv: str, heads: int, width: int, mask: str | None, length: int | None = None) -> str:
        """From tokens x (queries, keys, values) to tokens x `width`. With `length`, each run of so many is apart."""
        runs, axis = ((-1, length), 1) if length else ((-1,), 0)
        heads_first, keys_last = ([0, 2, 1, 3], [0, 1, 3, 2]) if length else ([1, 0, 2], [0, 2, 1])
        by_head = self.op("Reshape", qkv, ints(*runs, 3 * heads, width // heads))
        queries, keys, values = self.multi_op("Split", 3, self.op("Transpose", by_head, perm=heads_first), axis=axis)
        logits = self.op("MatMul", queries, self.op("Transpose", keys, perm=keys_last))
        logits = self.op("Mul", logits, 1 / math.sqrt(width // heads))
        weights = self.op("Softmax", self.op("Add", logits, mask) if mask else logits, axis=-1)
        mixed = self.op("Transpose", self.op("MatMul", weights, values), perm=heads_first)
        return self.op("Reshape", mixed, ints(-1, width))

    def gelu(self, x: str) -> str:
        gate = self.op("Add", self.op("Erf", self.op("Div", x, math.sqrt(2))), 1.0)
        return self.op("Mul", self.op("Mul", x, gate), 0.5)

    def tanh_gelu(self, x: str) -> str:
        cubic = self.op("Add", x, self.op("Mul", self.op("Mul", self.op("Mul", x, x), x), 0.044715))
        gate = self.op("Add", self.op("Tanh", self.op("Mul", cubic, math.sqrt(2 / math.pi))), 1.0)
        return self.op("Mul", self.op("Mul", x, gate), 0.5)

    def quick_gelu(self, x: str) -> str:
        return self.op("Mul", x, self.op("Sigmoid", self.op("Mul", x, 1.702)))

    def unit_rows(self, x: str) -> str:
        return self.op("Div", x, self.op("Add", self.op("ReduceL2", x, axes=[-1]), 1e-6))

    def _int8_product(self, x: str, weight: Weights) -> str:
        """Weights are scaled for each output, activations as they come. ONNX Runtime fuses this into one kernel."""
        levels, steps = quantize_rows(weight, _WEIGHT_LEVELS)
        quantized, scale, zero = self.multi_op("DynamicQuantizeLinear", 3, x)
        product = self.op("MatMulInteger", quantized, levels.T, zero)
        return self.op("Mul", self.op("Cast", product, to=TensorProto.FLOAT), self.op("Mul", scale, steps))

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        name = f"constant_{len(self._graph.initializer)}"
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name
