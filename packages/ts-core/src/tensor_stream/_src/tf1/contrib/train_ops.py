"""Whole training steps: a tensor that applies the gradients and then gives the loss."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from ..inner.control_flow_ops import with_dependencies

_Pairs = list[tuple[Any, Any]]

OPTIMIZER_CLS_NAMES: dict[str, Callable[..., Any]] = {
    "Adagrad": tf.train.AdagradOptimizer,
    "Adam": tf.train.AdamOptimizer,
    "Ftrl": tf.train.FtrlOptimizer,
    "Momentum": partial(tf.train.MomentumOptimizer, momentum=0.9),
    "RMSProp": tf.train.RMSPropOptimizer,
    "SGD": tf.train.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]

DEFAULT_STEP = 0  # as a `global_step`: the graph's own, whereas None means that no step is counted


def _changed(pairs: Iterable[tuple[Any, Any]], change: Callable[[Any, Any], Any]) -> _Pairs:
    """With `change(values, variable)` for the values of each gradient, dense or sparse."""

    def apply(grad: Any, variable: Any) -> Any:
        if isinstance(grad, tf.IndexedSlices):
            return tf.IndexedSlices(change(grad.values, variable), grad.indices, grad.dense_shape)
        return None if grad is None else change(grad, variable)

    return [(apply(grad, variable), variable) for grad, variable in pairs]


def clip_gradient_norms(gradients_to_variables: _Pairs, max_norm: Any) -> _Pairs:
    """Clip each gradient by its own norm."""
    return _changed(gradients_to_variables, lambda grad, _: tf.clip_by_norm(grad, max_norm))


def clip_gradient_norms_fn(max_norm: Any) -> Callable[[_Pairs], _Pairs]:
    """A `transform_grads_fn` that clips each gradient by its own norm."""
    return partial(clip_gradient_norms, max_norm=max_norm)


def multiply_gradients(grads_and_vars: _Pairs, gradient_multipliers: Mapping[Any, Any]) -> _Pairs:
    """Scale the gradients of some variables, which are given themselves or by name."""

    def scaled(grad: Tensor, variable: Any) -> Tensor:
        keys = (key for key in (variable, variable.op.name, variable.name) if key in gradient_multipliers)
        return next((grad * tf.cast(gradient_multipliers[key], grad.dtype) for key in keys), grad)

    if not isinstance(gradient_multipliers, Mapping) or not gradient_multipliers:
        raise ValueError(f"gradient_multipliers must be a dict that is not empty, but is {gradient_multipliers!r}")
    return _changed(grads_and_vars, scaled)


def _values(pairs: _Pairs) -> list[tuple[Any, Any]]:
    return [(getattr(grad, "values", grad), variable) for grad, variable in pairs if grad is not None]


def add_gradients_summaries(grads_and_vars: _Pairs) -> list[Any]:
    """A histogram and the norm of each gradient."""
    return [
        summary
        for grad, variable in _values(grads_and_vars)
        for summary in (
            tf.summary.histogram(f"{variable.op.name}_gradient", grad),
            tf.summary.scalar(f"{variable.op.name}_gradient_norm", tf.global_norm([grad])),
        )
    ]


def _after_updates(loss: Any, update_ops: Iterable[Any] | None) -> Tensor:
    return with_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS) if update_ops is None else update_ops, loss)


def create_train_op(
    total_loss: Any,
    optimizer: Any,
    global_step: Any = DEFAULT_STEP,
    update_ops: Iterable[Any] | None = None,
    variables_to_train: Any = None,
    transform_grads_fn: Callable[[_Pairs], _Pairs] | None = None,
    summarize_gradients: bool = False,
    gate_gradients: Any = None,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    check_numerics: bool = True,
) -> Tensor:
    """A step that also runs `update_ops`, by default the UPDATE_OPS collection, and counts the global step."""
    step = tf.train.get_or_create_global_step() if global_step is DEFAULT_STEP else global_step
    loss = _after_updates(total_loss, update_ops)
    pairs = optimizer.compute_gradients(loss, variables_to_train)
    pairs = transform_grads_fn(pairs) if transform_grads_fn else pairs
    if summarize_gradients:
        with tf.name_scope("summarize_grads"):
            add_gradients_summaries(pairs)
    update = optimizer.apply_gradients(pairs, global_step=step)
    with tf.name_scope("train_op"):
        train = with_dependencies(
            [update], tf.check_numerics(loss, "the loss is not finite") if check_numerics else loss
        )
    tf.add_to_collection(tf.GraphKeys.TRAIN_OP, train)
    return train


def optimize_loss(
    loss: Any,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: Any = None,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Callable[[Any, Any], Any] | None = None,
    update_ops: Iterable[Any] | None = None,
    variables: Any = None,
    name: str | None = None,
    summaries: Iterable[str] | None = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Tensor:
    """A step of `optimizer`: a name in OPTIMIZER_CLS_NAMES, an instance, or a class or function of the learning rate.

    `clip_gradients` is a global norm, or a function of the pairs of gradient and variable.
    """
    wanted = {"loss", "learning_rate", "global_gradient_norm"} if summaries is None else set(summaries)
    if unknown := wanted.difference(OPTIMIZER_SUMMARIES):
        raise ValueError(f"there are no summaries {sorted(unknown)}; choose among {OPTIMIZER_SUMMARIES}")
    step = tf.train.get_global_step() if global_step is None else global_step
    with tf.variable_scope(name, "OptimizeLoss", [loss, step]):
        loss, rate = _after_updates(loss, update_ops), _learning_rate(learning_rate, learning_rate_decay_fn, step)
        optimizer = _optimizer(optimizer, rate)
        pairs = optimizer.compute_gradients(loss, variables)
        if gradient_noise_scale is not None:
            pairs = _changed(pairs, lambda x, _: x + tf.truncated_normal(tf.shape(x), 0, gradient_noise_scale, x.dtype))
        pairs = multiply_gradients(pairs, gradient_multipliers) if gradient_multipliers else pairs
        _summarize_norm(pairs, "gradient_norm", wanted)
        if clip_gradients is not None:
            pairs = clip_gradients(pairs) if callable(clip_gradients) else _clipped_together(pairs, clip_gradients)
            _summarize_norm(pairs, "clipped_gradient_norm", wanted)
        for tag, value in (("loss", loss), ("learning_rate", rate)):
            if tag in wanted and value is not None:
                tf.summary.scalar(tag, value)
        for grad, variable in _values(pairs):
            if "gradients" in wanted:
                tf.summary.histogram(f"gradients/{variable.op.name}_0", grad)
            if "gradient_norm" in wanted:
                tf.summary.scalar(f"gradient_norm/{variable.op.name}_0", tf.global_norm([grad]))
        update = optimizer.apply_gradients(pairs, global_step=step if increment_global_step else None, name="train")
        return with_dependencies([update], loss)


def _learning_rate(given: Any, decay: Callable[[Any, Any], Any] | None, step: Any) -> Any:
    if isinstance(given, Real):
        if given < 0:
            raise ValueError(f"learning_rate must not be negative, but is {given}")
        given = tf.get_variable("learning_rate", [], initializer=tf.constant_initializer(given), trainable=False)
    if given is None or decay is None:
        return given
    if step is None:
        raise ValueError("learning_rate_decay_fn needs a global_step")
    return decay(given, step)


def _optimizer(given: Any, rate: Any) -> Any:
    if isinstance(given, str):
        if given not in OPTIMIZER_CLS_NAMES or rate is None:
            raise ValueError(f"give a learning_rate and one of {', '.join(OPTIMIZER_CLS_NAMES)}, not {given!r}")
        given = OPTIMIZER_CLS_NAMES[given]
    optimizer = given if not callable(given) else given() if rate is None else given(rate)
    if not isinstance(optimizer, tf.train.Optimizer):
        raise ValueError(f"expected an optimizer, its name, or a function that makes one, but got {given!r}")
    return optimizer


def _clipped_together(pairs: _Pairs, max_norm: Any) -> _Pairs:
    grads, variables = zip(*pairs)
    return list(zip(tf.clip_by_global_norm(grads, max_norm)[0], variables))


def _summarize_norm(pairs: _Pairs, tag: str, wanted: set[str]) -> None:
    if wanted & {"global_gradient_norm", "gradient_norm"}:
        tf.summary.scalar(f"global_norm/{tag}", tf.global_norm([grad for grad, _ in pairs]))
