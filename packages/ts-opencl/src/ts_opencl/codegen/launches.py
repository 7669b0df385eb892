"""Packs each wave of independent tasks into as few kernels as their arguments allow, and writes the program."""

from collections.abc import Iterator
from typing import NamedTuple

from ..ir.sizes import ceil_div
from ..ir.terms import Term
from ..passes.fusion import Fusion, Task
from ..passes.ordering import Ordering
from ..quirks.short_loops import CHECK
from .function import Argument, Function, block
from .schedule import Schedule

_PREAMBLE = """#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
// Where the part-th of `parts` even shares of `total` begins.
int share(int part, int parts, int total) { return (long)total * part / parts; }"""

_ARGUMENT_BYTES = 8  # the most that one takes, with its alignment
_MOST_ARGUMENTS = 256  # longer kernels save nothing, and are slow to build


class Launch(NamedTuple):
    kernel: str
    groups: int
    arguments: list[Argument]
    tasks: list[Task]


def write_program(
    fusion: Fusion, ordering: Ordering, schedule: Schedule, report: Term | None
) -> tuple[str, list[Launch]]:
    """The source, in which equal tasks and equal kernels stand once, and the launches.

    With a `report`, each kernel notes there whether the driver has ended its loops early.
    """
    support: dict[str, None] = {}
    tasks: dict[str, str] = {}
    kernels: dict[str, str] = {}
    launches: list[Launch] = []
    for wave in ordering.waves:
        for functions in _packed([_function(task, fusion, ordering, schedule) for task in wave], schedule):
            types: list[str] = []
            arguments: list[Argument] = []
            calls = []
            for function in functions:
                support |= function.support
                parameters = [schedule.tile_parameters, "local uint16 *scratch", *_declared(function.types)]
                name = tasks.setdefault(block(f"({', '.join(parameters)})", function.body), f"task{len(tasks)}")
                passed = "".join(f", p{len(types) + 1 + index}" for index in range(len(function.types)))
                calls.append((f"p{len(types)}", f"{name}({{}}, scratch{passed});"))
                # A pointer is unique within a task, but two tasks may read the same memory.
                types += ["int", *(c_type.removesuffix("restrict") for c_type in function.types)]
                arguments += [int(function.tiles), *function.arguments]
            scratch = f"local uint16 scratch[{ceil_div(max(1, *(f.local_bytes for f in functions)), 64)}];"
            parameters, body = _declared(types), f"{scratch}\n{schedule.dispatch(calls)}"
            if report:
                parameters, body = [*parameters, "global int *report", "int launch"], body + CHECK
                arguments += [report, len(launches)]
            text = block(f"({', '.join(parameters)})", body)
            kernel = kernels.setdefault(text, f"launch{len(kernels)}_")
            launches.append(Launch(kernel, schedule.groups(functions), arguments, [each.task for each in functions]))
    # No kernel's name begins another's, or Oclgrind would charge it with the other's local memory too.
    head = f"kernel __attribute__((reqd_work_group_size({schedule.group_size}, 1, 1))) void"
    parts = [_PREAMBLE, schedule.preamble, *support, *(f"void {name}{text}" for text, name in tasks.items())]
    return "\n\n".join(parts + [f"{head} {name}{text}" for text, name in kernels.items()]), launches


def _declared(types: list[str]) -> list[str]:
    return [f"{c_type} p{index}" for index, c_type in enumerate(types)]


def _function(task: Task, fusion: Fusion, ordering: Ordering, schedule: Schedule) -> Function:
    function = Function(task, fusion, ordering.homes)
    if task.product:
        schedule.write_product(function, task.product)
    elif task.routine:
        schedule.write_routine(function, task.routine)
    elif task.extent:
        schedule.write_reductions(function, task.extent)
    else:
        schedule.write_map(function)
    return function


def _packed(functions: list[Function], schedule: Schedule) -> Iterator[list[Function]]:
    limit = min(schedule.limits.argument_bytes // _ARGUMENT_BYTES, _MOST_ARGUMENTS)
    pack: list[Function] = []
    count = 0
    for function in functions:
        if pack and count + len(function.arguments) + 1 > limit:
            yield pack
            pack, count = [], 0
        pack.append(function)
        count += len(function.arguments) + 1
    yield pack
