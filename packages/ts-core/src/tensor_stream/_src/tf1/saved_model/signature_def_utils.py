"""Building signatures."""

from collections.abc import Mapping
from typing import Any

from ...formats.graphdef.messages import SignatureDef, TensorInfo
from ...graph import dtypes
from . import signature_constants as names
from .utils import build_tensor_info

__all__ = ["build_signature_def", "classification_signature_def", "predict_signature_def", "regression_signature_def"]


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
