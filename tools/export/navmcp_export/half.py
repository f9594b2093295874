"""Writes the FP16 variant of an fp32 ONNX graph, for GPUs.

Only products go to half precision, since they are the time and the size. Norms, softmaxes, activations, the residual
sum and the graph's inputs and outputs stay fp32. Every type is explicit, which TensorRT 11 requires.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from navmcp_edge.core.errors import BadInput
from navmcp_export.onnx_files import save_model

_PRODUCTS = {"MatMul", "Gemm", "Conv", "ConvTranspose", "Einsum"}
_MOVERS = {"Reshape", "Transpose", "Split", "Slice", "Squeeze", "Unsqueeze", "Flatten", "Expand", "Identity"}
"""They rearrange their first input, so a cast can pass through them and leave attention's pattern whole."""


def write_fp16(
    source: Path,
    target: Path,
    *,
    between: tuple[str, str] | None = None,
    keep: Callable[[NodeProto], bool] = lambda _: False,
) -> None:
    """Products stay fp32 if `keep` picks them, or if they do not come `between` two tensors in the graph's order.

    Weights in external files are read one at a time.
    """
    model = onnx.load(source, load_external_data=False)
    graph, floats = model.graph, _floats(model)
    weights = {tensor.name: tensor for tensor in graph.initializer}
    producers = {name: node for node in graph.node for name in node.output}
    halved: set[str] = set()
    nodes: list[NodeProto] = []

    def in_half(node: NodeProto, operands: int) -> NodeProto:
        copy = NodeProto()
        copy.CopyFrom(node)
        copy.name = _half(node.output[0])
        copy.input[:operands] = [halve(name) for name in node.input[:operands]]
        copy.output[:] = map(_half, node.output)
        halved.update(node.output)
        return copy

    def halve(name: str) -> str:
        if name and name not in halved:
            if name in producers and producers[name].op_type in _MOVERS:
                nodes.append(in_half(producers[name], 1))
            elif name not in weights:
                nodes.append(_cast(name, _half(name), TensorProto.FLOAT16))
            halved.add(name)
        return name and _half(name)

    places = {name: index for index, node in enumerate(graph.node) for name in node.output}
    after, until = (places[between[0]], places[between[1]]) if between else (-1, len(graph.node))
    for index, node in enumerate(graph.node):
        if node.op_type in _PRODUCTS and node.output[0] in floats and after < index <= until and not keep(node):
            nodes.append(in_half(node, len(node.input)))
            nodes.append(_cast(_half(node.output[0]), node.output[0], TensorProto.FLOAT))
        else:
            nodes.append(node)

    needed = {output.name for output in graph.output}
    live = []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            live.append(node)
            needed.update(_reads(node))

    def tensors() -> Iterator[TensorProto]:
        for name, tensor in weights.items():
            array = numpy_helper.to_array(tensor, str(source.parent))
            tensor.ClearField("raw_data")
            if name in needed:
                yield numpy_helper.from_array(array, name)
            if _half(name) in needed:
                if np.abs(array).max(initial=0) > np.finfo(np.float16).max:
                    raise BadInput(f"The weight {name} of {source.name} does not fit in FP16: export for the CPU only.")
                yield numpy_helper.from_array(array.astype(np.float16), _half(name))

    inputs = [each for each in graph.input if each.name not in weights]
    save_model(_like(model, helper.make_graph(live[::-1], graph.name, inputs, graph.output)), tensors(), target)


def write_fp32(source: Path, target: Path) -> None:
    """The reverse of `write_fp16`. The weights keep their rounding, and all arithmetic is fp32."""
    model = onnx.load(source, load_external_data=False)
    graph = model.graph
    for attribute in (each for node in graph.node if node.op_type == "Cast" for each in node.attribute):
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT

    def tensors() -> Iterator[TensorProto]:
        for tensor in graph.initializer:
            array = numpy_helper.to_array(tensor, str(source.parent))
            tensor.ClearField("raw_data")
            yield numpy_helper.from_array(array.astype(np.float32) if array.dtype == np.float16 else array, tensor.name)

    save_model(_like(model, helper.make_graph(graph.node, graph.name, graph.input, graph.output)), tensors(), target)


def _half(name: str) -> str:
    return f"{name}.fp16"


def _cast(source: str, target: str, element: int) -> NodeProto:
    return helper.make_node("Cast", [source], [target], f"{target}.cast", to=element)


def _reads(node: NodeProto) -> Iterable[str]:
    """Its inputs, and whatever its branches or its loop's body take from outside."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)


def _like(model: ModelProto, graph: GraphProto) -> ModelProto:
    return helper.make_model(
        graph,
        opset_imports=model.opset_import,
        ir_version=model.ir_version,
        producer_name=model.producer_name,
        functions=model.functions,
    )


def _floats(model: ModelProto) -> set[str]:
    """The fp32 tensors. Inference runs on a copy without the weights, which may not fit in one message."""
    graph = model.graph
    weights = [helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in graph.initializer]
    inputs = {each.name: each for each in (*graph.input, *weights)}
    bare = helper.make_graph(graph.node, graph.name, list(inputs.values()), graph.output)
    inferred = onnx.shape_inference.infer_shapes(_like(model, bare)).graph
    values = (*inferred.value_info, *inferred.output)
    return {value.name for value in values if value.type.tensor_type.elem_type == TensorProto.FLOAT}
