"""The parts of batch normalisation. The mean and the variance come from one pass over memory."""

from dataclasses import replace

from tensor_stream.backend import Kernel, Node, dtypes

from ..codegen.schedule import Schedule
from ..ir.terms import Extent, Map, Position, Reduction, Scalar, Term
from ..ir.views import Spread, view
from .casts import converted
from .elementwise import elementwise
from .reductions import chunk_for, reduce
from .term_builder import TermBuilder


def _formula(text: str, *operands: Term) -> Term:
    return Map(dtypes.at_least_float32(operands[0].dtype), text, operands)


def _column_moments(lowering: TermBuilder, node: Node) -> list[Term]:
    x, (rows, columns) = lowering.dense(node.inputs[0]), node.inputs[0].shape
    count = converted(Scalar(dtypes.int32, rows), dtypes.at_least_float32(x.dtype))
    moments = _from_squares if x.dtype in dtypes.HALVES else _centred
    return [converted(term, node.dtype) for term in moments(lowering.schedule, x, Extent(1, rows, columns), count)]


def _from_squares(schedule: Schedule, x: Term, extent: Extent, count: Term) -> list[Term]:
    """What cancels in float32 is less than a half type has lost already."""
    mean, square = (
        _formula("{x} / {y}", reduce(schedule, each, extent), count) for each in (x, _formula("{x} * {x}", x))
    )
    return [mean, _formula("{x} < {y} * {y} ? ({T})0 : {x} - {y} * {y}", square, mean)]


def _centred(schedule: Schedule, x: Term, extent: Extent, count: Term) -> list[Term]:
    """Each chunk of rows is centred on its own mean while it is in the cache. Then the chunks are pooled."""

    def squares(means: Term, over: Extent) -> Term:
        return Reduction(_formula("({x} - {y}) * ({x} - {y})", x, Spread(means, over)), over, "{x} + {y}", "0")

    chunk = chunk_for(schedule, x, extent)
    if chunk is None or chunk >= extent.count:
        mean = _formula("{x} / {y}", Reduction(x, extent, "{x} + {y}", "0"), count)
        return [mean, _formula("{x} / {y}", squares(mean, extent), count)]

    within = replace(extent, chunk=chunk)
    between, lengths = Extent(1, within.chunks, extent.inner), converted(_chunk_lengths(within), x.dtype)
    sums = Reduction(x, within, "{x} + {y}", "0")
    means = _formula("{x} / {y}", sums, lengths)
    own_squares = squares(means, within)
    mean = _formula("{x} / {y}", reduce(schedule, sums, between), count)
    all_squares = _formula("{0} + {1} * ({2} - {3}) * ({2} - {3})", own_squares, lengths, means, Spread(mean, between))
    return [mean, _formula("{x} / {y}", reduce(schedule, all_squares, between), count)]


def _chunk_lengths(extent: Extent) -> Term:
    """For each result of a reduction in chunks, how many elements it covers."""
    number = view(Position(dtypes.int32, extent.chunks), (extent.chunks, extent.inner), (1, 0), 0)
    count = Scalar(dtypes.int32, extent.count)
    return Map(dtypes.int32, f"min({{y}} - {{x}} * {extent.chunk}, ({{T}}){extent.chunk})", [number, count])


KERNELS = [
    elementwise("CentredProduct", "{x} * ({y} - {z})"),
    Kernel("opencl", "ColumnMoments", _column_moments, accepts=lambda node: node.inputs[0].shape[0] > 1),
]
