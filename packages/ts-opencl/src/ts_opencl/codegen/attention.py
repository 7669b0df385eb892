"""What both schedules write alike for attention: where its matrices lie, and the steps around its softmax."""

from collections.abc import Sequence

from tensor_stream.backend import dtypes

from ..ir.attention import AttentionPass, Step
from ..ir.matrices import Matrices
from .function import Function
from .scope import Place, Scope


def _start(function: Function, stack: Matrices) -> str:
    """Of the tile's matrix."""
    text, sizes = stack.start("x", "batch")
    return text.format_map({name: function.size(size) for name, size in sizes.items()})


def row_of(function: Function, stack: Matrices, row: str) -> str:
    """A pointer to a row of the tile's matrix."""
    offset = f"{_start(function, stack)} + ({row}) * {function.size(stack.rows.stride)}"
    return f"({function.pointer(stack.source)} + ({offset}))"


def output_row(function: Function, attention: AttentionPass, name: str, row: str, width: int) -> str:
    """The same for an output."""
    output, rows = (
        attention.outputs[name],
        function.size(attention.keys if attention.role == "keys" else attention.queries),
    )
    heads = function.size(output.heads)
    return (
        f"({function.pointer(output)} + ((batch / {heads} * {rows} + ({row})) * {heads} + batch % {heads}) * {width})"
    )


def is_needed(function: Function, attention: AttentionPass, name: str) -> bool:
    return attention.outputs.get(name) in function.task.stores


def attention_fields(function: Function, attention: AttentionPass) -> dict[str, object]:
    """A statistic is named by its element for the query `i`."""
    fields: dict[str, object] = {name: function.size(getattr(attention, name)) for name in ("queries", "keys")}
    outputs = {name: term for name, term in attention.outputs.items() if name in ("greatest", "share")}
    for name in ("greatest", "share", "total"):
        term = attention.statistics.get(name) or outputs.get(name)
        is_used = term is not None and (name in attention.statistics or is_needed(function, attention, name))
        fields[name] = f"{function.pointer(term)}[batch * {fields['queries']} + i]" if term and is_used else "unused"
    return fields | {"is_forward": int(attention.role == "result"), "owns_keys": int(attention.role == "keys")}


class Scores(Scope):
    """The lanes of the query `i`, from the key `column` on."""

    def __init__(self, function: Function, uniform: Scope, width: int = 1, lanes: int | None = None) -> None:
        super().__init__(function, outer=uniform, width=width, lanes=lanes)
        self._operands: dict[object, str] = {}

    def through(self, steps: Sequence[Step], x: str) -> str:
        for formula, operands, support in steps:
            names = [x, *map(self._operand, operands)]
            x = self.let(
                self.type(dtypes.float32), self.applied(formula, support, names, dtypes.float32, dtypes.float32)
            )
        return x

    def _operand(self, stack: Matrices) -> str:
        if (key := id(stack)) not in self._operands:
            term = stack.source
            row = f"({_start(self.function, stack)} + i * {self.size(stack.rows.stride)})"
            place, vector = Place(row), (1, 1)
            if stack.columns.stride:
                place, vector = Place(row, "column", stack.columns.size), (self.width, self.lanes)
            scope = Scope(self.function, term.size, place, self.outer, *vector)
            scope.lines = self.lines
            value = self.outer.value(term) if self.outer and term.size == 1 else scope.value(term)
            self._operands[key] = self.let(c_type := self.type(term.dtype), f"({c_type})({value})")
        return self._operands[key]

    def gradient(self, attention: AttentionPass, product: str, grad: str) -> tuple[str, str]:
        """The weight, and the product's gradient. `greatest`, `share` and `total` are the query's."""
        steps, c_type = attention.steps, self.type(dtypes.float32)
        shifted = self.let(c_type, f"{self.through(steps.score, product)} - greatest")
        softmax = self.let(c_type, f"{self.through(steps.exponential, shifted)} * share")
        for_score = self.let(c_type, f"({self.through(steps.weight_grad, grad)} - total) * {softmax}")
        return self.through(steps.weight, softmax), self.through(steps.score_grad, for_score)
