"""What a case is, and how its results are judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import tensor_stream as tf

from ..._src.ir.op_def import DEFINITIONS
from ...backend import Array, DType, Spec, dtypes


@dataclass(frozen=True)
class Tolerance:
    """How far a float may be off, in units of its dtype's epsilon. Integers must be exact."""

    of_each: float = 0  # relative to the element
    of_largest: float = 0  # relative to the largest finite element, for sums whose terms cancel
    at_least: float = 0  # relative to the largest too, but not in those units
    # The most that the first two are in a half type. A device is expected to work in float32, so that only the
    # roundings of an op's result count.
    in_halves: float = 2

    def allowed(self, expected: Array) -> Any:
        each, largest = (
            min(n, self.in_halves) if expected.itemsize == 2 else n for n in (self.of_each, self.of_largest)
        )
        sizes, epsilon = np.nan_to_num(np.abs(widened(expected)), posinf=0), float(dtypes.finfo(expected.dtype).eps)
        return each * epsilon * sizes + max(largest * epsilon, self.at_least) * sizes.max(initial=0)


EXACT = Tolerance()
FUNCTION = Tolerance(of_each=16)  # the most that OpenCL allows any of its functions
SUM = Tolerance(of_largest=64)


@dataclass(frozen=True, eq=False)
class Case:
    """`build(*tensors)` must give what `formula(*arrays)` does: one result, or a list of them.

    The formula gets float inputs as float64, and its float results are rounded to `result`, or else to `dtype`.
    """

    op: str
    dtype: DType
    build: Callable[..., Any]
    formula: Callable[..., Any]
    inputs: Sequence[Array]
    tolerance: Tolerance = EXACT
    detail: str = ""
    result: DType | None = None
    large: bool = False

    @property
    def name(self) -> str:
        return f"{self.op}-{self.dtype.name}" + "-large" * self.large

    @cached_property
    def expected(self) -> list[Array]:
        floats = (self.result or self.dtype).numpy
        with np.errstate(all="ignore"):
            results = map(np.asarray, listed(self.formula(*map(widened, self.inputs))))
            return [y.astype(floats) if is_float(y) else y for y in results]

    def problem(self, results: Sequence[Any]) -> str | None:
        """What is wrong with an evaluator's results, if anything is."""
        for position, (got, expected) in enumerate(zip(map(np.asarray, results), self.expected, strict=True)):
            if difference := _difference(got, expected, self):
                return f"{self}: output {position} {difference}"
        return None

    def __str__(self) -> str:
        return f"{self.op}({', '.join(filter(None, [*map(_described, self.inputs), self.detail]))})"


def listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, list | tuple) else [results]


def is_float(array: Array) -> bool:
    return dtypes.kind_of(array.dtype) == "f"


def widened(array: Array) -> Array:
    return array.astype(float) if is_float(array) else array


def direct(
    op_type: str,
    formula: Callable[..., Any],
    *inputs: Array,
    tolerance: Tolerance = EXACT,
    large: bool = False,
    **attrs: Any,
) -> Case:
    """A case for one node, with the inputs and attributes that its kernel and its formula get.

    The node is put in the graph directly, as many op types appear in plans alone and have no public function.
    """

    def build(*tensors: tf.Tensor) -> Sequence[tf.Tensor]:
        operands, others = list(tensors), dict(attrs)
        for position, name in DEFINITIONS[op_type].known.items():
            operands.insert(position % (len(operands) + 1), tf.constant(others.pop(name), tf.int32))
        specs = [Spec(tf.as_dtype(y.dtype), y.shape) for y in case.expected]
        return tf.get_default_graph()._add_operation(op_type, op_type, operands, others, specs).outputs

    data = inputs[1:] if op_type == "SelectV2" else inputs
    dtype = tf.as_dtype(data[0].dtype if data else attrs["dtype"])
    detail = ", ".join(f"{name}={value}" for name, value in attrs.items())
    case = Case(
        op_type, dtype, build, lambda *x: formula(*x, **attrs), inputs, tolerance, detail, attrs.get("DstT"), large
    )
    return case


def _described(array: Array) -> str:
    return f"{array.dtype.name}{list(array.shape)}"


def _difference(got: Array, expected: Array, case: Case) -> str | None:
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"is {_described(got)} instead of {_described(expected)}"
    found, wanted = widened(got), widened(expected)
    right = found == wanted
    if is_float(got):
        with np.errstate(all="ignore"):
            right |= np.abs(found - wanted) <= case.tolerance.allowed(expected)
        right |= np.isnan(found) & np.isnan(wanted)
        tiny = float(dtypes.finfo(got.dtype).tiny)  # a device may flush what is smaller to zero
        right |= (np.abs(found) <= tiny) & (np.abs(wanted) < tiny)
    if right.all():
        return None
    wrong = [tuple(at) for at in np.argwhere(~right).tolist()]
    lines = [f"is wrong in {len(wrong)} of {got.size} elements"]
    is_aligned = all(_broadcasts(x.shape, got.shape) for x in case.inputs)
    for at in wrong[:5]:
        there = ", ".join(str(np.broadcast_to(x, got.shape)[at]) for x in case.inputs if is_aligned)
        lines += [
            f"  at {list(at)}: {got[at]!s} instead of {expected[at]!s}" + f" (inputs there: {there})" * bool(there)
        ]
    shown = (np.array2string(x, threshold=60, max_line_width=120, prefix=" " * 11) for x in case.inputs)
    return "\n".join([*lines, *(f"  input {position}: {text}" for position, text in enumerate(shown))])


def _broadcasts(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    return len(shape) <= len(whole) and all(size in (1, other) for size, other in zip(shape[::-1], whole[::-1]))
