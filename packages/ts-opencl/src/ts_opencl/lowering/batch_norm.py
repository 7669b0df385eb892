"""The parts of batch normalisation. The mean and the variance come from one pass over memory."""

from dataclasses import replace

from tensor_stream.backend import Kernel, Node, dtypes

from ..ir.terms import Extent, Map, Position, Reduction, Scalar, Term
from ..ir.views import Spread, view
from .elementwise import converted, elementwise
from .reductions import reduce
from .term_builder import TermBuilder


def _column_moments(lowering: TermBuilder, node: Node) -> list[Term]:
    """Each chunk of rows is centred on its own mean while it is in the cache. Then the chunks are pooled."""
    x, (rows, columns), schedule = lowering.dense(node.inputs[0]), node.inputs[0].shape, lowering.schedule
    extent, count = Extent(1, rows, columns), converted(Scalar(dtypes.int32, rows), x.dtype)

    def formula(text: str, *operands: Term) -> Term:
        return Map(x.dtype, text, operands)

    def squares(means: Term, over: Extent) -> Term:
        return Reduction(formula("({x} - {y}) * ({x} - {y})", x, Spread(means, over)), over, "{x} + {y}", "0")

    chunk = schedule.reduction_chunk(extent)
    if chunk is None or chunk >= rows:
        mean = formula("{x} / {y}", Reduction(x, extent, "{x} + {y}", "0"), count)
        return [mean, formula("{x} / {y}", squares(mean, extent), count)]

    within = replace(extent, chunk=chunk)
    between, lengths = Extent(1, within.chunks, columns), converted(_chunk_lengths(within), x.dtype)
    sums = Reduction(x, within, "{x} + {y}", "0")
    means = formula("{x} / {y}", sums, lengths)
    own_squares = squares(means, within)
    mean = formula("{x} / {y}", reduce(schedule, sums, between), count)
    all_squares = formula("{0} + {1} * ({2} - {3}) * ({2} - {3})", own_squares, lengths, means, Spread(mean, between))
    return [mean, formula("{x} / {y}", reduce(schedule, all_squares, between), count)]


def _chunk_lengths(extent: Extent) -> Term:
    """For each result of a reduction in chunks, how many elements it covers."""
    number = view(Position(dtypes.int32, extent.chunks), (extent.chunks, extent.inner), (1, 0), 0)
    count = Scalar(dtypes.int32, extent.count)
    return Map(dtypes.int32, f"min({{y}} - {{x}} * {extent.chunk}, ({{T}}){extent.chunk})", [number, count])


KERNELS = [
    elementwise("CentredProduct", "{x} * ({y} - {z})"),
    Kernel("opencl", "ColumnMoments", _column_moments, accepts=lambda node: node.inputs[0].shape[0] > 1),
]
