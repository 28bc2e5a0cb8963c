"""A BERT model as an ONNX graph, for encoders that are published only as weights."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The first version of ONNX's operators that has Gelu, and the file format that goes with it.
OPSET, IR_VERSION = 20, 9


def is_bert(config: Mapping[str, Any]) -> bool:
    """Whether :func:`bert_graph` computes the model that a ``config.json`` describes."""
    positions = config.get("position_embedding_type", "absolute")
    return (config.get("model_type"), config.get("hidden_act"), positions) == (
        "bert",
        "gelu",
        "absolute",
    )


def bert_graph(config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> bytes:
    """From ``input_ids`` (texts, tokens) with no padding, to (texts, tokens, dimensions)."""
    from onnx import TensorProto, helper

    graph = _Graph(config, weights)
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])
    states = graph.embed(ids.name)
    for number in range(config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{number}")
    output = helper.make_tensor_value_info(states, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", [ids], [output], graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    return model.SerializeToString()


class _Graph:
    """Each method adds operators, and returns the name of their result."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> None:
        self._config = config
        self._weights = {
            name.removeprefix("bert."): values.astype(np.float32, copy=False)
            for name, values in weights.items()
        }
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def embed(self, ids: str) -> str:
        words, positions, types = (
            self._weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        length = self._apply("Shape", ids, start=1)
        places = self._apply("Slice", positions + types[0], np.zeros(1, np.int64), length)
        return self._add_and_norm(self._apply("Gather", words, ids), places, "embeddings")

    def layer(self, states: str, name: str) -> str:
        attended = self._attend(states, f"{name}.attention.self")
        attended = self._linear(attended, f"{name}.attention.output.dense")
        states = self._add_and_norm(states, attended, f"{name}.attention.output")
        hidden = self._apply("Gelu", self._linear(states, f"{name}.intermediate.dense"))
        hidden = self._linear(hidden, f"{name}.output.dense")
        return self._add_and_norm(states, hidden, f"{name}.output")

    def _attend(self, states: str, name: str) -> str:
        heads = self._config["num_attention_heads"]
        width = self._config["hidden_size"] // heads

        def by_head(role: str, axes: list[int]) -> str:
            values = self._linear(states, f"{name}.{role}")
            values = self._apply("Reshape", values, np.array([0, 0, heads, width], np.int64))
            return self._apply("Transpose", values, perm=axes)

        scores = self._apply("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        scores = self._apply("Mul", scores, np.array(width**-0.5, np.float32))
        mixed = self._apply(
            "MatMul", self._apply("Softmax", scores), by_head("value", [0, 2, 1, 3])
        )
        mixed = self._apply("Transpose", mixed, perm=[0, 2, 1, 3])
        return self._apply("Reshape", mixed, np.array([0, 0, heads * width], np.int64))

    def _linear(self, states: str, name: str) -> str:
        product = self._apply("MatMul", states, self._weights[f"{name}.weight"].T)
        return self._apply("Add", product, self._weights[f"{name}.bias"])

    def _add_and_norm(self, first: str, second: str, name: str) -> str:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        total, epsilon = self._apply("Add", first, second), self._config["layer_norm_eps"]
        return self._apply("LayerNormalization", total, scale, bias, epsilon=epsilon)

    def _apply(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        from onnx import helper, numpy_helper

        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        result = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result
