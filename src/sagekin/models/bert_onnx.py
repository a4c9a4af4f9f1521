"""Build an int8 ONNX graph from a BERT classifier's safetensors, with no PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from sagekin.models import hub
from sagekin.record.disk import write_whole

# Seven bits, because AVX2 adds pairs of 8-bit products in 16 bits and would saturate.
WEIGHT_RANGE = 63
_MICROSOFT_OPERATORS = {"DynamicQuantizeMatMul", "MultiHeadAttention"}


class _Graph:
    def __init__(self, repo: str) -> None:
        self.config = json.loads(hub.fetch(repo, "config.json").read_bytes())
        self.weights = load_file(hub.fetch(repo, "model.safetensors"))
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, value: ArrayLike) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def weight(self, name: str) -> str:
        return self.constant(self.weights[name])

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        domain = "com.microsoft" if operator in _MICROSOFT_OPERATORS else ""
        self.nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name

    def linear(self, x: str, layer: str) -> str:
        matrix = self.weights[f"{layer}.weight"].T
        scale = np.abs(matrix).max(axis=0) / WEIGHT_RANGE
        quantised = self.constant(np.round(matrix / scale).astype(np.int8))
        bias = self.weight(f"{layer}.bias")
        return self.op("DynamicQuantizeMatMul", x, quantised, self.constant(scale), "", bias)

    def add_and_norm(self, x: str, y: str, layer: str) -> str:
        gain, bias = (self.weight(f"{layer}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self.config["layer_norm_eps"]
        return self.op("LayerNormalization", self.op("Add", x, y), gain, bias, epsilon=epsilon)

    def embeddings(self) -> str:
        def table(kind: str, ids: str) -> str:
            halved = self.weights[f"bert.embeddings.{kind}_embeddings.weight"].astype(np.float16)
            rows = self.op("Gather", self.constant(halved), ids)
            return self.op("Cast", rows, to=onnx.TensorProto.FLOAT)

        length = self.op("Gather", self.op("Shape", "input_ids"), self.constant(1))
        positions = self.op("Range", self.constant(0), length, self.constant(1))
        tokens = self.op("Add", table("word", "input_ids"), table("token_type", "token_type_ids"))
        return self.add_and_norm(tokens, table("position", positions), "bert.embeddings")

    def block(self, x: str, layer: str) -> str:
        qkv = [self.linear(x, f"{layer}.attention.self.{of}") for of in ("query", "key", "value")]
        attended = self.op("MultiHeadAttention", *qkv, num_heads=self.config["num_attention_heads"])
        mixed = self.linear(attended, f"{layer}.attention.output.dense")
        x = self.add_and_norm(x, mixed, f"{layer}.attention.output")
        wide = self.op("Gelu", self.linear(x, f"{layer}.intermediate.dense"))
        return self.add_and_norm(x, self.linear(wide, f"{layer}.output.dense"), f"{layer}.output")


def convert(repo: str, target: Path) -> None:
    """The graph takes one unpadded sequence, so it needs no attention mask."""
    graph = _Graph(repo)
    x = graph.embeddings()
    for index in range(graph.config["num_hidden_layers"]):
        x = graph.block(x, f"bert.encoder.layer.{index}")
    first = graph.op("Gather", x, graph.constant(0), axis=1)
    logit = graph.linear(graph.op("Tanh", graph.linear(first, "bert.pooler.dense")), "classifier")
    inputs = [
        helper.make_tensor_value_info(name, onnx.TensorProto.INT64, [1, "tokens"])
        for name in ("input_ids", "token_type_ids")
    ]
    output = helper.make_tensor_value_info(logit, onnx.TensorProto.FLOAT, [1, 1])
    model = helper.make_model(
        helper.make_graph(graph.nodes, repo, inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    write_whole(target, model.SerializeToString())
    hub.cached_path(repo, "model.safetensors").unlink(missing_ok=True)
