"""The premade estimators: a linear model of feature columns, a network of them, or the sum of both."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from ...library.train.optimizer import Optimizer
from ..feature_column import input_layer, linear_model
from .estimator import Estimator
from .heads import Head, RegressionHead, classifier_head
from .run_config import RunConfig
from .specs import EstimatorSpec, ModeKeys

_SUM = "weighted_sum"
_OPTIMIZERS = "Adagrad", "Adam", "Ftrl", "RMSProp", "SGD"


class _Part(ABC):
    """A part of a model, with its own variable scope and optimizer. A named optimizer takes `rate`."""

    scope: str

    def __init__(self, columns: Iterable[Any] | None, optimizer: Any, rate: float) -> None:
        if not (optimizer in _OPTIMIZERS or isinstance(optimizer, Optimizer) or callable(optimizer)):
            raise ValueError(
                f"expected an optimizer, a function that gives one, or one of {_OPTIMIZERS}: {optimizer!r}"
            )
        self.columns, self._optimizer, self._rate = list(columns or ()), optimizer, rate

    @abstractmethod
    def logits(self, features: Mapping[str, Any], units: int, is_training: bool) -> Tensor: ...

    def new_optimizer(self) -> Any:
        if isinstance(self._optimizer, str):
            return getattr(tf.train, f"{self._optimizer.replace('SGD', 'GradientDescent')}Optimizer")(self._rate)
        return self._optimizer() if callable(self._optimizer) else copy.deepcopy(self._optimizer)


class _Linear(_Part):
    scope = "linear"

    def __init__(self, columns: Iterable[Any] | None, optimizer: Any, most_rate: float, combiner: str) -> None:
        columns = list(columns or ())
        super().__init__(columns, optimizer, min(most_rate, max(len(columns), 1) ** -0.5))
        self._combiner = combiner

    def logits(self, features: Mapping[str, Any], units: int, is_training: bool) -> Tensor:
        return linear_model(features, self.columns, units, self._combiner)


class _Network(_Part):
    scope = "dnn"

    def __init__(
        self,
        columns: Iterable[Any] | None,
        optimizer: Any,
        rate: float,
        hidden_units: Iterable[int] | None,
        activation: Any,
        dropout: float | None,
        batch_norm: bool,
    ) -> None:
        super().__init__(columns, optimizer, rate)
        if self.columns and hidden_units is None:
            raise ValueError("dnn_feature_columns need dnn_hidden_units")
        self._widths = [] if hidden_units is None else list(hidden_units)
        self._activation, self._dropout, self._batch_norm = activation, dropout, batch_norm

    def logits(self, features: Mapping[str, Any], units: int, is_training: bool) -> Tensor:
        with tf.variable_scope("input_from_feature_columns"):
            x = input_layer(features, self.columns)
        for index, width in enumerate(self._widths):
            name = f"hiddenlayer_{index}"
            x = tf.layers.dense(x, width, self._activation, name=name)
            if self._dropout:
                x = tf.layers.dropout(x, self._dropout, training=is_training)
            if self._batch_norm:
                x = tf.layers.batch_normalization(
                    x, momentum=0.999, training=is_training, name=f"{name}/batchnorm_{index}"
                )
        logits: Tensor = tf.layers.dense(x, units, name="logits")
        return logits


def _model_fn(head: Head, partitioner: Any, *given: _Part) -> Callable[..., EstimatorSpec]:
    if not (parts := [part for part in given if part.columns]):
        raise ValueError("a premade estimator needs at least one feature column")

    def train_op(loss: Tensor) -> Any:
        optimizers = [part.new_optimizer() for part in parts]
        gradients = [
            optimizer.compute_gradients(loss, tf.trainable_variables(f"{part.scope}/"))
            for part, optimizer in zip(parts, optimizers)
        ]
        steps = []
        for part, optimizer, pairs in zip(parts, optimizers, gradients):
            with tf.variable_scope(part.scope if len(parts) == 1 else tf.get_variable_scope()):
                steps.append(optimizer.apply_gradients(pairs))
        with tf.control_dependencies(steps):
            return tf.assign_add(tf.train.get_global_step(), 1).op

    def model_fn(features: Any, labels: Any, mode: str) -> EstimatorSpec:
        if not isinstance(features, Mapping):
            raise ValueError(f"features must be a dict of tensors, not {type(features).__name__}")
        logits = []
        for part in parts:
            # TensorFlow partitions every variable, if only into one part, and its checkpoints name slots accordingly.
            with tf.variable_scope(part.scope, partitioner=partitioner or tf.fixed_size_partitioner(1)):
                logits.append(part.logits(features, head.logits_dimension, mode == ModeKeys.TRAIN))
        return head.create_estimator_spec(features, mode, tf.add_n(logits), labels, train_op_fn=train_op)

    return model_fn


class LinearClassifier(Estimator):
    """A linear model of feature columns, with a cross-entropy as its loss."""

    def __init__(
        self,
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Any = None,
        optimizer: Any = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        linear = _Linear(feature_columns, optimizer, 0.2, sparse_combiner)
        model_fn = _model_fn(head, partitioner, linear)
        super().__init__(model_fn, model_dir, config, None, warm_start_from)


class LinearRegressor(Estimator):
    """A linear model of feature columns, with a squared error as its loss."""

    def __init__(
        self,
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        optimizer: Any = "Ftrl",
        config: RunConfig | None = None,
        partitioner: Any = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        sparse_combiner: str = "sum",
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        linear = _Linear(feature_columns, optimizer, 0.2, sparse_combiner)
        model_fn = _model_fn(head, partitioner, linear)
        super().__init__(model_fn, model_dir, config, None, warm_start_from)


class DNNClassifier(Estimator):
    """Dense layers on dense feature columns, with a cross-entropy as its loss."""

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Any = None,
        optimizer: Any = "Adagrad",
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Any = None,
        config: RunConfig | None = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        network = _Network(feature_columns, optimizer, 0.05, hidden_units, activation_fn, dropout, batch_norm)
        model_fn = _model_fn(head, input_layer_partitioner, network)
        super().__init__(model_fn, model_dir, config, None, warm_start_from)


class DNNRegressor(Estimator):
    """Dense layers on dense feature columns, with a squared error as its loss."""

    def __init__(
        self,
        hidden_units: Iterable[int],
        feature_columns: Iterable[Any],
        model_dir: Any = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        optimizer: Any = "Adagrad",
        activation_fn: Any = tf.nn.relu,
        dropout: float | None = None,
        input_layer_partitioner: Any = None,
        config: RunConfig | None = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        network = _Network(feature_columns, optimizer, 0.05, hidden_units, activation_fn, dropout, batch_norm)
        model_fn = _model_fn(head, input_layer_partitioner, network)
        super().__init__(model_fn, model_dir, config, None, warm_start_from)


class DNNLinearCombinedClassifier(Estimator):
    """The sum of a linear model and a network ("wide and deep"), with a cross-entropy as its loss."""

    def __init__(
        self,
        model_dir: Any = None,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Any = tf.nn.relu,
        dnn_dropout: float | None = None,
        n_classes: int = 2,
        weight_column: Any = None,
        label_vocabulary: Any = None,
        input_layer_partitioner: Any = None,
        config: RunConfig | None = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = classifier_head(n_classes, weight_column, label_vocabulary, loss_reduction)
        layers = dnn_hidden_units, dnn_activation_fn, dnn_dropout, batch_norm
        network = _Network(dnn_feature_columns, dnn_optimizer, 0.001, *layers)
        linear = _Linear(linear_feature_columns, linear_optimizer, 0.005, linear_sparse_combiner)
        model_fn = _model_fn(head, input_layer_partitioner, network, linear)
        super().__init__(model_fn, model_dir, config, None, warm_start_from)


class DNNLinearCombinedRegressor(Estimator):
    """The sum of a linear model and a network ("wide and deep"), with a squared error as its loss."""

    def __init__(
        self,
        model_dir: Any = None,
        linear_feature_columns: Iterable[Any] | None = None,
        linear_optimizer: Any = "Ftrl",
        dnn_feature_columns: Iterable[Any] | None = None,
        dnn_optimizer: Any = "Adagrad",
        dnn_hidden_units: Iterable[int] | None = None,
        dnn_activation_fn: Any = tf.nn.relu,
        dnn_dropout: float | None = None,
        label_dimension: int = 1,
        weight_column: Any = None,
        input_layer_partitioner: Any = None,
        config: RunConfig | None = None,
        warm_start_from: Any = None,
        loss_reduction: str = _SUM,
        batch_norm: bool = False,
        linear_sparse_combiner: str = "sum",
    ) -> None:
        head = RegressionHead(label_dimension, weight_column, loss_reduction)
        layers = dnn_hidden_units, dnn_activation_fn, dnn_dropout, batch_norm
        network = _Network(dnn_feature_columns, dnn_optimizer, 0.001, *layers)
        linear = _Linear(linear_feature_columns, linear_optimizer, 0.005, linear_sparse_combiner)
        model_fn = _model_fn(head, input_layer_partitioner, network, linear)
        super().__init__(model_fn, model_dir, config, None, warm_start_from)
