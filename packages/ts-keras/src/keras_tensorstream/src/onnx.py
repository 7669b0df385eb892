"""`model.export(path, format="onnx")`, through ts-onnx."""

import importlib
from typing import Any

from keras.src import tree
from keras.src.utils import io_utils

from .conversion import convert_to_tensor, supported
from .tracing import ConstantTrace, tracing


def export_onnx(
    model: Any, filepath: Any, verbose: bool | None = None, input_signature: Any = None, opset_version: None = None
) -> None:
    from keras.src.export import export_utils  # which imports the models, as they import this

    try:
        ts_onnx = importlib.import_module("ts_onnx")
    except ModuleNotFoundError as error:
        raise ImportError("exporting to ONNX needs the package ts-onnx") from error
    if opset_version is not None:
        raise ValueError("ts-onnx writes one opset, so leave `opset_version` out; onnx.version_converter makes others")
    signature = export_utils.get_input_signature(model) if input_signature is None else input_signature
    specs, trace = list(map(export_utils.make_input_spec, tree.flatten(signature))), ConstantTrace()
    inputs = [trace.placeholder(supported(spec.dtype), spec.shape) for spec in specs]
    with tracing(trace):
        results = model(*tree.pack_sequence_as(signature, inputs), training=False)
        outputs = [trace.node(convert_to_tensor(y)) for y in tree.flatten(results)]
    model._clear_losses()
    ts_onnx.export(
        trace.session,
        {spec.name or f"input_{at}": x.node for at, (spec, x) in enumerate(zip(specs, inputs))},
        {f"output_{at}": y for at, y in enumerate(outputs)},
        filepath,
    )
    if verbose is None or verbose:
        io_utils.print_msg(f"Saved artifact at '{filepath}'.")
