"""Heads: what turns a premade estimator's logits into a loss, predictions, metrics and signatures."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from ..contrib.lookup import index_table_from_tensor
from ..feature_column.base import Features
from ..feature_column.numeric import numeric_column
from ..saved_model.signature_constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from .export import ClassificationOutput, PredictOutput, RegressionOutput
from .specs import EstimatorSpec, ModeKeys


class Head(ABC):
    def __init__(self, logits_dimension: int, weight_column: Any, loss_reduction: str) -> None:
        if loss_reduction == tf.losses.Reduction.NONE:
            raise ValueError("loss_reduction must give a scalar")
        self.logits_dimension, self._reduction = logits_dimension, loss_reduction
        self._weight_column = numeric_column(weight_column) if isinstance(weight_column, str) else weight_column

    def create_estimator_spec(
        self,
        features: Mapping[str, Any],
        mode: str,
        logits: Tensor,
        labels: Any = None,
        optimizer: Any = None,
        train_op_fn: Callable[[Tensor], Any] | None = None,
    ) -> EstimatorSpec:
        """The model in one mode. Training needs an optimizer, or a function from the loss to the training op."""
        with tf.name_scope("head"):
            predictions = self._predictions(logits)
            if mode == ModeKeys.PREDICT:
                outputs = self._export_outputs(predictions) | {"predict": PredictOutput(predictions)}
                return EstimatorSpec(mode, predictions, export_outputs=outputs)
            if labels is None:
                raise ValueError(f"the mode '{mode}' needs labels, but the input function gives none")
            labels = self._labels(tf.convert_to_tensor(labels), logits)
            weights = self._weight_column.matrix(Features(features)) if self._weight_column else 1.0
            losses = self._losses(labels, logits)
            loss = tf.losses.compute_weighted_loss(losses, weights, reduction=self._reduction)
            if mode == ModeKeys.EVAL:
                metrics = self._metrics(labels, predictions, weights)
                metrics["average_loss"] = tf.metrics.mean(losses, weights)
                return EstimatorSpec(mode, predictions, loss, eval_metric_ops=metrics)
        step = train_op_fn(loss) if train_op_fn else optimizer.minimize(loss, tf.train.get_global_step())
        return EstimatorSpec(mode, predictions, loss, tf.group(step, *tf.get_collection(tf.GraphKeys.UPDATE_OPS)))

    @abstractmethod
    def _predictions(self, logits: Tensor) -> dict[str, Any]: ...

    @abstractmethod
    def _export_outputs(self, predictions: Mapping[str, Any]) -> dict[str, Any]: ...

    @abstractmethod
    def _labels(self, labels: Tensor, logits: Tensor) -> Tensor:
        """As a matrix that `_losses` takes."""

    @abstractmethod
    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor: ...

    @abstractmethod
    def _metrics(self, labels: Tensor, predictions: Mapping[str, Any], weights: Any) -> dict[str, Any]: ...


def _as_matrix(labels: Tensor, logits: Tensor, width: int) -> Tensor:
    if not (labels.shape.is_compatible_with([None, width]) or (width == 1 and labels.shape.ndims == 1)):
        raise ValueError(f"the labels must be [batch, {width}], but have the shape {labels.shape}")
    return tf.reshape(labels, [tf.shape(logits)[0], width])


class RegressionHead(Head):
    """The squared error."""

    def _predictions(self, logits: Tensor) -> dict[str, Any]:
        return {"predictions": logits}

    def _export_outputs(self, predictions: Mapping[str, Any]) -> dict[str, Any]:
        keys = DEFAULT_SERVING_SIGNATURE_DEF_KEY, "regression"
        return dict.fromkeys(keys, RegressionOutput(predictions["predictions"]))

    def _labels(self, labels: Tensor, logits: Tensor) -> Tensor:
        return tf.cast(_as_matrix(labels, logits, self.logits_dimension), tf.float32)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return tf.squared_difference(labels, logits)

    def _metrics(self, labels: Tensor, predictions: Mapping[str, Any], weights: Any) -> dict[str, Any]:
        return {
            "label/mean": tf.metrics.mean(labels, weights),
            "prediction/mean": tf.metrics.mean(predictions["predictions"], weights),
        }


class MultiClassHead(Head):
    """The softmax cross-entropy. Labels are the classes' numbers, or words of `label_vocabulary`."""

    def __init__(
        self, n_classes: int, weight_column: Any, label_vocabulary: Sequence[str] | None, loss_reduction: str
    ) -> None:
        if n_classes < 2 or (label_vocabulary is not None and len(label_vocabulary) != n_classes):
            raise ValueError(f"n_classes must be at least 2, and the size of any label_vocabulary, but is {n_classes}")
        super().__init__(n_classes, weight_column, loss_reduction)
        self._count, self._vocabulary = n_classes, label_vocabulary

    def _predictions(self, logits: Tensor) -> dict[str, Any]:
        names = tf.constant(list(self._vocabulary or map(str, range(self._count))))
        ids, every_id = tf.argmax(logits, 1)[:, None], tf.tile([tf.range(self._count)], [tf.shape(logits)[0], 1])
        return {
            "logits": logits,
            "probabilities": tf.nn.softmax(logits),
            "class_ids": ids,
            "classes": tf.gather(names, ids),
            "all_class_ids": every_id,
            "all_classes": tf.gather(names, every_id),
        }

    def _export_outputs(self, predictions: Mapping[str, Any]) -> dict[str, Any]:
        keys = DEFAULT_SERVING_SIGNATURE_DEF_KEY, "classification"
        return dict.fromkeys(keys, ClassificationOutput(predictions["probabilities"], predictions["all_classes"]))

    def _labels(self, labels: Tensor, logits: Tensor) -> Tensor:
        if (labels.dtype is tf.string) != (self._vocabulary is not None):
            raise ValueError(f"labels are strings exactly if there is a label_vocabulary, but are {labels.dtype.name}")
        given = _as_matrix(labels, logits, 1)
        ids = index_table_from_tensor(self._vocabulary).lookup(given) if self._vocabulary else given
        ids = tf.cast(ids, tf.int64) if ids.dtype is tf.bool else ids
        is_valid = tf.reduce_all((ids >= 0) & (ids <= self._count - 1))
        with tf.control_dependencies([tf.Assert(is_valid, [f"a label is not one of {self._count} classes:", given])]):
            return tf.identity(ids)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels[:, 0], logits=logits)[:, None]

    def _metrics(self, labels: Tensor, predictions: Mapping[str, Any], weights: Any) -> dict[str, Any]:
        return {"accuracy": tf.metrics.accuracy(labels, predictions["class_ids"], weights)}


class BinaryClassHead(MultiClassHead):
    """The sigmoid cross-entropy of one logit, which is that of the second class."""

    def __init__(self, weight_column: Any, label_vocabulary: Sequence[str] | None, loss_reduction: str) -> None:
        super().__init__(2, weight_column, label_vocabulary, loss_reduction)
        self.logits_dimension = 1

    def _predictions(self, logits: Tensor) -> dict[str, Any]:
        of_both = super()._predictions(tf.concat([tf.zeros_like(logits), logits], 1))
        return of_both | {"logits": logits, "logistic": tf.sigmoid(logits)}

    def _export_outputs(self, predictions: Mapping[str, Any]) -> dict[str, Any]:
        return super()._export_outputs(predictions) | {"regression": RegressionOutput(predictions["logistic"])}

    def _labels(self, labels: Tensor, logits: Tensor) -> Tensor:
        return tf.cast(super()._labels(labels, logits), tf.float32)

    def _losses(self, labels: Tensor, logits: Tensor) -> Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)

    def _metrics(self, labels: Tensor, predictions: Mapping[str, Any], weights: Any) -> dict[str, Any]:
        classes, chances = predictions["class_ids"], predictions["logistic"]
        label_mean = tf.metrics.mean(labels, weights)
        return super()._metrics(labels, predictions, weights) | {
            "accuracy_baseline": tuple(tf.maximum(mean, 1 - mean) for mean in label_mean),
            "auc": tf.metrics.auc(labels, chances, weights),
            "auc_precision_recall": tf.metrics.auc(labels, chances, weights, curve="PR"),
            "label/mean": label_mean,
            "precision": tf.metrics.precision(labels, classes, weights),
            "prediction/mean": tf.metrics.mean(chances, weights),
            "recall": tf.metrics.recall(labels, classes, weights),
        }


def classifier_head(n_classes: int, weight_column: Any, label_vocabulary: Any, loss_reduction: str) -> Head:
    options = weight_column, label_vocabulary, loss_reduction
    return BinaryClassHead(*options) if n_classes == 2 else MultiClassHead(n_classes, *options)
