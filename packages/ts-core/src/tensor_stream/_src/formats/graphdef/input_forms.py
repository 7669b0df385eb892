"""TensorFlow's nodes that parse Examples and match patterns, which serving graphs often start with."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...graph.dtypes import DType
from ...graph.operation import Operation
from ...graph.shapes import Dims
from ...graph.tensor import Tensor
from ...namespaces import upper_layer
from ...ops.basic.checks import ensure_shape
from ...ops.basic.sources import constant
from ...ops.io.regexes import regex_full_match, regex_replace
from .attributes import shape_proto
from .written_forms import Form


def _parser(name: str) -> Any:
    return upper_layer(f"_src.library.example_parsing.definitions:{name}")


def _parsed(
    serialized: Tensor,
    *defaults: Tensor,
    sparse_keys: Sequence[str] = (),
    dense_keys: Sequence[str] = (),
    sparse_types: Sequence[DType] = (),
    dense_shapes: Sequence[Dims] = (),
    ragged_value_types: Sequence[DType] = (),
    **_: Any,
) -> Operation:
    if ragged_value_types:
        raise ValueError("there are no ragged tensors")
    features: list[Any] = [(key, _parser("SPARSE"), dtype, (), False) for key, dtype in zip(sparse_keys, sparse_types)]
    for key, default, shape in zip(dense_keys, defaults, dense_shapes):
        is_padded = shape[:1] == (None,)
        features.append((key, _parser("PADDED" if is_padded else "FIXED"), default.dtype, shape[is_padded:], is_padded))
    unused = (constant([], dtype) for dtype in sparse_types)
    op: Operation = _parser("PARSE_FEATURES").build_operation(serialized, *unused, *defaults, features=tuple(features))
    return op


def _keys(*tensors: Tensor) -> list[str]:
    values = [tensor._static_value for tensor in tensors]
    if any(value is None for value in values):
        raise ValueError("the features' keys must be constants")
    return [key.decode() for value in values if value is not None for key in value.flat]


def _read_batch(serialized: Tensor, names: Tensor, *rest: Tensor, Nsparse: int, Ndense: int, **attrs: Any) -> Operation:
    keys = _keys(*rest[: Nsparse + Ndense])
    attrs |= {"sparse_keys": keys[:Nsparse], "dense_keys": keys[Nsparse:]}
    return _parsed(ensure_shape(serialized, [None]), *rest[len(keys) :], **attrs)


def _read_v2(
    serialized: Tensor, names: Tensor, sparse: Tensor, dense: Tensor, ragged: Tensor, *defaults: Tensor, **attrs: Any
) -> Operation:
    messages = ensure_shape(serialized, [None]) if serialized.shape.ndims is None else serialized
    return _parsed(messages, *defaults, sparse_keys=_keys(sparse), dense_keys=_keys(dense), **attrs)


FORMS: dict[str, Form] = {
    "ParseExample": _read_batch,
    "ParseExampleV2": _read_v2,
    "ParseSingleExample": lambda serialized, *rest, **attrs: _parsed(ensure_shape(serialized, []), *rest, **attrs),
    "StaticRegexFullMatch": regex_full_match,
    "StaticRegexReplace": regex_replace,
}


class ParserNode(NamedTuple):
    """TensorFlow's node for our parser. Its inputs are the messages, some string constants, and the defaults."""

    type: str
    constants: list[Any]
    defaults: list[Tensor]
    attrs: dict[str, Any]


def parser_node(op: Operation) -> ParserNode:
    pairs = list(zip(map(_parser("Wanted")._make, op.get_attr("features")), op.inputs[1:]))
    sparse = [wanted for wanted, _ in pairs if wanted.layout == _parser("SPARSE")]
    dense = [wanted for wanted, _ in pairs if wanted not in sparse]
    defaults = [default for wanted, default in pairs if wanted not in sparse]
    attrs: dict[str, Any] = {
        "sparse_types": [wanted.dtype for wanted in sparse],
        "Tdense": [wanted.dtype for wanted in dense],
        "dense_shapes": [shape_proto((None,) * (x.layout == _parser("PADDED")) + x.shape) for x in dense],
    }
    keys = [wanted.key for wanted in (*sparse, *dense)]
    if op.inputs[0].shape.ndims:
        return ParserNode("ParseExample", [[], *keys], defaults, attrs | {"Nsparse": len(sparse), "Ndense": len(dense)})
    attrs |= {"num_sparse": len(sparse), "sparse_keys": keys[: len(sparse)], "dense_keys": keys[len(sparse) :]}
    return ParserNode("ParseSingleExample", [], defaults, attrs)
