"""Einstein summation."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import Dims, describe
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.filling import IOTA
from ..basic.logic import EQUAL, SELECT
from ..basic.reductions import SUM
from ..basic.shape_rules import broadcast, common_dtype
from ..basic.shapes import BROADCAST_TO, RESHAPE, TRANSPOSE, shape
from ..basic.sources import as_operands
from .matmul import BATCH_MAT_MUL

# A label for each axis: its letter, or within an ellipsis its place from the right.
Labels = tuple[str | int, ...]

EINSUM = OpDef("Einsum", dtypes=dtypes.NUMBERS, file_form=FileForm("T*N"))
# An Einsum with a result of this shape, which may have labels that are repeated, that no operand has, or of size 1.
EINSUM_GRAD = OpDef(
    "EinsumGrad",
    lambda x, *_, shape, equation: Spec(x.dtype, shape),
    known={-1: "shape"},
    file_form=Unshared.PLACEHOLDER,
)

_TERM = r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*"


def einsum(equation: str, *inputs: Any, name: str | None = None, optimize: Any = "greedy") -> Tensor:
    """The sum of products that an equation such as "bij,bjk->bik" describes, in NumPy's notation."""
    equation = "".join(equation.split())
    if not re.fullmatch(f"{_TERM}(,{_TERM})*(->{_TERM})?", equation):
        raise ValueError(f"{equation!r} is not an equation of letters, such as 'ij,jk->ik'")
    if "->" not in equation:
        once = sorted(letter for letter, count in Counter(equation).items() if letter.isalpha() and count == 1)
        equation += "->" + "..." * ("..." in equation) + "".join(once)
    if len(_terms(equation)) != len(inputs) + 1:
        raise ValueError(f"the equation {equation!r} does not have {len(inputs)} operands")
    with name_scope(name, "einsum", inputs):
        return EINSUM.build(*as_operands(*inputs), equation=equation)


def _terms(equation: str) -> list[str]:
    """The subscripts of each operand, and then those of the result."""
    return re.split(",|->", equation)


def _labels(term: str, dims: Dims) -> Labels:
    before, ellipsis, after = term.partition("...")
    spare = len(dims) - len(before + after)
    if spare < 0 or (spare and not ellipsis):
        raise ValueError(f"the term {term!r} does not fit the shape {describe(dims)}")
    return (*before, *range(spare, 0, -1), *after)


@EINSUM.shape_rule
def _result(*operands: Spec, equation: str) -> Spec:
    *terms, result = _terms(equation)
    sizes: dict[str | int, int | None] = dict.fromkeys("".join(terms))
    batch: Dims | None = ()
    for term, x in zip(terms, operands):
        axes = list(zip(_labels(term, x.shape), x.shape)) if x.shape is not None else []
        is_open = x.shape is None and "..." in term
        batch = broadcast(batch, None if is_open else tuple(n for label, n in axes if isinstance(label, int)))
        for label, size in axes:
            if isinstance(label, str) and size is not None:
                if sizes[label] not in (None, size):
                    raise ValueError(f"the axis {label!r} has the sizes {sizes[label]} and {size}")
                sizes[label] = size
    before, ellipsis, after = result.partition("...")
    if len(set(before + after) & set(sizes)) < len(before + after) or (batch and not ellipsis):
        raise ValueError(f"the result of {equation!r} must name axes of the operands, once each, and keep an ellipsis")
    dims = None if batch is None else (*map(sizes.get, before), *batch, *map(sizes.get, after))
    return Spec(common_dtype(*operands), dims)


@EINSUM.gradient
@EINSUM_GRAD.gradient
def _einsum_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    """An operand's gradient is the einsum with that operand and the result swapped."""
    *terms, result = _terms(op.get_attr("equation"))
    operands, grads = op.inputs[: len(terms)], []
    for at, x in enumerate(operands):
        equation = ",".join([*terms[:at], result, *terms[at + 1 :]]) + f"->{terms[at]}"
        grads.append(EINSUM_GRAD.build(*operands[:at], grad, *operands[at + 1 :], shape(x), equation=equation))
    return grads


class _Factor(NamedTuple):
    value: Value
    labels: Labels

    def size_of(self, labels: Iterable[str | int]) -> tuple[int, ...]:
        return tuple(self.value.shape[self.labels.index(label)] if label in self.labels else 1 for label in labels)

    def arranged(self, labels: Labels) -> Value:
        """With its axes in this order, and one of size 1 for each label that it lacks."""
        perm = tuple(self.labels.index(label) for label in labels if label in self.labels)
        return RESHAPE(TRANSPOSE(self.value, perm=perm), shape=self.size_of(labels))

    def summed(self, wanted: Iterable[str | int]) -> "_Factor":
        """Summed over all but the first axis of each wanted label."""
        kept = sorted(self.labels.index(label) for label in set(wanted) & set(self.labels))
        gone = tuple(axis for axis in range(len(self.labels)) if axis not in kept)
        return _Factor(SUM(self.value, axes=gone, keep_dims=False), tuple(self.labels[axis] for axis in kept))


def _diagonal(x: Value, labels: Labels) -> Value:
    """`x` where the axes of each repeated label are at one position, and zero elsewhere."""

    def positions(axis: int) -> Value:
        return RESHAPE(IOTA(size=x.shape[axis], dtype=dtypes.int32), shape=(-1,) + (1,) * (len(labels) - axis - 1))

    for axis, label in enumerate(labels):
        if labels.index(label) < axis:
            x = SELECT(EQUAL(positions(labels.index(label)), positions(axis)), x, x.like(0))
    return x


def _product(a: _Factor, b: _Factor, wanted: Labels) -> _Factor:
    a, b = a.summed(wanted + b.labels), b.summed(wanted + a.labels)
    rows, columns = (tuple(label for label in x.labels if label not in y.labels) for x, y in ((a, b), (b, a)))
    batch = tuple(label for label in a.labels if label in b.labels and label in wanted)
    depth = tuple(label for label in a.labels if label in b.labels and label not in wanted)
    labels = batch + rows + columns
    if not depth:
        return _Factor(a.arranged(labels) * b.arranged(labels), labels)
    (left, flip_a), (right, flip_b) = _matrices(a, batch, rows, depth), _matrices(b, batch, depth, columns)
    product = BATCH_MAT_MUL(left, right, adj_x=flip_a, adj_y=flip_b)
    return _Factor(RESHAPE(product, shape=a.size_of(batch + rows) + b.size_of(columns)), labels)


def _matrices(x: _Factor, batch: Labels, rows: Labels, columns: Labels) -> tuple[Value, bool]:
    """A batch of matrices, and a transpose flag, which is set where that saves a copy."""
    flip = x.labels == batch + columns + rows
    rows, columns = (columns, rows) if flip else (rows, columns)
    dims = (*x.size_of(batch), math.prod(x.size_of(rows)), math.prod(x.size_of(columns)))
    return RESHAPE(x.arranged(batch + rows + columns), shape=dims), flip


@EINSUM_GRAD.rewrite
def _contracted(*operands: Value, shape: Any, equation: str) -> Value:
    shapes = [*(x.shape for x in operands), shape]
    labels = list(map(_labels, _terms(equation), shapes))
    # An axis of size 1 that broadcasts is like one that is not there.
    wide = {label for each in zip(labels, shapes) for label, size in zip(*each) if size != 1}
    axes = [[(label, n) for label, n in zip(*each) if n != 1 or label not in wide] for each in zip(labels, shapes)]
    *terms, (result, dims) = [(tuple(label for label, _ in each), tuple(n for _, n in each)) for each in axes]
    factors = [_Factor(_diagonal(RESHAPE(x, shape=sizes), term), term) for x, (term, sizes) in zip(operands, terms)]
    total = factors.pop(0)
    while factors:
        # The factor with the most axes in common comes next, which puts off outer products.
        shared = [len(set(factor.labels) & set(total.labels)) for factor in factors]
        following = factors.pop(shared.index(max(shared)))
        total = _product(total, following, result + tuple(label for factor in factors for label in factor.labels))
    firsts = tuple(label if result.index(label) == axis else "" for axis, label in enumerate(result))
    return RESHAPE(_diagonal(BROADCAST_TO(total.summed(result).arranged(firsts), shape=dims), result), shape=shape)


@EINSUM.decomposition
def _decompose_einsum(*operands: Value, equation: str) -> Value:
    return _contracted(*operands, shape=_result(*operands, equation=equation).shape, equation=equation)
