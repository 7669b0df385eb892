"""Packs tasks into kernels, and writes each kernel's source."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from tensor_stream.backend import DType

from ..ir.sizes import ceil_div
from ..ir.terms import Memory, Term
from ..passes.fusion import Fusion
from ..passes.ordering import Ordering
from ..passes.tasks import Task
from .function import Argument, Function, block, fill, settle_sizes
from .gpu.instructions import MatrixInstruction
from .schedule import Schedule

_PREAMBLE = """#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
// Where the part-th of `parts` even shares of `total` begins.
int share(int part, int parts, int total) { return (long)total * part / parts; }"""

# AMD's compiler holds a function that it calls to 64 or 128 registers, and it does call a task that layers share.
_INLINED_ON_AMD = "#ifdef __AMDGCN__\nstatic __attribute__((always_inline))\n#endif\n"

_ARGUMENT_BYTES = 8  # the most that one takes, with its alignment
_MOST_ARGUMENTS = 256  # longer kernels save nothing, and are slow to build
_MANY_TASKS = 64
SCAN_PARAMETERS = ("first_row", "row_step", "row_count")  # the first of each of a scan's kernels


class KernelSource(NamedTuple):
    """`parts` are definitions that end with the kernel. Several kernels' parts, each taken once, make a program."""

    name: str
    parts: tuple[str, ...]
    types: tuple[str, ...]  # of its parameters. If they are all zero, it does nothing.
    group_size: int


class Launch(NamedTuple):
    kernel: KernelSource
    groups: int
    arguments: list[Argument]
    tasks: list[Task]
    tiles: list[int]  # of each task
    instructions: set[tuple[MatrixInstruction, DType]]  # that it uses, each with the dtype of its factors
    is_serial: bool  # whether one work-item does all of it. A scan of one such launch can do its rows in that too.


def program_of(kernels: Iterable[KernelSource]) -> str:
    return "\n\n".join(dict.fromkeys(part for kernel in kernels for part in kernel.parts))


def write_launches(
    fusion: Fusion,
    ordering: Ordering,
    schedule: Schedule,
    rows: Mapping[Term, Term] | None,
    report: Term | None,
    group_sizes: Mapping[int, int],
) -> list[Launch]:
    """In a scan, `rows` has the stack in which each such term lies. With a `report`, each kernel checks its loops.

    `group_sizes` limits some tasks, by their numbers, to smaller groups than the schedule's.
    """
    write = partial(_function, fusion=fusion, ordering=ordering, rows=rows or {})
    limited = {number: schedule.changed(group_size=size) for number, size in group_sizes.items()}
    waves = [[write(task, schedule=limited.get(task.number, schedule)) for task in wave] for wave in ordering.waves]
    for wave in waves if rows is not None and not limited else ():  # in a scan, a launch costs more than a poor fit
        if heavy := next((each for each in wave if each.is_heavy), None):
            fitting = schedule.changed(group_size=heavy.group_size)
            wave[:] = (each if each.is_heavy else write(each.task, schedule=fitting) for each in wave)
    functions = [function for wave in waves for function in wave]
    is_repetitive = len(functions) > _MANY_TASKS and rows is None
    is_independent = len(waves) <= 2  # as an initializer's tasks are
    settle_sizes(
        functions, {each for each in functions if (is_repetitive or is_independent) and schedule.shares_code(each)}
    )
    # Tasks that are alike can have one kernel if each is launched alone. That always pays for work that reads no data.
    reads_data = any(isinstance(x, Memory) and x.value.constant is None for each in functions for x in each.task.reads)
    if is_repetitive and (schedule.has_cheap_launches or not reads_data):
        packs: Iterable[tuple[list[Function], bool]] = [([function], False) for function in functions]
    else:
        packs = _packs(waves, schedule, rows or {}, rows is not None)
    return [_launch(pack, is_serial, schedule, rows, report, number) for number, (pack, is_serial) in enumerate(packs)]


def _function(
    task: Task, fusion: Fusion, ordering: Ordering, schedule: Schedule, rows: Mapping[Term, Term]
) -> Function:
    function = Function(task, fusion, ordering.homes, rows)
    function.group_size = schedule.group_size
    if task.gemm:
        schedule.write_gemm(function, task.gemm)
    elif task.routine:
        schedule.write_routine(function, task.routine)
    elif task.attention:
        schedule.write_attention(function, task.attention)
    elif task.extent:
        schedule.write_reductions(function, task.extent)
    else:
        schedule.write_map(function)
    return function


def _packs(
    waves: Iterable[Sequence[Function]],
    schedule: Schedule,
    rows: Mapping[Term, Term],
    is_scan: bool,
) -> Iterator[tuple[list[Function], bool]]:
    """A wave's tasks are independent, and can share a launch. So can any run of tasks that one work-item does."""
    limit = min(schedule.limits.argument_bytes // _ARGUMENT_BYTES, _MOST_ARGUMENTS) - len(SCAN_PARAMETERS)

    def within_limit(functions: Iterable[Function]) -> Iterator[list[Function]]:
        pack, count = list[Function](), 0
        for function in functions:
            needed = 1 + sum(2 if isinstance(each, Term) and each in rows else 1 for each in function.arguments)
            if pack and count + needed > limit:
                yield pack
                pack, count = [], 0
            pack.append(function)
            count += needed
        yield from [pack] if pack else []

    for is_serial, run in itertools.groupby(waves, schedule.is_serial):
        for functions in (
            [itertools.chain(*run)] if is_serial else [part for wave in run for part in _alike(wave, is_scan)]
        ):
            yield from ((pack, is_serial) for pack in within_limit(functions))


def _alike(wave: Sequence[Function], is_scan: bool) -> Iterable[list[Function]]:
    """A kernel has one size of group, and each of its groups takes as much of a core as its heaviest task's."""
    parts = defaultdict(list)
    for function in wave:
        parts[function.group_size, function.is_heavy and not is_scan and function.local_bytes].append(function)
    return parts.values()


def _launch(
    functions: Sequence[Function],
    is_serial: bool,
    schedule: Schedule,
    rows: Mapping[Term, Term] | None,
    report: Term | None,
    number: int,
) -> Launch:
    parameters: dict[str, str] = {}
    arguments: list[Argument] = []
    group_size = functions[0].group_size

    def passed(c_type: str, argument: Argument, name: str | None = None) -> str:
        if rows and isinstance(argument, Term) and argument in rows:
            return f"{passed(c_type, rows[argument])} + row * (long){passed('int', argument.size)}"
        # A pointer is unique within a task, but two tasks may use the same memory.
        parameters[name := name or f"p{len(parameters)}"] = c_type.removesuffix("restrict")
        arguments.append(argument)
        return name

    for name in SCAN_PARAMETERS if rows is not None else ():
        passed("int", 1, name)
    parts, calls = [_PREAMBLE, schedule.preamble], []
    for function in functions:
        declared = (f"{c_type} p{at}" for at, c_type in enumerate(function.types))
        text = block(f"({', '.join([schedule.tile_parameters, 'local uint16 *scratch', *declared])})", function.body)
        task, tiles = f"task_{_digest(text)}", passed("int", function.tiles)
        parts += [*function.support, f"{_INLINED_ON_AMD}void {task}{text}"]
        calls.append(
            (tiles, f"{task}({{}}, {', '.join(['scratch', *map(passed, function.types, function.arguments)])});")
        )
    body = schedule.dispatch(calls)
    if rows is not None:
        body = block("for (int turn = 0, row = first_row; turn < row_count; turn++, row += row_step)", body)
    if report:
        passed("global int *", report, "report")
        passed("int", number, "launch")
        body += "\n" + fill("loop_check")
    scratch = f"local uint16 scratch[{ceil_div(max(1, *(function.local_bytes for function in functions)), 64)}];"
    text = block(f"({', '.join(f'{c_type} {name}' for name, c_type in parameters.items())})", f"{scratch}\n{body}")
    head = f"kernel __attribute__((reqd_work_group_size({group_size}, 1, 1))) void"
    name = f"launch_{_digest(*parts, head, text)}"
    kernel = KernelSource(name, (*parts, f"{head} {name}{text}"), tuple(parameters.values()), group_size)
    groups, tasks = 1 if is_serial else schedule.groups(functions), [each.task for each in functions]
    instructions = {each.instruction for each in functions if each.instruction}
    return Launch(kernel, groups, arguments, tasks, [each.tiles for each in functions], instructions, is_serial)


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:24]
