"""Sorting, and the sums over segments that rest on it. None uses an atomic, so their results never vary."""

import math
from collections.abc import Mapping

from tensor_stream.backend import Kernel, Node, dtypes, nominal

from ..codegen.schedule import Schedule
from ..codegen.type_names import register_type
from ..ir.sizes import ceil_div, is_large, is_open
from ..ir.terms import Map, Routine, Term
from ..ir.views import view
from .casts import converted, widened
from .term_builder import TermBuilder

_WORTH_BUCKETS = 128  # keys in a row
_WORTH_BLOCKS = 2**16  # entries
_FEW = 16  # results, for which merging can drop most keys early


def _sort_order(lowering: TermBuilder, node: Node) -> Term:
    (x,), k, descending, schedule = node.inputs, node.attrs["k"], node.attrs["descending"], lowering.schedule
    keys, rows, count = widened(lowering.dense(x)), math.prod(x.shape[:-1]), x.shape[-1]
    if not (schedule.has_serial_routines and is_large(count, _WORTH_BUCKETS) and (is_open(k) or k > _FEW)):
        return _merge_sort(keys, rows, count, k, descending, schedule.merge_ways)
    bits = _in_order_as_bits(keys, descending)
    both = Routine(
        "radix_sort",
        dtypes.int32,
        2 * x.size,
        rows,
        {"keys": bits},
        {"count": count},
        work=8 * x.size,
        is_generic=True,
        K=register_type(bits.dtype),
    )
    return view(both, (rows, k), (2 * count, 1), 0)


def _in_order_as_bits(keys: Term, descending: bool) -> Term:
    """Unsigned integers that sort as the keys do. Both zeros are equal, and NaN is greatest."""
    unsigned, signed = (dtypes.uint64, dtypes.int64) if keys.dtype.size == 8 else (dtypes.uint32, dtypes.int32)
    top = f"(({{T}})1 << {8 * unsigned.size - 1})"
    if keys.dtype.is_floating:
        flipped = f"as_{{T}}({{x}}) ^ ({{x}} < ({{X}})0 ? ~({{T}})0 : {top})"
        bits: Term = Map(unsigned, f"{{x}} != {{x}} ? ~({{T}})0 : {{x}} == ({{X}})0 ? {top} : {flipped}", [keys])
    elif keys.dtype.is_unsigned:
        bits = converted(keys, unsigned)
    else:
        bits = Map(unsigned, f"as_{{T}}({{x}}) ^ {top}", [converted(keys, signed)])
    return Map(unsigned, "~{x}", [bits]) if descending else bits


def _merge_sort(keys: Term, rows: int, count: int, k: int, descending: bool, ways: int) -> Term:
    """It keeps only the first k of each run."""
    order: Term | None = None
    span, kept = 1, 1
    while order is None or span < nominal(count):
        merged = span * ways if span * ways < nominal(k) and span * ways < nominal(count) else k
        sizes = {"count": count, "span": span, "kept": kept, "merged": merged}
        order = Routine(
            "merge",
            dtypes.int32,
            rows * ceil_div(count, span * ways) * merged,
            rows * ceil_div(count, span) * kept,
            {"keys": keys, "order": order or keys},
            sizes,
            is_generic=True,
            ways=str(ways),
            K=register_type(keys.dtype),
            is_first=str(int(order is None)),
            descending=str(int(descending)),
        )
        span, kept = span * ways, merged
    return order


def _grouped(schedule: Schedule, ids: Term, segments: int) -> tuple[Term, Term, int]:
    """Where each segment starts, the entries in the order of their ids, and where in its term that order starts."""
    sizes = {"entries": ids.size, "segments": segments}
    if schedule.has_serial_routines:
        size = segments + 2 + ids.size
        both = Routine("counting_sort", dtypes.int32, size, 1, {"ids": ids}, sizes, work=4 * size, is_generic=True)
        return both, both, segments + 2
    order = _merge_sort(ids, 1, ids.size, ids.size, False, schedule.merge_ways)
    arrays = {"ids": ids, "order": order}
    return Routine("segment_starts", dtypes.int32, segments + 1, segments + 1, arrays, sizes, is_generic=True), order, 0


def _sums(lowering: TermBuilder, node: Node, weighting: Mapping[str, Term]) -> Term:
    rows, ids = widened(lowering.dense(node.inputs[0])), node.inputs[1]
    result, schedule = node.outputs[0], lowering.schedule
    segments, inner = result.shape[0], math.prod(result.shape[1:])
    starts, order, order_start = _grouped(schedule, keys := lowering.dense(ids), segments)
    lanes = 1 if is_open(inner) else math.gcd(inner, schedule.lanes)
    arrays = {"rows": rows, "starts": starts, "order": order, "weights": rows, "sources": order, **weighting}
    sizes = {"inner": inner, "blocks": inner // lanes, "order_start": order_start, "entries": ids.size}

    def sums(count: int, sums_blocks: bool, block_sums: Term | None) -> Term:
        flags = {"is_weighted": bool(weighting), "sums_blocks": sums_blocks, "has_blocks": block_sums is not None}
        return Routine(
            "segment_sums",
            rows.dtype,
            count * inner,
            count * inner // lanes,
            arrays | {"ids": keys if sums_blocks else order, "block_sums": block_sums or rows},
            sizes,
            None,
            work=(ids.size + count) * inner,
            is_generic=True,
            lanes=lanes,
            **{name: str(int(flag)) for name, flag in flags.items()},
        )

    # One segment may have all the entries, which one item of a GPU would take too long over. The sums are the same.
    is_long = not schedule.has_serial_routines and is_large(ids.size, _WORTH_BLOCKS)
    return converted(
        sums(segments, False, sums(ceil_div(ids.size, 1024), True, None) if is_long else None), result.dtype
    )


def _weighted_sums(lowering: TermBuilder, node: Node) -> Term:
    sources, weights = map(lowering.dense, node.inputs[2:])
    return _sums(lowering, node, {"sources": sources, "weights": widened(weights)})


KERNELS = [
    Kernel("opencl", "SortOrder", _sort_order),
    Kernel("opencl", "SegmentSums", lambda lowering, node: _sums(lowering, node, {})),
    Kernel("opencl", "WeightedRowSums", _weighted_sums),
]
