"""A policy as an ONNX graph."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import write_whole
from lavender_taichi.core.folders import writing
from lavender_taichi.rl.actor import NORMALISED_LIMIT, Actor
from lavender_taichi.rl.extras import require

_OPSET = 13  # old enough for the runtimes on robots
_FORMAT_VERSION = 1


def write_onnx(actor: Actor, metadata: Mapping[str, Any], path: Path) -> None:
    if path.suffix.lower() != ".onnx":  # which also keeps it off the checkpoint
        raise ConfigError(f"the file's name must end in .onnx, got {str(path)!r}")
    require("exporting to ONNX", "onnx")
    from onnx import NodeProto, TensorProto, helper, numpy_helper

    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def then(operator: str, *operands: object) -> None:
        """Apply an operator to the result so far."""
        name = f"{operator.lower()}_{len(nodes)}"
        inputs = [nodes[-1].output[0] if nodes else "observation"]
        for place, operand in enumerate(operands):
            inputs.append(f"{name}_operand_{place}")
            constants.append(numpy_helper.from_array(np.asarray(operand, np.float32), inputs[-1]))
        nodes.append(helper.make_node(operator, inputs, [name], name))

    then("Sub", actor.mean)
    then("Mul", actor.scale)
    then("Clip", -NORMALISED_LIMIT, NORMALISED_LIMIT)
    for index, (weight, bias) in enumerate(actor.layers):
        if index:
            then(actor.activation.title())
        then("Gemm", weight.T, bias)
    if actor.clips:
        then("Clip", -1, 1)
    nodes[-1].output[0] = "action"

    observation, action = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", size])
        for name, size in (("observation", len(actor.mean)), ("action", len(bias)))
    )
    model = helper.make_model_gen_version(
        helper.make_graph(nodes, "policy", [observation], [action], constants),
        producer_name="lavender_taichi",
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    stated = {**metadata, "format_version": _FORMAT_VERSION}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in stated.items()})
    with writing(path):
        write_whole(path, model.SerializeToString())
