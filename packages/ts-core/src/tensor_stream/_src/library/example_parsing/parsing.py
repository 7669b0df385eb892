"""Describing the features that a record has, and parsing them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.scopes import name_scope
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...ops.array.concatenation import concat
from ...ops.array.densifying import flat_positions
from ...ops.array.gathering import gather
from ...ops.array.sorting import argsort
from ...ops.basic.checks import ensure_shape
from ...ops.basic.filling import zeros
from ...ops.basic.shapes import reshape
from ...ops.basic.sources import constant, convert_to_tensor
from ...ops.linalg.sparse import SparseTensor
from .definitions import DECODE_JSON, FIXED, KINDS, PADDED, PARSE_FEATURE_LISTS, PARSE_FEATURES, SPARSE, Wanted


class FixedLenFeature(NamedTuple):
    """A feature of one shape. Unless it has a `default_value`, every example must have it."""

    shape: Any
    dtype: Any
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """A feature with any number of values, which is parsed to a SparseTensor."""

    dtype: Any


class FixedLenSequenceFeature(NamedTuple):
    """Any number of rows of one shape. A batch is padded with the scalar `default_value`, or with 0 or ""."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class SparseFeature(NamedTuple):
    """A SparseTensor of the dense shape `size`, from a feature of values and one of indices for each axis."""

    index_key: Any
    value_key: str
    dtype: Any
    size: Any
    already_sorted: bool = False


def _wanted(key: str, feature: Any) -> Wanted:
    if not isinstance(feature, FixedLenFeature | VarLenFeature | FixedLenSequenceFeature):
        raise ValueError(f"'{key}' needs a description such as a FixedLenFeature, not {feature!r}")
    if feature.dtype is None or (dtype := as_dtype(feature.dtype)) not in KINDS:
        raise ValueError(f"'{key}' cannot be {feature.dtype!r}: an Example holds only float32, int64 and string")
    if isinstance(feature, VarLenFeature):
        return Wanted(key, SPARSE, dtype)
    if not (shape := TensorShape(feature.shape)).is_fully_defined():
        raise ValueError(f"the shape of '{key}' must be known; for any length, use FixedLenSequenceFeature")
    sizes: Any = tuple(shape.as_list())
    if isinstance(feature, FixedLenFeature):
        return Wanted(key, FIXED, dtype, sizes)
    return Wanted(key, PADDED, dtype, sizes, bool(feature.allow_missing))


def _default(wanted: Wanted, feature: Any) -> Tensor:
    if wanted.layout == PADDED and not wanted.allow_missing:
        raise ValueError(f"outside a feature list, the FixedLenSequenceFeature '{wanted.key}' needs allow_missing=True")
    if (value := getattr(feature, "default_value", None)) is None:
        return zeros([], wanted.dtype) if wanted.layout == PADDED else constant([], wanted.dtype)
    default = convert_to_tensor(value, wanted.dtype)
    if default.shape.num_elements() == 0 and wanted.layout == FIXED:
        return default
    return reshape(default, constant(wanted.shape if wanted.layout == FIXED else (), dtypes.int32))


def _index_keys(feature: SparseFeature) -> list[str]:
    return [feature.index_key] if isinstance(feature.index_key, str) else list(feature.index_key)


def _parts(key: str, feature: Any) -> list[tuple[Wanted, Any]]:
    """The features of the message that make up one result."""
    if not isinstance(feature, SparseFeature):
        return [(_wanted(key, feature), feature)]
    types: list[DType] = [feature.dtype, *[dtypes.int64] * len(_index_keys(feature))]
    keys = feature.value_key, *_index_keys(feature)
    return [(_wanted(each, VarLenFeature(dtype)), None) for each, dtype in zip(keys, types)]


def _merged(feature: SparseFeature, values: SparseTensor, *axes: SparseTensor) -> SparseTensor:
    sizes = list(feature.size) if isinstance(feature.size, Iterable) else [feature.size]
    if len(sizes) != len(axes):
        raise ValueError(f"a SparseFeature needs a size for each of its index keys, but got {feature}")
    indices = concat([values.indices[:, :-1], *(axis.values[:, None] for axis in axes)], 1)
    dense_shape = concat([values.dense_shape[:-1], constant(sizes, dtypes.int64)], 0)
    if feature.already_sorted:
        return SparseTensor(indices, values.values, dense_shape)
    order = argsort(flat_positions(indices, dense_shape), stable=True)
    return SparseTensor(gather(indices, order), gather(values.values, order), dense_shape)


def _parse_features(serialized: Tensor, features: Mapping[str, Any]) -> dict[str, Any]:
    if not features:
        return {}
    parts = {key: _parts(key, feature) for key, feature in features.items()}
    flat = [part for each in parts.values() for part in each]
    defaults, described = [_default(*part) for part in flat], tuple(tuple(wanted) for wanted, _ in flat)
    outputs = PARSE_FEATURES.build_operation(serialized, *defaults, features=described).outputs
    count = sum(wanted.layout == SPARSE for wanted, _ in flat)
    sparse = map(SparseTensor, outputs[:count], outputs[count:], outputs[2 * count :])
    dense, results = iter(outputs[3 * count :]), {}
    for key, feature in features.items():
        found: list[Any] = [next(sparse if wanted.layout == SPARSE else dense) for wanted, _ in parts[key]]
        results[key] = _merged(feature, *found) if isinstance(feature, SparseFeature) else found[0]
    return results


def _parse_lists(serialized: Tensor, features: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Tensor]]:
    if not features:
        return {}, {}
    wanted = [_wanted(key, feature) for key, feature in features.items()]
    for each in wanted:
        if each.layout == FIXED or getattr(features[each.key], "default_value", None) is not None:
            kinds = "a VarLenFeature, or a FixedLenSequenceFeature with no default_value"
            raise ValueError(f"the feature list '{each.key}' needs {kinds}")
    outputs = iter(PARSE_FEATURE_LISTS.build_operation(serialized, features=tuple(map(tuple, wanted))).outputs)
    lists: dict[str, Any] = {}
    lengths = {}
    for key, layout, *_ in wanted:
        if layout == SPARSE:
            lists[key] = SparseTensor(next(outputs), next(outputs), next(outputs))
        else:
            lists[key], lengths[key] = next(outputs), next(outputs)
    return lists, lengths


def _messages(serialized: Any, is_single: bool, *features: Mapping[str, Any] | None) -> Tensor:
    if not any(features):
        raise ValueError("there must be some features to parse")
    tensor = convert_to_tensor(serialized, dtypes.string)
    if is_single and tensor.shape.ndims != 0:
        return reshape(tensor, constant([], dtypes.int32))
    return ensure_shape(tensor, [None]) if tensor.shape.ndims is None else tensor


def parse_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """A batch of each of the `features`, from a vector of serialized Examples."""
    with name_scope(name, "ParseExample", [serialized]):
        return _parse_features(_messages(serialized, False, features), features)


def parse_single_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """Each of the `features` of one serialized Example."""
    with name_scope(name, "ParseSingleExample", [serialized]):
        return _parse_features(_messages(serialized, True, features), features)


def parse_sequence_example(
    serialized: Any,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    example_names: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Tensor]]:
    """From a vector of serialized SequenceExamples: the context, the padded feature lists, and their lengths."""
    with name_scope(name, "ParseSequenceExample", [serialized]):
        messages = _messages(serialized, False, context_features, sequence_features)
        return _parse_features(messages, context_features or {}), *_parse_lists(messages, sequence_features or {})


def parse_single_sequence_example(
    serialized: Any,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The context and the feature lists of one serialized SequenceExample."""
    with name_scope(name, "ParseSingleSequenceExample", [serialized]):
        message = _messages(serialized, True, context_features, sequence_features)
        return _parse_features(message, context_features or {}), _parse_lists(message, sequence_features or {})[0]


def decode_json_example(json_examples: Any, name: str | None = None) -> Tensor:
    """A serialized Example for each one that is written in JSON."""
    return DECODE_JSON.build(convert_to_tensor(json_examples, dtypes.string), name=name)
