"""What a model function gives."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from ...graph.graph import get_default_graph
from ...graph.nesting import flatten
from ...graph.operation import Operation
from ...graph.tensor import TensorLike
from ...ops.basic.shapes import reshape
from ..saved_model.signature_constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from ..training.scaffold import Scaffold
from ..training.session_run_hook import SessionRunHook, checked_hooks
from .export import ExportOutput, PredictOutput

_HOOKS = ("training_chief_hooks", "training_hooks", "evaluation_hooks", "prediction_hooks")


class ModeKeys:
    """The values of a model function's `mode`."""

    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


_REQUIRED = {ModeKeys.TRAIN: ("train_op", "loss"), ModeKeys.EVAL: ("loss",), ModeKeys.PREDICT: ("predictions",)}


@dataclasses.dataclass(eq=False)
class EstimatorSpec:
    """A model in one mode. Training needs `loss` and `train_op`, evaluation `loss`, and prediction `predictions`.

    `eval_metric_ops` has a pair of a value and an update for each name, as `tf.metrics` gives.
    """

    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metric_ops: Any = None
    export_outputs: Any = None
    training_chief_hooks: Sequence[SessionRunHook] = ()
    training_hooks: Sequence[SessionRunHook] = ()
    scaffold: Any = None
    evaluation_hooks: Sequence[SessionRunHook] = ()
    prediction_hooks: Sequence[SessionRunHook] = ()

    def __post_init__(self) -> None:
        for name in _REQUIRED.get(self.mode, ()):
            if getattr(self, name) is None:
                raise ValueError(f"Missing {name}, which the mode '{self.mode}' needs.")
        self.predictions = {} if self.predictions is None else self.predictions
        self.eval_metric_ops = _checked_metrics(self.eval_metric_ops)
        _check_members("predictions", self.predictions)
        _check_members("train_op", [] if self.train_op is None else self.train_op)
        if self.loss is not None:
            _check_members("loss", self.loss)
            if not isinstance(self.loss, TensorLike) or self.loss.shape.num_elements() not in (1, None):
                raise ValueError(f"Loss must be scalar, given: {self.loss}")
            self.loss = self.loss if self.loss.shape.ndims == 0 else reshape(self.loss, [])
        if self.mode == ModeKeys.PREDICT:
            self.export_outputs = _with_default(self.export_outputs, self.predictions)
        for name in _HOOKS:
            setattr(self, name, tuple(checked_hooks(getattr(self, name))))
        self.scaffold = self.scaffold or Scaffold()
        if not isinstance(self.scaffold, Scaffold):
            raise TypeError(f"scaffold must be tf.train.Scaffold. Given: {self.scaffold}")

    def _replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


def _check_members(what: str, nested: Any) -> None:
    for item in flatten(nested):
        if not isinstance(item, TensorLike | Operation):
            raise TypeError(f"{what} must be Operation or Tensor, given: {item!r}")
        if item.graph is not get_default_graph():
            raise ValueError(f"{what} must be from the default graph; build '{item.name}' inside the model function")


def _checked_metrics(metrics: Any) -> dict[str, Any]:
    if not isinstance(metrics, Mapping | None):
        raise TypeError(f"eval_metric_ops must be a dict, given: {metrics}")
    for name, pair in (metrics or {}).items():
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise TypeError(
                f"Values of eval_metric_ops must be (metric_value, update_op) tuples, but '{name}' is {pair}"
            )
        _check_members(f"eval_metric_ops[{name}]", pair)
    return dict(metrics or {})


def _with_default(outputs: Any, predictions: Any) -> dict[str, ExportOutput]:
    """The only output is also the default one."""
    key = DEFAULT_SERVING_SIGNATURE_DEF_KEY
    if not outputs:
        return {key: PredictOutput(predictions)}
    if not (isinstance(outputs, Mapping) and all(isinstance(each, ExportOutput) for each in outputs.values())):
        raise TypeError(f"export_outputs must be a dict of ExportOutput objects, given: {outputs}")
    if len(outputs) > 1 and key not in outputs:
        raise ValueError(f"Multiple export_outputs were provided, but none of them is the default, '{key}'")
    return {key: next(iter(outputs.values())), **outputs}


def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The named parameters, without those that `functools.partial` has given values."""
    bound = getattr(function, "keywords", {})
    parameters = inspect.signature(function).parameters.values()
    return {x.name: x for x in parameters if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD) and x.name not in bound}


def call_with_known(function: Callable[..., Any], **available: Any) -> Any:
    """Call a model or input function with those of these arguments that it names."""
    return function(**{name: available[name] for name in parameters_of(function) if name in available})
