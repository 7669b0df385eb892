"""ONNX's backend interface: `prepare`, `run_model`, `run_node`, `is_compatible` and `supports_device`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import BackendRep, namedtupledict

import tensor_stream as tf

from .importing.model import Source, load


class PreparedModel(BackendRep):
    """A model in a graph and a `session` of its own. `inputs` and `outputs` are its tensors by name."""

    def __init__(self, model: Source, device: str | None, evaluator: str | None) -> None:
        with tf.Graph().as_default() as graph, tf.device(device):
            loaded = load(model)
        self.inputs, self.outputs = loaded.inputs, loaded.outputs
        self.session = tf.Session(graph=graph, evaluator=evaluator, allow_soft_placement=True)
        self._result = namedtupledict("Outputs", list(self.outputs))
        self._source = loaded.source

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, by position or by name. `inputs` is a dict, a list in the model's order, or one array."""
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(arrays) != len(self.inputs):
                raise ValueError(f"{self._source} takes the inputs {list(self.inputs)}, but got {len(arrays)} arrays")
            inputs = dict(zip(self.inputs, arrays))
        if set(inputs) != set(self.inputs):
            raise ValueError(f"{self._source} takes the inputs {list(self.inputs)}, but got {list(inputs)}")
        results = self.session.run(list(self.outputs.values()), {x: inputs[name] for name, x in self.inputs.items()})
        return self._result(*map(np.asarray, results))


def supports_device(device: str) -> bool:
    """Whether there is such a device: "CPU", or "GPU" or "GPU:1" for OpenCL's, which ONNX also calls "CUDA"."""
    kind, _, index = device.upper().replace("CUDA", "GPU").partition(":")
    if kind != "GPU":
        return kind == "CPU"
    with tf.Session(graph=tf.Graph()) as session:
        count = sum(each.device_type == "GPU" for each in session.list_devices())
    return (index or "0") in map(str, range(count))


def prepare(model: Source, device: str = "CPU", evaluator: str | None = None, **kwargs: Any) -> PreparedModel:
    """Get a model ready to run, or refuse it with all that it cannot run.

    "CPU", which is ONNX's default, leaves the choice of device to the session, so that a GPU is used if there is one.
    """
    if not supports_device(device):
        raise ValueError(f"there is no device {device!r}; `tensor-stream devices` lists those that there are")
    kind, _, index = device.upper().partition(":")
    return PreparedModel(model, None if kind == "CPU" else f"/gpu:{index or 0}", evaluator)


def is_compatible(model: Source, device: str = "CPU", **kwargs: Any) -> bool:
    """Whether `prepare` would accept it."""
    try:
        with tf.Graph().as_default():
            load(model)
    except (tf.errors.UnimplementedError, tf.errors.DataLossError):
        return False
    return supports_device(device)


def run_model(model: Source, inputs: Any, device: str = "CPU", **kwargs: Any) -> tuple[Any, ...]:
    """Prepare a model, and run it once."""
    prepared = prepare(model, device, **kwargs)
    with prepared.session:
        return prepared.run(inputs)


def run_node(
    node: onnx.NodeProto, inputs: Sequence[Any], device: str = "CPU", outputs_info: Any = None, **kwargs: Any
) -> tuple[Any, ...]:
    """Run one node on an array for each of its inputs, in the newest opset or in `opset_version`."""
    arrays = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in arrays.items()
    ]
    graph = helper.make_graph([node], "node", declared, [onnx.ValueInfoProto(name=x) for x in node.output if x])
    opset = helper.make_opsetid("", kwargs.pop("opset_version", onnx.defs.onnx_opset_version()))
    return run_model(helper.make_model(graph, opset_imports=[opset]), arrays, device, **kwargs)
