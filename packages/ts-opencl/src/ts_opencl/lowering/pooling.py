"""Max and average pooling, and their gradients."""

from tensor_stream.backend import Kernel, Node, Window, dtypes

from ..ir.stencils import Fold, Stencil
from ..ir.terms import Term
from .casts import as_result
from .elementwise import corrected_quotient
from .reductions import least
from .term_builder import TermBuilder

_ZERO = "{T} total = 0;"

# The number of the first tap that holds a NaN, or else the greatest element. Oclgrind miscomputes `?:` between vectors
# of 0 and 1, hence `select`.
_WINNER = Fold(
    "{T} best = 0; {I} winner = -1;",
    """const {I} stays = winner >= 0 && (best != best || {x} <= best);
    best = stays ? best : {x};
    winner = select(({I}){tap}, winner, stays);""",
    "winner",
)
_TO_WINNER = Fold(_ZERO, "total += {y} == {tap} ? {x} : ({T})0;")
_MEAN = Fold(_ZERO, "total += {x};", "total / ({S}){count}")
_CORRECTED_MEAN = _MEAN._replace(result=corrected_quotient("total", "({T}){count}"))
_SHARES = Fold(_ZERO, "total += {x} * (1 / ({S}){count});")


def _pooled(lowering: TermBuilder, node: Node, fold: Fold) -> Term:
    images = node.inputs[0]
    window = Window.pooling(images.shape, **node.attrs)
    return as_result(Stencil(dtypes.at_least_float32(node.dtype), fold, window, [lowering.dense(images)]), node)


def _max_pool(lowering: TermBuilder, node: Node) -> Term:
    start = f"{{T}} total = ({{S}}){least(node.dtype)};"
    return _pooled(lowering, node, Fold(start, "total = {x} > total || {x} != {x} ? {x} : total;"))


def _avg_pool(lowering: TermBuilder, node: Node) -> Term:
    return _pooled(lowering, node, _MEAN if lowering.schedule.limits.rounds_correctly else _CORRECTED_MEAN)


def _max_pool_grad(lowering: TermBuilder, node: Node) -> Term:
    """The winners are found along with the maxima, so the way back reads only arrays of the pooled size."""
    images, _, grad = node.inputs
    window = Window.pooling(images.shape, **node.attrs)
    index_type = dtypes.int64 if node.dtype is dtypes.float64 else dtypes.int32  # as wide as what it chooses between
    sources = [lowering.dense(grad), Stencil(index_type, _WINNER, window, [lowering.dense(images)])]
    return as_result(Stencil(dtypes.at_least_float32(node.dtype), _TO_WINNER, window, sources, backward=True), node)


def _avg_pool_grad(lowering: TermBuilder, node: Node) -> Term:
    window, grad = Window.pooling(node.outputs[0].shape, **node.attrs), lowering.dense(node.inputs[0])
    return as_result(Stencil(dtypes.at_least_float32(node.dtype), _SHARES, window, [grad], backward=True), node)


KERNELS = [
    Kernel("opencl", "MaxPool", _max_pool),
    Kernel("opencl", "MaxPoolGrad", _max_pool_grad),
    Kernel("opencl", "AvgPool", _avg_pool),
    Kernel("opencl", "AvgPoolGrad", _avg_pool_grad),
]
