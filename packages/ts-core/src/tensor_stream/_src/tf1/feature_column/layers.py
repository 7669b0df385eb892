"""The layers that feature columns describe. They take the columns in the order of their names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from .base import CategoricalColumn, Column, DenseColumn, Features


def _by_name(feature_columns: Any) -> list[Column]:
    columns = [feature_columns] if isinstance(feature_columns, Column) else list(feature_columns)
    if not columns or not all(isinstance(column, Column) for column in columns):
        raise ValueError(f"feature_columns must be one or more feature columns, but is {feature_columns!r}")
    name, count = Counter(column.name for column in columns).most_common(1)[0]
    if count > 1:
        raise ValueError(f"Duplicate feature column name found: {name}")
    return sorted(columns, key=lambda column: column.name)


def input_layer(
    features: Mapping[str, Any],
    feature_columns: Any,
    weight_collections: Sequence[str] | None = None,
    trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None,
    cols_to_output_tensors: dict[Any, Tensor] | None = None,
) -> Tensor:
    """The values of dense columns side by side, as a float32 matrix. The two dicts are filled, if given."""
    given, outputs = Features(features, weight_collections, trainable), {}
    with tf.variable_scope(None, "input_layer"):
        for column in _by_name(feature_columns):
            if not isinstance(column, DenseColumn):
                raise ValueError(
                    f"wrap the categorical column {column.name} in an embedding_column or indicator_column"
                )
            count = len(given.variables)
            with tf.variable_scope(None, column.scope_name):
                outputs[column] = column.matrix(given)
            if cols_to_vars is not None:
                cols_to_vars[column] = given.variables[count:]
        if cols_to_output_tensors is not None:
            cols_to_output_tensors.update(outputs)
        return tf.concat(list(outputs.values()), 1)


def _weighted_sum(column: Any, features: Features, units: int, combiner: str) -> Any:
    if not isinstance(column, CategoricalColumn):
        matrix = features.variable("weights", [column.width, units], tf.zeros_initializer())
        return tf.matmul(column.matrix(features), matrix)
    table = features.variable("weights", [column.num_buckets, units], tf.zeros_initializer())
    return features.ids(column).combined(table, combiner)


def linear_model(
    features: Mapping[str, Any],
    feature_columns: Any,
    units: int = 1,
    sparse_combiner: str = "sum",
    weight_collections: Sequence[str] | None = None,
    trainable: bool = True,
    cols_to_vars: dict[Any, Any] | None = None,
) -> Tensor:
    """A bias plus a weighted sum of any columns, as [batch, units]. The weights start at zero."""
    given, sums, owned = Features(features, weight_collections, trainable), [], dict[Any, Any]()
    with tf.variable_scope(None, "linear_model"):
        for column in _by_name(feature_columns):
            count = len(given.variables)
            with tf.variable_scope(None, column.scope_name):
                sums.append(_weighted_sum(column, given, units, sparse_combiner))
            owned[column] = given.variables[count : count + 1]
        owned["bias"] = [given.variable("bias_weights", [units], tf.zeros_initializer())]
        if cols_to_vars is not None:
            cols_to_vars.update(owned)
        return tf.nn.bias_add(tf.add_n(sums), owned["bias"][0], name="weighted_sum")


def make_parse_example_spec(feature_columns: Iterable[Column]) -> dict[str, Any]:
    """The `features` with which `tf.parse_example` reads what some columns need."""
    spec: dict[str, Any] = {}
    for column in feature_columns:
        for key, feature in column.parse_example_spec.items():
            if spec.setdefault(key, feature) != feature:
                raise ValueError(f"the columns parse the feature {key} both as {spec[key]} and as {feature}")
    return spec
