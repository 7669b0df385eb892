"""What a schedule decides, and the parts of the code that both schedules write alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from tensor_stream.backend import DType, nominal

from ..ir.attention import AttentionPass
from ..ir.sizes import common_run, is_large
from ..ir.terms import Extent, Gemm, Reduction, Routine, Term, walk
from ..ir.views import View
from .function import Function, fill
from .gpu.instructions import MatrixInstruction
from .scope import Scope
from .type_names import memory_type, register_type

_WORTH_TILING = 2**14  # in elements

Choices = Mapping[str, int]
ANY_PRODUCT = "*"  # in place of a signature


@dataclass(frozen=True)
class Limits:
    cores: int
    vector_bytes: int
    local_bytes: int
    argument_bytes: int
    group_size: int = 256  # the most that the GPU schedule may use
    instructions: tuple[MatrixInstruction, ...] = ()  # best first
    splits_floats: bool = False  # whether large float32 products use them too
    rounds_correctly: bool = True  # a float's quotients and square roots

    @property
    def floats(self) -> int:
        """In one vector register."""
        return self.vector_bytes // 4


class Schedule(ABC):
    """How work is laid out on a kind of device. Its choices follow from nominal sizes and the device's limits alone."""

    pads_images: bool  # whether a convolution reads a padded copy, rather than testing each position
    has_own_functions: bool  # whether exp and its like are written out, rather than the driver's
    merge_ways: int  # how many sorted runs one pass of a sort merges
    lanes: int  # of the vectors in which a window's channels are taken
    item_steps: int  # how much of a long sum is worth giving to one item of a routine
    has_serial_routines = False  # whether one item may do a long piece of work, such as a whole sort
    has_cheap_launches = False  # whether a deep network does best with a kernel for each task, which layers share
    uses_winograd = False
    can_split_launches = False  # whether each group does one tile, so that any range of them can be launched
    tile_parameters: str  # how a task's function is told which of its tiles to do

    def __init__(self, limits: Limits, tuned: Mapping[str, Choices] | None = None) -> None:
        self.limits, self.tuned = limits, tuned or {}

    def changed(self, tuned: Mapping[str, Choices] | None = None, **limits: Any) -> Self:
        return type(self)(replace(self.limits, **limits), self.tuned if tuned is None else tuned)

    def choices_for(self, gemm: Gemm) -> Choices:
        """What tuning has found for a product, in place of the schedule's own choices."""
        return self.tuned.get(signature(gemm), self.tuned.get(ANY_PRODUCT, {})) if self.tuned else {}

    @abstractmethod
    def alternatives(self, gemm: Gemm) -> list[list[Choices]]:
        """For tuning: some rounds of choices, each to be tried on top of the best so far."""

    @abstractmethod
    def other_limits(self, most: Limits) -> list[Limits]:
        """For tuning: limits that differ from these in one way, and that a device which reports `most` allows."""

    @property
    def group_size(self) -> int:
        return 1

    @property
    def preamble(self) -> str:
        """What each program begins with."""
        return ""

    @abstractmethod
    def reduction_chunk(self, extent: Extent) -> int | None:
        """The length to cut a reduction into, if it should be cut."""

    @abstractmethod
    def depth_chunk(self, gemm: Gemm) -> int | None:
        """The length to cut a product's sum into, if it should be cut."""

    def scores_worth_fusing(self, dtype: DType, depths: int) -> int | None:
        """From how many scores on attention should not store them. None if a block's rows do not fit local memory."""
        return 0 if 192 * (depths + 32) <= self.limits.local_bytes else None

    def has_instructions_for(self, dtype: DType) -> bool:
        """Whether products of it may use matrix instructions, which do best on aligned factors."""
        return False

    def splits_floats(self, gemm: Gemm) -> bool:
        """Whether a float32 product should take its factors in planes."""
        return False

    def epilogue_chunk(self, gemm: Gemm) -> int | None:
        """How many rows of a product its epilogue can reduce at once, if that pays."""
        return None

    def transposes_left_factor(self, rows: int, columns: int) -> bool:
        """Whether a product of this shape should first copy a transposed left factor the right way round."""
        return False

    @abstractmethod
    def write_map(self, function: Function) -> None:
        """Like the next four, sets the function's body, tiles and local bytes."""

    @abstractmethod
    def write_reductions(self, function: Function, extent: Extent) -> None: ...

    @abstractmethod
    def write_gemm(self, function: Function, gemm: Gemm) -> None: ...

    @abstractmethod
    def write_routine(self, function: Function, routine: Routine) -> None: ...

    @abstractmethod
    def write_attention(self, function: Function, attention: AttentionPass) -> None: ...

    @abstractmethod
    def dispatch(self, calls: Sequence[tuple[str, str]]) -> str:
        """The body of a kernel that runs several tasks. Each is its count of tiles, and a call with `{}` for them."""

    @abstractmethod
    def groups(self, functions: Sequence[Function]) -> int:
        """How many work-groups that kernel needs."""

    def is_serial(self, functions: Sequence[Function]) -> bool:
        """Whether one work-item should do all of these tasks. It can then go on to later ones in the same launch."""
        return False

    def shares_code(self, function: Function) -> bool:
        """Whether it may take static sizes as arguments, so that similar tasks have one function."""
        return not (function.task.gemm or function.task.lookups or function.task.routine or function.task.attention)


def signature(gemm: Gemm) -> str:
    """What the products that share their tuned choices have in common."""
    layout = gemm.layout
    shape = (1 if layout.chunk else layout.batches, layout.rows, layout.columns, layout.depth)
    order = "NT"[not layout.left_is_row_major] + "NT"[layout.right_step != 1]
    kind = "matmul" if layout.left_is_linear else "convolution"
    types = dict.fromkeys((gemm if gemm.planes > 1 else factor).dtype.name for factor in gemm.factors)
    return f"{kind} {'-'.join(types)} {order} " + "x".join(str(int(nominal(size))) for size in shape)


def uniform_scope(function: Function, size: int) -> Scope | None:
    """The scope for the scalars that a loop over `size` elements uses."""
    return None if size == 1 else Scope(function)


def row_length(function: Function) -> int:
    """The stretch of an elementwise task within which every lookup can be read a vector at a time."""
    task = function.task
    return common_run([task.size, *(lookup.run for lookup in task.lookups if lookup.size > 1)])


def transposed_view(function: Function) -> tuple[View, int, int] | None:
    """A large view whose neighbouring elements lie far apart, and the rows and columns of its matrices."""
    for lookup in function.task.lookups if is_large(function.task.size, _WORTH_TILING) else ():
        if type(lookup) is View and lookup.sources and lookup.size == function.task.size:
            for at, (size, stride) in enumerate(lookup.runs[:-1]):
                distance = math.prod(run.size for run in lookup.runs[at + 1 :])
                if stride == 1 and all(is_large(each, 32) for each in (size, distance, lookup.runs[-1].stride)):
                    return lookup, size, distance
    return None


def reductions_of(function: Function) -> list[Reduction]:
    return sorted((term for term in function.task.members if isinstance(term, Reduction)), key=lambda term: term.order)


def needs_any(function: Function, terms: Sequence[Term], reductions: Container[Reduction]) -> bool:
    """Whether some terms need the result of any of these reductions of their task."""
    members = function.task.members
    needed = walk(terms, lambda term: term.operands if term in members or isinstance(term, View) else ())
    return any(term in reductions for term in needed)


def sweeps_of(function: Function) -> list[dict[Reduction, str]]:
    """The reductions with the names of their totals, in groups that can share a loop as none needs another's result."""
    sweeps = list[dict[Reduction, str]]()
    for number, reduction in enumerate(reductions_of(function)):
        if not sweeps or needs_any(function, reduction.operands, sweeps[-1]):
            sweeps.append({})
        sweeps[-1][reduction] = f"total{number}"
    return sweeps


def accumulation(scope: Scope, totals: Mapping[Reduction, str]) -> str:
    """Statements that take the scope's elements into the totals."""
    steps = [combine(reduction, total, scope.value(reduction.operands[0])) for reduction, total in totals.items()]
    return "\n".join([str(scope), *steps])


def stores_of(function: Function, size: int) -> list[Term]:
    return [term for term in function.task.stores if term.size == size]


def combine(reduction: Reduction, total: str, element: str) -> str:
    return f"{total} = {reduction.formula.format(x=total, y=element)};"


def accumulator(reduction: Reduction, name: str, width: int) -> str:
    c_type = register_type(reduction.dtype, width)
    return f"{c_type} {name} = ({c_type})({reduction.identity});"


def fold(reduction: Reduction, total: str, vector: str, width: int, lanes: int) -> str:
    return "\n".join(combine(reduction, total, f"{vector}.s{lane:x}" if width > 1 else vector) for lane in range(lanes))


def chunk_bounds(function: Function, extent: Extent) -> str:
    """From `line`, the index in [outer, chunks], statements that define `outer` and the range `begin`, `end`."""
    count = function.size(extent.count)
    if extent.chunk is None:
        return f"const int outer = line, begin = 0, end = {count};"
    chunks = function.size(extent.chunks)
    begin = f"line % {chunks} * {extent.chunk}"
    return f"const int outer = line / {chunks}, begin = {begin}, end = min(begin + {extent.chunk}, {count});"


def routine_code(function: Function, routine: Routine) -> str:
    """The work of one `item`."""
    arrays = {name: function.pointer(term) for name, term in {**routine.arrays, "result": routine}.items()}
    sizes = {
        name: (function.number if routine.is_generic else function.size)(size) for name, size in routine.sizes.items()
    }
    types = {"T": register_type(routine.dtype), "V": register_type(routine.dtype, routine.lanes)}
    for name, term in routine.arrays.items():
        types[f"{name}_vector"] = memory_type(term.dtype, routine.lanes)
        types[f"from_{name}"] = function.conversion("from", term.dtype, routine.lanes)
    return fill(routine.template, **arrays, **(sizes | routine.text), **types)


def gemm_fields(function: Function, gemm: Gemm) -> dict[str, str]:
    """What the GEMM templates need to know about the factors."""
    layout = gemm.layout
    shape = {"rows": layout.rows, "columns": layout.columns, "depth": layout.depth, "right_step": layout.right_step}
    sizes = {name: function.size(size) for name, size in {**layout.sizes, **shape}.items()}
    sizes["factors_batch"] = "batch" if layout.chunk is None else "0"
    names = ("left_row", "left_depth", "left_exists", "right_depth", "setup", "result_row", "result_exists")
    fields = {name: getattr(layout, name).format_map(sizes) for name in names} | {name: sizes[name] for name in shape}
    fields |= {"k_begin": "0", "k_end": layout.batch_depth.format_map(sizes)}
    if layout.chunk is not None:
        chunk = function.number(layout.chunk)
        fields |= {"k_begin": f"batch * {chunk}", "k_end": f"min((batch + 1) * {chunk}, {sizes['depth']})"}
    for name, factor in zip(("left", "right"), gemm.factors):
        fields |= {name: function.pointer(factor), name.title(): memory_type(factor.dtype)}
    return fields | {"T": register_type(gemm.dtype)}
