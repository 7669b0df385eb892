"""Reductions on a GPU. A team of work-items shares each result."""

from collections.abc import Callable
from functools import partial

from tensor_stream.backend import nominal

from ...ir.sizes import ceil_div, is_open, lanes_within, power_of_two
from ...ir.terms import Extent
from ..function import Function, block, fill
from ..schedule import (
    Limits,
    accumulation,
    accumulator,
    chunk_bounds,
    combine,
    fold,
    needs_any,
    stores_of,
    sweeps_of,
    uniform_scope,
)
from ..scope import Place, Scope
from ..type_names import register_size, register_type
from .vectors import lanes_for


def _is_worth_vectors(extent: Extent, limits: Limits) -> bool:
    return nominal(extent.full_size) >= 2048 * limits.cores


def _team(extent: Extent, lanes: int, limits: Limits) -> int:
    count, group = power_of_two(extent.chunk or extent.count), limits.group_size
    if extent.inner == 1:
        if lanes > 1:
            return int(min(max(count // (4 * lanes), min(count // lanes, 8)), group))
        return int(min(count, 32) if count <= 256 else min(count // 8, group))
    if lanes > 1:
        return int(min(max(count // 4, 1), group // min(power_of_two(extent.inner) // lanes, 8)))
    if nominal(extent.outer * extent.chunks * extent.inner) >= 32 * limits.cores:
        return int(min(max(count // 4, 1), group // min(power_of_two(extent.inner), 32)))
    return int(min(max(count // 4, 1), group // min(power_of_two(extent.inner), 8 if count <= 512 else 2)))


def chunk(extent: Extent, limits: Limits) -> int | None:
    lanes = lanes_within(min(limits.floats, 8), extent.inner) if _is_worth_vectors(extent, limits) else 1
    team = _team(extent, lanes, limits)
    steps = nominal(extent.count) // team
    groups = ceil_div(nominal(extent.outer * extent.inner) * team, limits.group_size * lanes)
    if steps <= 32 or (steps <= 2048 and groups >= 4 * limits.cores):
        return None
    return int(team * min(max(power_of_two(steps * groups // (8 * limits.cores) + 1), 16), 1024, steps // 2))


def write(function: Function, extent: Extent, limits: Limits) -> None:
    is_along_rows, uniform, lanes = extent.inner == 1, uniform_scope(function, extent.kept_size), 1
    if _is_worth_vectors(extent, limits):
        lanes = lanes_for(function.task, extent.full_size, extent.count if is_along_rows else extent.inner, limits)
    if is_along_rows:
        lanes, place = lanes_within(lanes, extent.chunk or 0), Place("outer", "at", extent.count)
    else:
        place = Place(f"(outer * {function.size(extent.count)} + at)", "column", extent.inner)
    team, kept_lanes = _team(extent, lanes, limits), 1 if is_along_rows else lanes
    kept = Scope(
        function, extent.kept_size, Place("line", "column", extent.inner), uniform, kept_lanes, is_aligned=True
    )
    full = partial(Scope, function, extent.full_size, place, kept, lanes, is_aligned=True)
    stores = write_sweeps(extent, kept, full, partial(block, _member_loop(extent, team, lanes // kept_lanes)), team)
    results = extent.kept_size // kept_lanes
    function.tiles = ceil_div(results, function.group_size // team)
    function.body = fill(
        "gpu_reduce",
        group=function.group_size,
        team=team,
        lanes=kept_lanes,
        members_are_neighbours=int(is_along_rows),
        results=function.size(results),
        across=function.size(extent.inner // kept_lanes),
        bounds=chunk_bounds(function, extent),
        uniform=uniform or "",
        work=kept,
        stores=stores,
    )


def _member_loop(extent: Extent, team: int, lanes: int) -> str:
    """Over a member's share of a line. A few vectors are unrolled, so that several sweeps read them only once."""
    first, stride = f"at = begin + member * {lanes}", team * lanes
    if lanes == 1 or extent.chunk or extent.count > 8 * stride:
        return f"for (int {first}; is_real && at < end; at += {stride})"
    steps = ceil_div(power_of_two(extent.count) if is_open(extent.count) else extent.count, stride)
    return f"#pragma unroll\nfor (int n = 0, {first}; n < {int(steps)}; n++, at += {stride}) if (is_real && at < end)"


def write_sweeps(extent: Extent, kept: Scope, full: Callable[[], Scope], loop: Callable[[str], str], team: int) -> str:
    """Adds to `kept` the loops over a member's elements, and gives the statements that store the team's results.

    The members meet in the local memory that follows what the function has so far.
    """
    function, sweeps = kept.function, sweeps_of(kept.function)
    start, stores = ceil_div(function.local_bytes, 64), stores_of(function, extent.full_size)
    widest = max(register_size(reduction.dtype) for sweep in sweeps for reduction in sweep)
    function.local_bytes = 64 * start + function.group_size * kept.width * widest
    for totals in sweeps:
        scope, vectors = full(), {reduction: f"{total}_lanes" for reduction, total in totals.items()}
        joining = []
        if totals is sweeps[-1] and not needs_any(function, stores, totals):
            joining, stores = stores, []
        storing = scope.stores(joining)
        kept.lines += (accumulator(each, name, scope.width) for each, name in vectors.items())
        kept.lines.append(loop(f"{accumulation(scope, vectors)}\n{storing}"))
        for reduction, total in totals.items():
            lanes = scope.width // kept.width
            kept.lines += [
                accumulator(reduction, total, kept.width),
                fold(reduction, total, vectors[reduction], lanes, lanes),
            ]
            if team > 1:
                c_type, pair = register_type(reduction.dtype, kept.width), combine(reduction, total, "other")
                kept.lines.append(fill("gpu_combine", T=c_type, start=start, total=total, team=team, combine=pair))
            kept.names[reduction] = total
    if stores:
        kept.lines.append(loop(full().finished(stores)))
    return kept.stores(stores_of(function, extent.kept_size))
