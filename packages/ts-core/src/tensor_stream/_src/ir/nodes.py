"""The form that a graph takes in a plan: nodes, and values whose ranks and sizes are all known."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

from ..graph import dtypes
from ..graph.dtypes import Array, DType
from ..graph.operation import Operation
from ..graph.operators import Operators
from ..graph.tensor import Spec
from .size_classes import OpenSize
from .sizes import Size


class Value(Spec, Operators["Value"]):
    """An array that a plan will compute or be given.

    `constant` holds it if it is the same in every run. `formula` holds it, as an array of sizes, if it follows from
    the sizes alone, as a shape does. Under mixed precision, `storage` is another float type in which a compiler may
    keep it within a segment.
    """

    __slots__ = ("constant", "formula", "node", "size", "storage")
    shape: tuple[int, ...]

    def __init__(self, dtype: DType, shape: tuple[int, ...], constant: Array | None = None) -> None:
        self.dtype, self.shape, self.constant = dtype, shape, constant
        self.size = math.prod(shape)
        self.node: Node | None = None
        self.formula: Array | None = None
        self.storage: DType | None = None

    @property
    def static_shape(self) -> tuple[int | None, ...]:
        """The shape, with None for each size that another run may change."""
        return tuple(None if isinstance(size, Size | OpenSize) else size for size in self.shape)

    def _operate(self, op_type: str, name: str, *operands: Any) -> Value:
        return planner().emit(op_type, tuple(map(self.like, operands)), {})[0]

    def like(self, value: Any) -> Value:
        """`value` itself, or a Python number as a scalar of this value's dtype."""
        return value if isinstance(value, Value) else planner().constant(value, self.dtype)


class Node:
    """One operation of a plan. `origin` is the operation of the graph that it is, or is a part of."""

    __slots__ = ("attrs", "inputs", "origin", "outputs", "type")

    def __init__(
        self,
        op_type: str,
        inputs: tuple[Value, ...],
        attrs: Mapping[str, Any],
        outputs: tuple[Value, ...],
        origin: Operation,
    ) -> None:
        self.type, self.inputs, self.attrs, self.outputs, self.origin = op_type, inputs, attrs, outputs, origin

    @property
    def dtype(self) -> DType:
        """The dtype that selects a kernel: that of the first input that is not a condition, or of the output."""
        for value in self.inputs:
            if value.dtype is not dtypes.bool_:
                return value.dtype
        return next((value.dtype for value in self.inputs + self.outputs), dtypes.bool_)

    def __repr__(self) -> str:
        return f"{self.type}({', '.join(map(repr, self.inputs))})"


class VariableSlot(Protocol):
    """A variable as a stateful op's rewrite sees it: `value` is its value at this point of the run."""

    dtype: DType
    shape: tuple[int, ...]
    value: Value

    def put(self, indices: Value, rows: Value) -> None:
        """Replace some rows, as the Put primitive does. If that is a run's only write, it costs only those rows."""

    def is_initialized(self) -> Value: ...


class Diagnostic(NamedTuple):
    """Values that are computed only if a check fails. `describe(*arrays)` gives the end of the error's message."""

    values: Sequence[Value]
    describe: Callable[..., str]


# A message that names an open size is a function, since formatting the size would tie the plan to its value.
Problem = str | Callable[[], str]


class Planner(Protocol):
    """What rewrites and decompositions can ask of the plan that is being made."""

    origin: Operation  # the operation being planned

    def emit(self, op_type: str, inputs: tuple[Value, ...], attrs: Mapping[str, Any]) -> tuple[Value, ...]:
        """Add an operation, and get its outputs."""

    def constant(self, value: Any, dtype: DType) -> Value:
        """A value that is known now. It may hold open sizes."""

    def known(self, value: Value) -> Array:
        """The contents of `value`. If only running can tell, the stage ends here and planning resumes afterwards."""

    def sizes(self, value: Value) -> tuple[int, ...]:
        """Like `known`, for integers that decide a shape. They come as open sizes, so other values share the plan."""

    def once(self, make: Callable[[], Sequence[Value]]) -> Sequence[Value]:
        """Effects that come before `known`. Planning resumes at the operation's start, and must not repeat them."""

    def require(self, condition: Value, problem: Problem, diagnostic: Diagnostic | None = None) -> None:
        """Refuse the run with InvalidArgumentError, changing no variable, unless the scalar `condition` holds."""

    def conditions(self) -> Sequence[Value]:
        """What has been required in this stage so far. The stage runs to its end even if one of them fails."""

    def at_end(self, plan: Callable[[], None]) -> None:
        """Call `plan()` once, after the run's last op and before its variables are stored. Not in a loop's body."""

    def draw(self, seeded: bool) -> Value:
        """A uint64 scalar that counts the runs of the current op: from zero if `seeded`, else from anywhere."""

    def session_state(self) -> Value:
        """A scalar for callbacks, which holds a dict that lasts as long as the session."""

    def pause(self) -> Value:
        """A scalar for a callback that may block. It holds a function that makes a call while other runs go on."""


current_planner: ContextVar[Planner] = ContextVar("current_planner")
planner = current_planner.get
