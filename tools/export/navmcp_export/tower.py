"""The transformer that OWL-ViT and SigLIP share, written into a graph from a checkpoint's tensors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from navmcp_edge.core.errors import BadInput
from navmcp_export.checkpoint import Checkpoint, Weights
from navmcp_export.graph import Graph, Product
from navmcp_export.progress import steps

_ACTIVATIONS = {"quick_gelu": Graph.quick_gelu, "gelu_pytorch_tanh": Graph.tanh_gelu}
_INT8_ACTIVATIONS = _ACTIVATIONS | {"gelu_pytorch_tanh": Graph.gelu}
"""ONNX Runtime has one kernel for GELU. It is within 0.0005 of the tanh form, which int8's rounding hides."""
_GELU_DIP = 0.2
"""More than the activation ever falls below zero, so a token's peak plus this is positive."""


@dataclass(frozen=True)
class Tower:
    graph: Graph
    checkpoint: Checkpoint
    layers: int
    heads: int
    epsilon: float
    activation: str

    @staticmethod
    def of(checkpoint: Checkpoint, section: str, *, activation: str, heads: int, epsilon: float) -> Tower:
        """The keywords are transformers' defaults for this model, which a saved config may leave out."""
        config = checkpoint.json("config.json").get(section, {})
        if config.get("hidden_act", activation) != activation:
            raise BadInput(f"{checkpoint.source.name} uses {config['hidden_act']}: give a model with {activation}.")
        heads, epsilon = config.get("num_attention_heads", heads), config.get("layer_norm_eps", epsilon)
        graph = Graph(section.removesuffix("_config"))
        return Tower(graph, checkpoint, config.get("num_hidden_layers", 12), heads, epsilon, activation)

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.checkpoint[f"{name}.weight"], self.checkpoint[f"{name}.bias"]
        return self.graph.op("LayerNormalization", x, gain, bias, epsilon=self.epsilon)

    def linear(self, x: str, *names: str, product: Product = "fp32") -> str:
        """Several layers that read the same input become one product."""
        weight = np.concatenate([self.checkpoint[f"{name}.weight"] for name in names])
        bias = np.concatenate([self.checkpoint[f"{name}.bias"] for name in names])
        return self.graph.linear(x, weight, bias, product=product)

    def encoder(
        self,
        x: str,
        name: str,
        title: str,
        product: Product = "fp32",
        *,
        mask: str | None = None,
        length: int | None = None,
    ) -> str:
        """`mask` and `length` are as in `Graph.attention`."""
        graph, width = self.graph, len(self.checkpoint[f"{name}.encoder.layers.0.layer_norm1.bias"])
        for index in steps(range(self.layers), title):
            layer = f"{name}.encoder.layers.{index}"
            projections = (f"{layer}.self_attn.{part}_proj" for part in "qkv")
            qkv = self.linear(self.norm(x, f"{layer}.layer_norm1"), *projections, product=product)
            mixed = graph.attention(qkv, self.heads, width, mask, length)
            x = graph.op("Add", x, self.linear(mixed, f"{layer}.self_attn.out_proj", product=product))
            x = graph.op("Add", x, self.mlp(self.norm(x, f"{layer}.layer_norm2"), layer, product))
        return x

    def mlp(self, x: str, layer: str, product: Product = "fp32") -> str:
        graph, name = self.graph, f"{layer}.mlp.fc2"
        activate = (_ACTIVATIONS if product == "fp32" else _INT8_ACTIVATIONS)[self.activation]
        hidden = activate(graph, self.linear(x, f"{layer}.mlp.fc1", product=product))
        if product != "int8":
            return self.linear(hidden, name, product=product)
        # A few tokens come here with huge values, so each gets an 8-bit scale of its own.
        peaks = graph.op("Add", graph.op("ReduceMax", hidden, axes=[-1]), _GELU_DIP)
        scaled = graph.linear(graph.op("Div", hidden, peaks), self.checkpoint[f"{name}.weight"], product="int8")
        return graph.op("Add", graph.op("Mul", scaled, peaks), self.checkpoint[f"{name}.bias"])


def patch_projection(checkpoint: Checkpoint, name: str) -> tuple[Weights, Weights]:
    """The patch convolution as a product and a bias, with the pixels' normalisation folded in."""
    config = checkpoint.json("preprocessor_config.json")
    mean, deviation = (np.array(config[key], np.float32) for key in ("image_mean", "image_std"))
    kernel = checkpoint[f"{name}.embeddings.patch_embedding.weight"].transpose(0, 2, 3, 1) / deviation
    return kernel.reshape(len(kernel), -1) / np.float32(255), -(kernel * mean).sum(axis=(1, 2, 3))
