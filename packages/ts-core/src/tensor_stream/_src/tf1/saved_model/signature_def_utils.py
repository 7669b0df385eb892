"""Building signatures."""

from collections.abc import Mapping
from typing import Any

from ...formats.graphdef.messages import SignatureDef, TensorInfo
from ...graph import dtypes
from . import signature_constants as names
from .utils import build_tensor_info

__all__ = [
    "build_signature_def",
    "classification_signature_def",
    "is_valid_signature",
    "predict_signature_def",
    "regression_signature_def",
]


def build_signature_def(
    inputs: Mapping[str, TensorInfo] | None = None,
    outputs: Mapping[str, TensorInfo] | None = None,
    method_name: str | None = None,
) -> SignatureDef:
    """A signature from the results of `build_tensor_info`, by name."""
    return SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> SignatureDef:
    """A signature for any tensors, by name."""
    return _signature(inputs, outputs, names.PREDICT_METHOD_NAME)


def regression_signature_def(examples: Any, predictions: Any) -> SignatureDef:
    """A signature from serialized `Example` messages to floats."""
    return _signature(_of_examples(examples), {names.REGRESS_OUTPUTS: predictions}, names.REGRESS_METHOD_NAME)


def classification_signature_def(examples: Any, classes: Any, scores: Any) -> SignatureDef:
    """A signature from serialized `Example` messages to the names of classes, their scores, or both."""
    outputs = {names.CLASSIFY_OUTPUT_CLASSES: classes, names.CLASSIFY_OUTPUT_SCORES: scores}
    return _signature(_of_examples(examples), outputs, names.CLASSIFY_METHOD_NAME)


def is_valid_signature(signature_def: SignatureDef | None) -> bool:
    """Whether a signature has the inputs and outputs that TensorFlow Serving needs for its method."""
    if signature_def is None or not (signature_def.inputs and signature_def.outputs):
        return False
    if signature_def.method_name == names.PREDICT_METHOD_NAME:
        return True
    inputs, outputs = (
        {(key, x.dtype) for key, x in side.items()} for side in (signature_def.inputs, signature_def.outputs)
    )
    text, number = dtypes.string.as_datatype_enum, dtypes.float32.as_datatype_enum
    allowed = {
        names.REGRESS_METHOD_NAME: {(names.REGRESS_OUTPUTS, number)},
        names.CLASSIFY_METHOD_NAME: {(names.CLASSIFY_OUTPUT_CLASSES, text), (names.CLASSIFY_OUTPUT_SCORES, number)},
    }
    return inputs == {(names.CLASSIFY_INPUTS, text)} and outputs <= allowed.get(signature_def.method_name, set())


def _of_examples(examples: Any) -> dict[str, Any]:
    if getattr(examples, "dtype", None) is not dtypes.string:
        raise ValueError(f"its input must be a single string Tensor; got {examples}")
    return {names.CLASSIFY_INPUTS: examples}


def _signature(inputs: Mapping[str, Any], outputs: Mapping[str, Any], method_name: str) -> SignatureDef:
    ins, outs = (
        {k: build_tensor_info(x) for k, x in (side or {}).items() if x is not None} for side in (inputs, outputs)
    )
    if not (ins and outs):
        raise ValueError(f"a signature's {'outputs' if ins else 'inputs'} cannot be None or empty")
    return build_signature_def(ins, outs, method_name)
