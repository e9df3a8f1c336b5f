"""A run's preprocessing and model as one ONNX graph, from raw columns to named classes."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from gradwire.detector.classifier import Classifier, load_layers
from gradwire.detector.saved import SavedModel
from gradwire_core.errors import InputError

OPSET = 18
ML_OPSET = helper.make_opsetid("ai.onnx.ml", 1)
ROWS = "rows"
# The graph's own values are named apart from the user's columns.
OURS = "gradwire/"
FEATURES, CLASSES, PROBABILITIES = (OURS + name for name in ("features", "class", "probabilities"))


def build(saved: SavedModel) -> bytes:
    model, encoder = _network(saved), saved.encoder
    inputs = dict.fromkeys(encoder["numbers"]["columns"], TensorProto.DOUBLE)
    inputs |= {text["column"]: TensorProto.STRING for text in encoder["categories"]}
    prediction, probabilities = (_unlike(inputs, name) for name in ("prediction", "probabilities"))

    before, after = _Nodes("encode"), _Nodes("answer")
    hot = [_one_hot(before, **text) for text in encoder["categories"]]
    before.add("Concat", *_numbers(before, encoder), *hot, axis=1, output=FEATURES)
    after.add("Gather", np.array(saved.classes, object), CLASSES, output=prediction)
    after.add("Identity", PROBABILITIES, output=probabilities)

    value = helper.make_tensor_value_info
    graph = helper.make_graph(
        [*before.nodes, *model.graph.node, *after.nodes],
        "detector",
        [value(name, kind, [ROWS]) for name, kind in inputs.items()],
        [
            value(prediction, TensorProto.STRING, [ROWS]),
            value(probabilities, TensorProto.FLOAT, [ROWS, len(saved.classes)]),
        ],
        [*before.constants, *model.graph.initializer, *after.constants],
    )
    whole = helper.make_model(
        graph,
        ir_version=model.ir_version,
        opset_imports=[*model.opset_import, ML_OPSET],
        functions=model.functions,
        producer_name="gradwire",
        producer_version=version("gradwire"),
    )
    described = {"classes": saved.classes, "label": encoder["label"], "model": saved.name}
    described["benign"] = None if encoder["benign"] is None else saved.classes[encoder["benign"]]
    helper.set_model_props(whole, {key: json.dumps(value) for key, value in described.items()})
    onnx.checker.check_model(whole)
    return bytes(whole.SerializeToString())


class _Nodes:
    """A stretch of the graph. An operand is the name of a value, or a constant."""

    def __init__(self, name: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._prefix = OURS + name

    def add(self, operator: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        output = output or f"{self._prefix}/{operator}_{len(self.nodes)}"
        names = [self._name(operand) for operand in operands]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _name(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        name = f"{self._prefix}/constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
        return name


def _numbers(graph: _Nodes, encoder: dict[str, Any]) -> list[str]:
    """The steps of `gradwire_core.data.encoder.encode`, with its rounding to float32."""
    fitted, add = encoder["numbers"], graph.add
    if not fitted["columns"]:
        return []
    largest = float(np.finfo(np.float32).max)
    columns = [add("Unsqueeze", name, np.array([1], np.int64)) for name in fitted["columns"]]
    x = add("Concat", *columns, axis=1)
    x = add("Where", add("Less", add("Abs", x), np.inf), x, fitted["fill"])
    x = add("Cast", add("Clip", x, -largest, largest), to=TensorProto.FLOAT)
    x = add("Cast", x, to=TensorProto.DOUBLE)
    if encoder["scaler"] == "log":
        x = add("Mul", add("Sign", x), add("Log", add("Add", add("Abs", x), 1.0)))
        x = add("Cast", add("Cast", x, to=TensorProto.FLOAT), to=TensorProto.DOUBLE)
    x = add("Mul", add("Sub", x, fitted["center"]), fitted["scale"])
    return [add("Cast", add("Clip", x, -encoder["clip"], encoder["clip"]), to=TensorProto.FLOAT)]


def _one_hot(graph: _Nodes, column: str, values: list[str]) -> str:
    return graph.add("OneHotEncoder", column, domain=ML_OPSET.domain, cats_strings=values, zeros=1)


def _network(saved: SavedModel) -> onnx.ModelProto:
    classifier = Classifier(load_layers(saved))
    try:
        with _without_exporter_chatter():
            program = torch.onnx.export(
                classifier,
                (torch.zeros(2, saved.encoder["features"]),),
                input_names=["features"],
                output_names=["class", "probabilities"],
                dynamic_shapes=({0: ROWS},),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"torch cannot export {saved.experiment.model.name}: {cause}") from error
    assert program
    model = onnx.compose.add_prefix(program.model_proto, OURS)
    for node in model.graph.node:
        del node.metadata_props[:]  # They hold stack traces, with this machine's paths.
    return model


@contextmanager
def _without_exporter_chatter() -> Iterator[None]:
    """It warns of its own deprecated calls, and of torchvision being absent."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            yield
    finally:
        log.setLevel(level)


def _unlike(taken: dict[str, Any], name: str) -> str:
    return _unlike(taken, f"{name}_") if name in taken else name
