"""Makes one kernel of several. PoCL spends about 50 ms on each kernel, however small."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..codegen.function import block
from ..codegen.launches import KernelSource
from ..runtime.building import Batch, Member

_POINTER = "global void *"
_MOST_MEMBERS = 24
_SPARE_ARGUMENTS = 24  # each one that a member does not need still slows its launches
_KERNEL = re.compile(
    r"kernel __attribute__\(\(reqd_work_group_size\(1, 1, 1\)\)\) void (\w+)\((.*)\) {\n.*scratch\[(\d+)\];"
)


def _slots(kernel: KernelSource) -> Counter[str]:
    return Counter(_POINTER if "*" in c_type else c_type for c_type in kernel.types)


def _groups(kernels: Iterable[KernelSource]) -> Iterator[list[KernelSource]]:
    group, slots = list[KernelSource](), Counter[str]()
    for kernel in sorted(kernels, key=lambda kernel: len(kernel.types)):
        slots |= _slots(kernel)
        if group and (len(group) == _MOST_MEMBERS or slots.total() > len(group[0].types) + _SPARE_ARGUMENTS):
            yield group
            group, slots = [], _slots(kernel)
        group.append(kernel)
    yield from [group] if group else []


def bundled(batch: Batch) -> tuple[list[KernelSource], dict[str, Member]]:
    """The kernels to build, and where each of the batch's is among them. Only those for one work-item are joined."""
    single = [kernel for kernel in batch if _KERNEL.match(kernel.parts[-1])]
    kernels = [kernel for kernel in batch if kernel not in single]
    members = {kernel.name: Member.alone(kernel) for kernel in kernels}
    for group in _groups(single):
        kernels.append(_bundle(f"bundle_{len(kernels)}", group, members))
    return kernels, members


def _bundle(name: str, group: Sequence[KernelSource], members: dict[str, Member]) -> KernelSource:
    """Its last argument says which member to run. Ints come first, so a scan's parameters keep their places."""
    slots = Counter({"int": 0})
    for kernel in group:
        slots |= _slots(kernel)
    types = (*sorted(slots.elements(), key=lambda c_type: (c_type != "int", c_type)), "int")
    parts, cases, scratch = list[str](), [], 1
    for number, kernel in enumerate(group, 1):
        head, taken, places = _KERNEL.match(kernel.parts[-1]), Counter[str](), []
        assert head
        for c_type in kernel.types:
            slot = _POINTER if "*" in c_type else c_type
            places.append(types.index(slot) + taken[slot])
            taken[slot] += 1
        # A task that stays a function is compiled once, and to the same code in any bundle.
        parts += (re.sub(r"(?m)^void task_", r"__attribute__((noinline)) \g<0>", part) for part in kernel.parts[:-1])
        parts.append(f"void {head[1]}(local uint16 *scratch, {head[2]}) {{{kernel.parts[-1][head.end() :]}")
        arguments = (f"({c_type})p{place}" for c_type, place in zip(kernel.types, places))
        cases.append(f"case {number}: {kernel.name}(scratch, {', '.join(arguments)}); break;")
        members[kernel.name], scratch = Member(name, types, places, number), max(scratch, int(head[3]))
    body = f"local uint16 scratch[{scratch}];\n" + block(f"switch (p{len(types) - 1})", "\n".join(cases))
    parameters = ", ".join(f"{c_type} p{at}" for at, c_type in enumerate(types))
    text = block(f"kernel __attribute__((reqd_work_group_size(1, 1, 1))) void {name}({parameters})", body)
    return KernelSource(name, (*parts, text), types, 1)
