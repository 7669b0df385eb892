"""What an op type is: a shape rule, and optionally a gradient, a rewrite and a decomposition."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ..graph import dtypes as tensor_types
from ..graph.dtypes import Array, DType
from ..graph.graph import graph_of
from ..graph.operation import Operation, users_line
from ..graph.tensor import Spec, Tensor
from .file_form import FileForm, Unshared
from .nodes import Value, planner

ShapeRule: TypeAlias = Callable[..., Spec | Sequence[Spec]]
GradientRule: TypeAlias = Callable[..., Any]
Expansion: TypeAlias = Callable[..., Value | Sequence[Value] | None]
StaticRule: TypeAlias = Callable[[Operation], Any]
Item = TypeVar("Item")
Rule = TypeVar("Rule", bound=Callable[..., Any])

DEFINITIONS: dict[str, "OpDef"] = {}


class OpDef:
    """An op type. `build` adds one to a graph; calling it adds one to a plan, as decompositions do.

    dtypes: what the first input may be.
    known: the inputs that decide the output's shape, as {position: name}. Rules and kernels get them as attributes:
        numbers or nested tuples. While the graph is being built, what is not yet known is None.
    variables: how many leading inputs are variables that the op may write. Its rewrite gets them as slots.
    passes_sparse: whether the gradient rule can be given IndexedSlices.
    pure: whether the outputs depend on the inputs alone. Only pure ops are folded, shared or dropped.
    file_form: how a graph file holds it, if its node differs from what follows from `dtypes` and `known`.
    """

    def __init__(
        self,
        op_type: str,
        infer: ShapeRule | None = None,
        *,
        dtypes: Set[DType] = tensor_types.ALL,
        known: Mapping[int, str] | None = None,
        variables: int = 0,
        passes_sparse: bool = False,
        pure: bool = True,
        file_form: FileForm | Unshared | None = None,
    ) -> None:
        if op_type in DEFINITIONS:
            raise ValueError(f"the op type {op_type} is already defined")
        DEFINITIONS[op_type] = self
        self.type, self.dtypes, self.known, self.variables = op_type, dtypes, known or {}, variables
        self.passes_sparse, self.pure = passes_sparse, pure and not variables
        self.file_form = file_form
        self._infer: ShapeRule = infer or like_input
        self._gradient: GradientRule | None = None
        self._rewrite: Expansion | None = None
        self._decomposition: Expansion | None = None
        self._static_value: StaticRule | None = None
        self._choice: Callable[[Operation, Array], Sequence[Tensor]] | None = None

    def shape_rule(self, rule: Rule) -> Rule:
        """`rule(*input_specs, **attrs)` gives the outputs' specs, for static and concrete shapes alike."""
        self._infer = rule
        return rule

    def gradient(self, rule: Rule) -> Rule:
        """`rule(op, *output_gradients)` gives the leading inputs' gradients; None where there is none."""
        self._gradient = rule
        return rule

    def rewrite(self, rule: Rule) -> Rule:
        """`rule(*values, **attrs)` runs before any evaluator is asked. It gives the outputs, or None to keep the op."""
        self._rewrite = rule
        return rule

    def decomposition(self, rule: Rule) -> Rule:
        """`rule(*values, **attrs)` computes the outputs from simpler ops, for evaluators that lack this one."""
        self._decomposition = rule
        return rule

    def static_value(self, rule: Rule) -> Rule:
        """`rule(op)` gives what is known of the first output while the graph is being built, or None."""
        self._static_value = rule
        return rule

    def choice(self, rule: Rule) -> Rule:
        """For a conditional: `rule(op, first_input's_value)` gives the tensors that are its outputs in this run."""
        self._choice = rule
        return rule

    def __call__(self, *inputs: Value, **attrs: Any) -> Value:
        return planner().emit(self.type, inputs, attrs)[0]

    def build(self, *inputs: Tensor, name: str | None = None, **attrs: Any) -> Tensor:
        return self.build_operation(*inputs, name=name, **attrs).outputs[0]

    def build_operation(self, *inputs: Tensor, name: str | None = None, **attrs: Any) -> Operation:
        graph = graph_of(inputs)
        data, deciding = self._split(inputs)
        try:
            if inputs and data and data[0].dtype not in self.dtypes:
                allowed = ", ".join(sorted(dtype.name for dtype in self.dtypes))
                raise TypeError(f"cannot take {data[0].dtype.name}, only {allowed}")
            known = {key: _static_attribute(tensor) for key, tensor in deciding.items()}
            specs = self._outputs([tensor._spec for tensor in data], attrs | known)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            shown = ", ".join(f"'{tensor.name}' {tensor._spec}" for tensor in inputs) or "none"
            raise kind(f"{self.type}: {error}\n  inputs: {shown}\n  built at {users_line()}") from None
        op = graph._add_operation(self.type, name or self.type, inputs, attrs, specs)
        if self._static_value:
            relied_on = [tensor._is_relied_on for tensor in inputs]
            for tensor in inputs:  # so that the rule's reading marks nothing; only a use of its answer does
                tensor._is_relied_on = True
            value = self._static_value(op)
            op.outputs[0]._known_value = None if value is None else np.asarray(value)
            for tensor, was in reversed(list(zip(inputs, relied_on))):
                tensor._is_relied_on = was
        if graph._eager:
            graph._eager.execute(op)
        return op

    def _split(self, inputs: Sequence[Item]) -> tuple[Sequence[Item], dict[str, Item]]:
        """The inputs that are data, and by name those that decide the shape."""
        if not self.known:
            return inputs, {}
        positions = [position % len(inputs) for position in self.known]
        data = [item for position, item in enumerate(inputs) if position not in positions]
        return data, {name: inputs[position] for position, name in self.known.items()}

    def _outputs(self, inputs: Sequence[Spec], attrs: Mapping[str, Any]) -> Sequence[Spec]:
        specs = self._infer(*inputs, **attrs)
        return (specs,) if isinstance(specs, Spec) else specs


def like_input(x: Spec, *_: Spec, **__: Any) -> Spec:
    """The shape rule of an op whose output is like its first input."""
    return Spec(x.dtype, x.shape)


def no_gradient(*_: Any) -> None:
    """The gradient rule of an op that gradients do not pass through."""


def as_attribute(array: Array) -> Any:
    """An array as a number or nested tuples."""
    return tuple(as_attribute(np.asarray(row)) for row in array) if array.ndim else array.item()


def _static_attribute(tensor: Tensor) -> Any:
    if tensor._static_value is not None:
        return as_attribute(tensor._static_value)
    return as_attribute(np.full(list(map(int, tensor.shape)), None)) if tensor.shape.is_fully_defined() else None
