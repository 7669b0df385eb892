"""The op types that parse Examples. Each takes one serialized message, or a vector of them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...formats.examples import DecodeError, Example, SequenceExample, json_format
from ...graph import dtypes
from ...graph.dtypes import Array, DType
from ...graph.shapes import Dims
from ...graph.tensor import Spec
from ...ir.file_form import FileForm, Unshared
from ...ir.op_def import like_input
from ...ops.io.host_ops import array_of, for_each, host_op, sparse_rows, sparse_specs

KINDS = {dtypes.string: "bytes_list", dtypes.float32: "float_list", dtypes.int64: "int64_list"}

# The layouts of a feature: of one shape; any number of rows of one shape, padded; or any number of values.
FIXED, PADDED, SPARSE = "fixed", "padded", "sparse"

_Item = TypeVar("_Item")


class Wanted(NamedTuple):
    key: str
    layout: str
    dtype: DType
    shape: tuple[int, ...] = ()
    allow_missing: bool = False


def _batch_shape(serialized: Spec) -> Dims:
    if serialized.shape is None or len(serialized.shape) > 1:
        raise ValueError(f"the serialized messages must be a scalar or a vector, not {serialized}")
    return serialized.shape


def _parsed(message: Any, serialized: Array) -> list[Any]:
    messages = []
    for data in serialized.flat:
        try:
            messages.append(message.FromString(data))
        except DecodeError:
            raise ValueError(f"{len(data)} bytes that start with {data[:20]!r} are no {message.__name__}") from None
    return messages


def _values(feature: Any, wanted: Wanted) -> Sequence[Any] | None:
    if feature is None or (kind := feature.WhichOneof("kind")) is None:
        return None
    if kind != KINDS[wanted.dtype]:
        raise ValueError(f"the feature '{wanted.key}' was asked for as {wanted.dtype.name}, but it has a {kind}")
    values: Sequence[Any] = getattr(feature, kind).value[:]
    return values


def _whole(values: Sequence[Any], wanted: Wanted, place: str) -> Sequence[Any]:
    if len(values) != math.prod(wanted.shape):
        problem = f"has {len(values)} values in {place}, which do not fit the shape {list(wanted.shape)}"
        raise ValueError(f"the feature '{wanted.key}' {problem}")
    return values


def _padded(rows: Sequence[Sequence[Any]], wanted: Wanted, filler: Any) -> Array:
    size, longest = math.prod(wanted.shape), max(map(len, rows), default=0)
    for number, row in enumerate(rows):
        if len(row) % size if size else row:
            problem = f"has {len(row)} values in example {number}, which are not rows of the shape {list(wanted.shape)}"
            raise ValueError(f"the feature '{wanted.key}' {problem}")
    flat = [item for row in rows for item in (*row, *[filler] * (longest - len(row)))]
    return array_of(flat, wanted.dtype, (len(rows), longest // max(size, 1), *wanted.shape))


def _unbatched(parts: list[Array], wanted: Wanted) -> list[Array]:
    if wanted.layout == SPARSE:
        return [parts[0][:, 1:], parts[1], parts[2][1:]]
    return [part[0, ...] for part in parts]


def _in_order(parts: Sequence[list[_Item]]) -> list[_Item]:
    """TensorFlow's: the indices of all the sparse features, their values and their shapes, and then the dense ones."""
    sparse, dense = ([each for each in parts if len(each) == count] for count in (3, 1))
    return [item for group in (*zip(*sparse), *dense) for item in group]


def _features_shape(serialized: Spec, *defaults: Spec, features: Sequence[Any]) -> list[Spec]:
    batch, specs = _batch_shape(serialized), []
    for _, layout, dtype, shape, _ in features:
        dense = Spec(dtype, (*batch, *[None] * (layout == PADDED), *shape))
        specs.append(sparse_specs(dtype, len(batch) + 1) if layout == SPARSE else [dense])
    return _in_order(specs)


@host_op("ParseFeatures", _features_shape, Unshared.NAMESAKE)
def PARSE_FEATURES(serialized: Array, *defaults: Array, features: Sequence[Any]) -> list[Array]:
    """A feature that has an empty default is required. A SequenceExample's context is laid out like an Example."""
    examples, results = [example.features.feature for example in _parsed(Example, serialized)], []
    for wanted, default in zip(map(Wanted._make, features), defaults):
        rows = [_values(example.get(wanted.key), wanted) for example in examples]
        if wanted.layout == SPARSE:
            parts = sparse_rows([row or () for row in rows], wanted.dtype)
        elif wanted.layout == PADDED:
            parts = [_padded([row or () for row in rows], wanted, default.item())]
        else:
            if None in rows and default.size < math.prod(wanted.shape):
                at = rows.index(None)
                problem = f"is required, but example {at} has only {sorted(examples[at])}"
                raise ValueError(f"the feature '{wanted.key}' {problem}")
            filled = (default.ravel().tolist() if row is None else row for row in rows)
            whole = [_whole(row, wanted, f"example {number}") for number, row in enumerate(filled)]
            parts = [array_of(whole, wanted.dtype, (len(rows), *wanted.shape))]
        results.append(parts if serialized.ndim else _unbatched(parts, wanted))
    return _in_order(results)


def _lists_shape(serialized: Spec, features: Sequence[Any]) -> list[Spec]:
    batch, specs = _batch_shape(serialized), []
    for _, layout, dtype, shape, _ in features:
        padded = [Spec(dtype, (*batch, None, *shape)), Spec(dtypes.int64, batch)]
        specs += sparse_specs(dtype, len(batch) + 2) if layout == SPARSE else padded
    return specs


def _steps(lists: Any, wanted: Wanted, number: int) -> list[Sequence[Any]]:
    if wanted.key in lists:
        return [_values(step, wanted) or () for step in lists[wanted.key].feature]
    if wanted.layout != SPARSE and not wanted.allow_missing:
        raise ValueError(f"the feature list '{wanted.key}' is required, but example {number} has only {sorted(lists)}")
    return []


@host_op("ParseFeatureLists", _lists_shape, Unshared.NAMESAKE)
def PARSE_FEATURE_LISTS(serialized: Array, features: Sequence[Any]) -> list[Array]:
    """A dense feature list is followed by its lengths."""
    examples, results = [example.feature_lists.feature_list for example in _parsed(SequenceExample, serialized)], []
    for wanted in map(Wanted._make, features):
        sequences = [_steps(lists, wanted, number) for number, lists in enumerate(examples)]
        if wanted.layout == SPARSE:
            steps, _, outer = sparse_rows([range(len(steps)) for steps in sequences], dtypes.int64)
            places, values, inner = sparse_rows([step for steps in sequences for step in steps], wanted.dtype)
            parts = [np.column_stack([steps[places[:, 0]], places[:, 1]]), values, np.append(outer, inner[1])]
        else:
            rows = [
                [item for at, step in enumerate(steps) for item in _whole(step, wanted, f"step {at}")]
                for steps in sequences
            ]
            filler = b"" if wanted.dtype is dtypes.string else 0
            parts = [_padded(rows, wanted, filler), np.array(list(map(len, sequences)), np.int64)]
        results += parts if serialized.ndim else _unbatched(parts, wanted)
    return results


@host_op("DecodeJSONExample", like_input, FileForm())
def DECODE_JSON(texts: Array) -> list[Array]:
    def binary(text: bytes) -> Any:
        try:
            return json_format.Parse(text, Example()).SerializeToString()
        except json_format.ParseError as error:
            raise ValueError(f"Error while parsing JSON: {error}") from None

    return [for_each(binary, texts)]
