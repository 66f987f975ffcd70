"""A policy as an ONNX graph, which follows `actor.py` line by line."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import write_whole
from lavender_taichi.core.folders import writing
from lavender_taichi.rl.actor import NORMALISED_LIMIT, PADDING, STRIDE, Actor, Encoder, Layer
from lavender_taichi.rl.extras import require

_OPSET = 13  # old enough for the runtimes on robots
_FORMAT_VERSION = 1


class _Graph:
    def __init__(self) -> None:
        from onnx import helper, numpy_helper

        self._helper, self._constant = helper, numpy_helper.from_array
        self._nodes, self._constants, self._inputs, self._outputs = ([] for _ in range(4))  # type: ignore[var-annotated]

    def take(self, name: str, dtype: type, *shape: int) -> str:
        self._inputs.append(self._rows(name, dtype, shape))
        return name

    def give(self, name: str, result: str, width: int) -> None:
        self._nodes.append(self._helper.make_node("Identity", [result], [name], name))
        self._outputs.append(self._rows(name, np.float32, (width,)))

    def __call__(self, operator: str, *operands: object, **attributes: Any) -> str:
        """An operand is a result's name, or numbers. Returns the name of this one's result."""
        name, inputs = f"{operator.lower()}_{len(self._nodes)}", list[str]()
        for place, operand in enumerate(operands):
            inputs.append(operand if isinstance(operand, str) else f"{name}_operand_{place}")
            if not isinstance(operand, str):
                self._constants.append(self._constant(np.asarray(operand, np.float32), inputs[-1]))
        self._nodes.append(self._helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def to_bytes(self, metadata: Mapping[str, Any]) -> bytes:
        helper = self._helper
        model = helper.make_model_gen_version(
            helper.make_graph(self._nodes, "policy", self._inputs, self._outputs, self._constants),
            producer_name="lavender_taichi",
            opset_imports=[helper.make_opsetid("", _OPSET)],
        )
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        return bytes(model.SerializeToString())

    def _rows(self, name: str, dtype: type, shape: tuple[int, ...]) -> Any:
        kind = self._helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self._helper.make_tensor_value_info(name, kind, ["rows", *shape])


def write_onnx(actor: Actor, metadata: Mapping[str, Any], path: Path) -> None:
    if path.suffix.lower() != ".onnx":  # which also keeps it off the checkpoint
        raise ConfigError(f"the file's name must end in .onnx, got {str(path)!r}")
    require("exporting to ONNX", "onnx")
    graph = _Graph()
    x = _normalised(graph, graph.take("observation", np.float32, len(actor.mean)), actor)
    if actor.encoder:
        x = graph("Concat", x, _encoded(graph, actor.encoder), axis=1)
    if actor.gates:
        memory = graph.take("memory", np.float32, actor.memory_size)
        memory = _remembered(graph, x, memory, actor.gates)
        x = graph("Concat", x, memory, axis=1)
    for index, (weight, bias) in enumerate(actor.layers):
        x = graph("Gemm", graph(actor.activation.title(), x) if index else x, weight.T, bias)
    graph.give("action", graph("Clip", x, -1, 1) if actor.clips else x, len(bias))
    if actor.gates:
        graph.give("next_memory", memory, actor.memory_size)
    with writing(path):
        write_whole(path, graph.to_bytes({**metadata, "format_version": _FORMAT_VERSION}))


def _normalised(graph: _Graph, x: str, by: Actor | Encoder) -> str:
    scaled = graph("Mul", graph("Sub", x, by.mean), by.scale)
    return graph("Clip", scaled, -NORMALISED_LIMIT, NORMALISED_LIMIT)


def _encoded(graph: _Graph, encoder: Encoder) -> str:
    from onnx import TensorProto

    x = graph("Cast", graph.take("pixels", np.uint8, *encoder.shape), to=TensorProto.FLOAT)
    x = graph("Transpose", _normalised(graph, x, encoder), perm=[0, 3, 1, 2])
    for layer in encoder.layers:
        x = graph("Relu", graph("Conv", x, *layer, strides=[STRIDE] * 2, pads=[PADDING] * 4))
    return graph("Flatten", graph("Transpose", x, perm=[0, 2, 3, 1]))


def _remembered(graph: _Graph, rows: str, memory: str, gates: Sequence[Layer]) -> str:
    given, kept = (
        [graph("Gemm", x, np.split(weight, 3)[k].T, np.split(bias, 3)[k]) for k in range(3)]
        for x, (weight, bias) in zip((rows, memory), gates, strict=True)
    )
    reset, update = (graph("Sigmoid", graph("Add", given[k], kept[k])) for k in (0, 1))
    new = graph("Tanh", graph("Add", given[2], graph("Mul", reset, kept[2])))
    return graph("Add", new, graph("Mul", update, graph("Sub", memory, new)))
