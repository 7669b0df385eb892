"""The inputs and outputs of an exported model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from ...graph import dtypes
from ...graph.sparse_tensor import Sparse
from ...graph.tensor import TensorLike
from ...library.example_parsing.parsing import parse_example
from ...namespaces import on_first_use
from ...ops.basic.sources import placeholder
from ..saved_model import signature_def_utils

__getattr__ = on_first_use(__name__)

__all__ = [
    "ClassificationOutput",
    "ExportOutput",
    "PredictOutput",
    "RegressionOutput",
    "ServingInputReceiver",
    "TensorServingInputReceiver",
    "build_parsing_serving_input_receiver_fn",
    "build_raw_serving_input_receiver_fn",
]


def _by_name(tensors: Any, single: str, what: str) -> dict[str, Any]:
    if tensors is None:
        raise ValueError(f"{what} must be defined.")
    named = dict(tensors) if isinstance(tensors, Mapping) else {single: tensors}
    for name, tensor in named.items():
        if not (isinstance(name, str) and isinstance(tensor, TensorLike | Sparse)):
            raise ValueError(f"{what} must be a tensor, or a dict of tensors by name, but {name!r} is {tensor!r}")
    return named


class ServingInputReceiver:
    """The placeholders that a served model is fed, and the features made from them. Each is a tensor or a dict.

    A single tensor of features reaches the model function as `{"feature": tensor}`.
    """

    def __init__(
        self, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Mapping[str, Any] | None = None
    ) -> None:
        self.features: Any = _by_name(features, "feature", "features")
        self.receiver_tensors = _by_name(receiver_tensors, "input", "receiver_tensors")
        self.receiver_tensors_alternatives = {
            name: _by_name(tensors, "input", "receiver_tensors_alternatives")
            for name, tensors in (receiver_tensors_alternatives or {}).items()
        }


class TensorServingInputReceiver(ServingInputReceiver):
    """For a model function whose features are one tensor."""

    def __init__(
        self, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__({"feature": features}, receiver_tensors, receiver_tensors_alternatives)
        self.features = features


def build_raw_serving_input_receiver_fn(
    features: Mapping[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """A function that makes a placeholder like each of these tensors, but for the size of its batch."""

    def receiver_fn() -> ServingInputReceiver:
        fed = {
            key: placeholder(x.dtype, [default_batch_size, *x.shape.as_list()[1:]], x.op.name)
            for key, x in features.items()
        }
        return ServingInputReceiver(fed, fed)

    return receiver_fn


def build_parsing_serving_input_receiver_fn(
    feature_spec: Mapping[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """A function whose receiver takes serialized `Example` messages, under the name "examples"."""

    def receiver_fn() -> ServingInputReceiver:
        examples = placeholder(dtypes.string, [default_batch_size], "input_example_tensor")
        features = parse_example(examples, feature_spec)
        return ServingInputReceiver(features, {"examples": examples})

    return receiver_fn


class ExportOutput(ABC):
    """What one signature of an exported model gives."""

    @abstractmethod
    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        """The signature with these inputs. ValueError if they do not suit its method."""


class PredictOutput(ExportOutput):
    """Any tensors: a dict by name, or one, which is named "output"."""

    def __init__(self, outputs: Any) -> None:
        self.outputs = _by_name(outputs, "output", "Prediction outputs")

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        return signature_def_utils.predict_signature_def(receiver_tensors, self.outputs)


class RegressionOutput(ExportOutput):
    """A float for each serialized `Example`."""

    def __init__(self, value: Any) -> None:
        if not (isinstance(value, TensorLike) and value.dtype.is_floating):
            raise ValueError(f"Regression output value must be a float32 Tensor; got {value}")
        self.value = value

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        return signature_def_utils.regression_signature_def(_examples(receiver_tensors), self.value)


class ClassificationOutput(ExportOutput):
    """Float scores, the classes' names as strings, or both, for each serialized `Example`."""

    def __init__(self, scores: Any = None, classes: Any = None) -> None:
        if scores is not None and not (isinstance(scores, TensorLike) and scores.dtype.is_floating):
            raise ValueError(f"Classification scores must be a float32 Tensor; got {scores}")
        if classes is not None and not (isinstance(classes, TensorLike) and classes.dtype is dtypes.string):
            raise ValueError(f"Classification classes must be a string Tensor; got {classes}")
        if scores is None and classes is None:
            raise ValueError("At least one of scores and classes must be set.")
        self.scores, self.classes = scores, classes

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        return signature_def_utils.classification_signature_def(_examples(receiver_tensors), self.classes, self.scores)


def _examples(receiver_tensors: Mapping[str, Any]) -> Any:
    if len(receiver_tensors) != 1:
        raise ValueError(f"its input must be a single string Tensor; got {', '.join(receiver_tensors)}")
    return next(iter(receiver_tensors.values()))
