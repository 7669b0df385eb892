"""Looking at values while a graph runs."""

import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...graph.dtypes import Array
from ...graph.nesting import flatten, map_nested
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.sparse_tensor import Sparse
from ...graph.tensor import Tensor, TensorLike
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..basic.callbacks import on_host
from ..basic.sources import convert_to_tensor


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


# Its text is the strings of `template`, with an input between each two. `output_stream` is a name in `sys`, or a file.
PRINT_V2 = OpDef("PrintV2", lambda *inputs, **attrs: [], pure=False, file_form=Unshared.NAMESAKE)

_GAP = "\0tensor\0"


def _with_gaps(leaf: Any) -> Any:
    if isinstance(leaf, Sparse):
        return _Verbatim(f"'SparseTensor(indices={_GAP}, values={_GAP}, shape={_GAP})'")
    return _Verbatim(_GAP) if isinstance(leaf, TensorLike) else leaf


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
    stream = {None: "stderr", sys.stderr: "stderr", sys.stdout: "stdout"}.get(output_stream, output_stream)
    parts = map_nested(_with_gaps, inputs)
    template = tuple((sep.join(map(str, parts)) + end).split(_GAP))
    leaves = flatten([leaf.parts if isinstance(leaf, Sparse) else leaf for leaf in flatten(inputs)])
    tensors = [convert_to_tensor(leaf) for leaf in leaves if isinstance(leaf, TensorLike)]
    return PRINT_V2.build_operation(*tensors, template=template, summarize=summarize, output_stream=stream, name=name)


@PRINT_V2.rewrite
def _rewrite_print_v2(*inputs: Value, template: tuple[str, ...], summarize: int, output_stream: Any) -> list[Value]:
    def write(*arrays: Array) -> None:
        text = "".join(before + _shown(array, summarize) for before, array in zip(template, arrays)) + template[-1]
        file = {"stderr": sys.stderr, "stdout": sys.stdout}.get(output_stream, output_stream)
        print(text, end="", file=file, flush=True)

    on_host(write, inputs)
    return []


PRINT = OpDef("Print", pure=False, file_form=FileForm("T ...U", message="", first_n=-1, summarize=3))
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
    limits = {"first_n": -1 if first_n is None else first_n, "summarize": 3 if summarize is None else summarize}
    with name_scope(name, "Print", [input_, *data]) as scope:
        return PRINT.build(*map(convert_to_tensor, (input_, *data)), message=message or "", name=scope, **limits)


@PRINT.rewrite
def _rewrite_print(x: Value, *data: Value, message: str, first_n: int, summarize: int) -> Value:
    op = planner().origin

    def write(state: Array, *arrays: Array) -> None:
        if first_n < 0 or next(state.item().setdefault(op, itertools.count())) < first_n:
            heads = (array.ravel()[: None if summarize < 0 else summarize] for array in arrays)
            shown = (
                _shown(head, -1)[:-1] + "..." * (head.size < whole.size) + "]" for head, whole in zip(heads, arrays)
            )
            print(message, *shown, sep="", file=sys.stderr, flush=True)

    on_host(write, [planner().session_state(), *data])
    return x
