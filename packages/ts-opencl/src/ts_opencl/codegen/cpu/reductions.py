"""Reductions on a CPU."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from tensor_stream.backend import nominal

from ...ir.sizes import ceil_div, is_large, is_open, power_of_two
from ...ir.terms import Extent, Map, Reduction, Term, walk
from ..function import Function, block, fill
from ..schedule import (
    Limits,
    accumulation,
    accumulator,
    chunk_bounds,
    combine,
    fold,
    needs_any,
    reductions_of,
    stores_of,
    sweeps_of,
    uniform_scope,
)
from ..scope import Place, Scope
from ..type_names import register_type
from .loops import BEYOND_CACHES, along_row, prefetches, stream_stores, widest_for, width_for

_MOST_ABREAST = 4
_LONG_ROW = 256
_ROOMY_CACHE = 1024  # in elements, so that one kernel serves open rows up to this length


def write(function: Function, extent: Extent, limits: Limits) -> None:
    uniform = uniform_scope(function, extent.kept_size)
    if extent.inner == 1:
        widest = widest_for(function.task, limits)
        widest = limits.floats if widest > limits.floats and nominal(extent.count) < _LONG_ROW else widest
        blocks, work = 1, _reduce_row(function, extent, uniform, width_for(extent.count, widest), limits)
    else:
        width = width_for(extent.inner, min(2 * limits.floats, 16))  # a whole cache line of each row, if it can
        vectors = _vectors_abreast(extent, width)
        blocks = ceil_div(extent.inner, width * vectors)
        begin = f"tile % {function.size(blocks)} * {width * vectors}"
        end = f"min({begin} + {width}, {function.size(extent.inner)})"
        work = along_row(extent.inner, width, begin, end, partial(_reduce_columns, function, extent, uniform, vectors))
    bounds = chunk_bounds(function, extent)
    function.tiles = extent.outer * extent.chunks * blocks
    function.body = fill("cpu_reduce", uniform=uniform or "", blocks=function.size(blocks), bounds=bounds, work=work)


def _reduce_row(function: Function, extent: Extent, uniform: Scope | None, width: int, limits: Limits) -> str:
    """The lanes lie along the reduced axis, and are combined at the end."""
    kept = Scope(function, extent.kept_size, Place("line"), uniform)
    sweep, stores = partial(along_row, extent.count, width, "begin", "end"), stores_of(function, extent.full_size)
    offsets = _cache_offsets(function, extent, limits)
    cached: dict[Term, int] = {}
    stream_stores(function, stores, extent.count, width)

    def full(scope_width: int, lanes: int) -> Scope:
        scope = Scope(function, extent.full_size, Place("outer", "column", extent.count), kept, scope_width, lanes)
        scope.names |= {term: _cached(scope, term, start) for term, start in cached.items()}
        return scope

    def accumulate(reduction: Reduction, total: str, to_cache: list[Term], scope_width: int, lanes: int) -> str:
        scope = full(scope_width, lanes)
        element = scope.value(reduction.operands[0])
        lines = [f"{_cached(scope, term, offsets[term])} = {scope.names[term]};" for term in to_cache]
        if to_cache and lanes == width and is_large(extent.full_size, BEYOND_CACHES):
            lines += prefetches(scope, function.size(extent.count))  # the next row, while memory would be idle
        if lanes == width:
            return "\n".join([str(scope), *lines, combine(reduction, f"{total}_lanes", element)])
        return "\n".join([str(scope), *lines, fold(reduction, total, element, scope_width, lanes)])

    for number, reduction in enumerate(reductions_of(function)):
        total = f"total{number}"
        to_cache = [
            x for x in _expensive_terms(function, extent, reduction.operands) if x in offsets and x not in cached
        ]
        loops = sweep(partial(accumulate, reduction, total, to_cache))
        kept.lines += [accumulator(reduction, total, 1), accumulator(reduction, f"{total}_lanes", width), loops]
        kept.lines.append(fold(reduction, total, f"{total}_lanes", width, width))
        kept.names[reduction] = total
        cached |= {term: offsets[term] for term in to_cache}
    if stores:
        kept.lines.append(sweep(lambda *vector: full(*vector).finished(stores)))
    return kept.finished(stores_of(function, extent.kept_size))


def _expensive_terms(function: Function, extent: Extent, results: Sequence[Term]) -> list[Term]:
    """The last expensive terms that a sweep computes on its way to `results`."""

    def is_computed(term: Term) -> bool:
        return isinstance(term, Map) and term in function.task.members and term.size == extent.full_size

    terms = walk(results, lambda term: term.operands if is_computed(term) and not term.is_expensive else ())
    return [term for term in terms if is_computed(term) and term.is_expensive]


def _cache_offsets(function: Function, extent: Extent, limits: Limits) -> dict[Term, int]:
    """An expensive term that several sweeps need is cached in local memory by the first. This says at which byte."""
    sweeps = [*(each.operands for each in reductions_of(function)), stores_of(function, extent.full_size)]
    uses = Counter(term for results in sweeps for term in _expensive_terms(function, extent, results))
    reused, length, starts = [term for term, count in uses.items() if count > 1], extent.chunk or extent.count, {}
    for term in reused:
        size = 8 * (_ROOMY_CACHE if is_open(length) and length <= _ROOMY_CACHE else max(power_of_two(length), 16))
        if function.local_bytes + size <= limits.local_bytes // 2:
            starts[term] = function.local_bytes
            function.local_bytes += int(size)
    return starts


def _cached(scope: Scope, term: Term, start: int) -> str:
    row = f"(local {register_type(term.dtype)} *)(scratch + {start // 64})"
    return f"(*(local {scope.type(term.dtype)} *)({row} + column - begin))"


def _vectors_abreast(extent: Extent, width: int) -> int:
    """Memory beyond the caches is fast only in long stretches, which is worth the longer code."""
    if (
        is_open(extent.inner)
        or extent.inner % width
        or not extent.chunk
        or not is_large(extent.full_size, BEYOND_CACHES)
    ):
        return 1
    return max(count for count in range(1, _MOST_ABREAST + 1) if extent.inner // width % count == 0)


def _reduce_columns(
    function: Function, extent: Extent, uniform: Scope | None, vectors: int, width: int, lanes: int
) -> str:
    """Each lane of so many neighbouring vectors is a reduction of its own."""
    columns = ["column", *(f"(column + {width * number})" for number in range(1, vectors))]
    kept = [Scope(function, extent.kept_size, Place("line", at, extent.inner), uniform, width, lanes) for at in columns]
    row = f"(outer * {function.size(extent.count)} + at)"

    def full(outer: Scope) -> Scope:
        return Scope(function, extent.full_size, Place(row, outer.column, extent.inner), outer, width, lanes)

    return reduce_down(extent, kept, full, partial(block, "for (int at = begin; at < end; at++)"))


def reduce_down(
    extent: Extent, kept: Sequence[Scope], full: Callable[[Scope], Scope], loop: Callable[[str], str]
) -> str:
    """The sweeps down some vectors of columns, each with its scope for the results, and all the stores."""
    function, lines = kept[0].function, kept[0].lines
    for scope in kept:
        scope.lines = lines  # the loops serve them all, so their statements must stay in one order
    sweeps, stores = sweeps_of(function), stores_of(function, extent.full_size)
    early = [] if needs_any(function, stores, sweeps[-1]) else stores
    for sweep in sweeps:
        steps = []
        for number, scope in enumerate(kept):
            totals, element = {reduction: f"{total}_{number}" for reduction, total in sweep.items()}, full(scope)
            storing = element.stores(early if sweep is sweeps[-1] else [])
            steps += [accumulation(element, totals), storing]
            lines += [accumulator(reduction, total, scope.width) for reduction, total in totals.items()]
            scope.names.update(totals.items())
        lines.append(loop("\n".join(steps)))
    if stores and not early:
        lines.append(loop("\n".join(full(scope).finished(stores) for scope in kept)))
    kept_stores = [scope.stores(stores_of(function, extent.kept_size)) for scope in kept]
    return "\n".join(lines + kept_stores)
