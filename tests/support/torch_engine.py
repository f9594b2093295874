"""Runs an ONNX graph in torch, each tensor in the type that the graph gives it.

ONNX Runtime's CPU provider has no FP16 products and may drop the casts around them, which would hide their rounding.
"""

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

_TYPES = {TensorProto.FLOAT: torch.float32, TensorProto.FLOAT16: torch.float16}


def _product(left, right):
    """A CPU is slow at FP16, so there the sums are taken in fp32 and then rounded, as a GPU's usually are."""
    assert left.dtype == right.dtype
    return left @ right if left.is_cuda else (left.float() @ right.float()).to(left.dtype)


_OPERATORS = {
    "Add": torch.add,
    "Cast": lambda x, to: x.to(_TYPES[to]),
    "Div": torch.div,
    "Identity": lambda x: x,
    "LayerNormalization": lambda x, gain, bias, epsilon: torch.layer_norm(x, gain.shape, gain, bias, epsilon),
    "MatMul": _product,
    "Mul": torch.mul,
    "ReduceL2": lambda x, axes: x.norm(dim=axes, keepdim=True),
    "Reshape": lambda x, shape: x.reshape(shape.tolist()),
    "Softmax": lambda x, axis: x.softmax(axis),
    "Split": lambda x, axis, parts: x.chunk(parts, axis),
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
}


class TorchEngine:
    def __init__(self, path, device):
        self.name, self._device, self._graph = f"torch-{device}", device, onnx.load(path).graph
        self._weights = {each.name: self._tensor(numpy_helper.to_array(each)) for each in self._graph.initializer}
        self.largest_fp16 = 0.0

    def run(self, inputs):
        values = self._weights | {name: self._tensor(array) for name, array in inputs.items()}
        for node in self._graph.node:
            options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            if node.op_type == "Split":
                options["parts"] = len(node.output)
            result = _OPERATORS[node.op_type](*(values[name] for name in node.input), **options)
            for name, tensor in zip(node.output, result if node.op_type == "Split" else [result], strict=True):
                values[name] = tensor
                if tensor.dtype == torch.float16:
                    self.largest_fp16 = max(self.largest_fp16, tensor.abs().max().item())
        return {each.name: values[each.name].cpu().numpy() for each in self._graph.output}

    def _tensor(self, array):
        return torch.tensor(array, device=self._device)
