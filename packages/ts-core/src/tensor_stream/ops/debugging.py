"""Looking at values while a graph runs."""

import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..graph.dtypes import Array
from ..graph.nesting import flatten, map_nested
from ..graph.operation import Operation
from ..graph.scopes import name_scope
from ..graph.tensor import Tensor, TensorLike
from .callbacks import on_host
from .definition import OpDef
from .sources import convert_to_tensor
from .values import Value


def call_back(callback: Callable[..., object], op: Operation, inputs: Sequence[Value], result: Value) -> None:
    """Plan a breakpoint."""
    on_host(lambda *arrays: callback(op, [array[()] for array in arrays[1:]], arrays[0][()]), [result, *inputs])


def _shown(array: Array, edge: int) -> str:
    """An array with at most `edge` elements at each end of each axis; all of them if that is negative."""
    if not array.ndim:
        return _element(array[()])
    limit = sys.maxsize if edge < 0 else 0
    return np.array2string(array, sys.maxsize, threshold=limit, edgeitems=max(edge, 1), formatter={"all": _element})


def _element(item: Any) -> str:
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item)


class _Verbatim(str):
    """Text that a list or a dict shows without quotes."""

    __repr__ = str.__str__


PRINT_V2 = OpDef("PrintV2", lambda *inputs, write: [], pure=False)


def print_(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation:
    """An operation that prints tensors and Python values, to standard error by default.

    `summarize` is how many elements to show at each end of each axis, or -1 for all.
    """

    if output_stream is not None and not hasattr(output_stream, "write"):
        raise ValueError(f"output_stream must be an open file, such as sys.stdout, not {output_stream!r}")

    def write(*arrays: Array) -> None:
        shown = (_Verbatim(_shown(array, summarize)) for array in arrays)
        parts = map_nested(lambda leaf: next(shown) if isinstance(leaf, TensorLike) else leaf, inputs)
        print(*parts, sep=sep, end=end, file=output_stream or sys.stderr, flush=True)

    tensors = [convert_to_tensor(leaf) for leaf in flatten(inputs) if isinstance(leaf, TensorLike)]
    return PRINT_V2.build_operation(*tensors, write=write, name=name)


@PRINT_V2.rewrite
def _(*inputs: Value, write: Callable[..., None]) -> list[Value]:
    on_host(write, inputs)
    return []


PRINT = OpDef("Print", pure=False)
PRINT.gradient(lambda op, grad: grad)


def Print(
    input_: Any,
    data: Sequence[Any],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """The same value as `input_`. Its first `first_n` runs print `message` and `data` to standard error."""
    runs, count = itertools.count(), 3 if summarize is None else summarize

    def write(*arrays: Array) -> None:
        if first_n is None or first_n < 0 or next(runs) < first_n:
            heads = (array.ravel()[: None if count < 0 else count] for array in arrays)
            shown = (
                _shown(head, -1)[:-1] + "..." * (head.size < whole.size) + "]" for head, whole in zip(heads, arrays)
            )
            print(message or "", *shown, sep="", file=sys.stderr, flush=True)

    with name_scope(name, "Print", [input_, *data]) as scope:
        return PRINT.build(convert_to_tensor(input_), *map(convert_to_tensor, data), write=write, name=scope)


@PRINT.rewrite
def _(x: Value, *data: Value, write: Callable[..., None]) -> Value:
    on_host(write, data)
    return x
