"""The kernels that have been built for one device. The unit of caching is the kernel, in memory and on disk."""

import struct
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import pyopencl as cl

from ..codegen.launches import KernelSource
from .building import KernelBuilder, Member, set_bytes

_KERNELS_KEPT, _SEGMENTS_EXPECTED = 4096, 64


class Refused(Exception):
    """Kernels that the device cannot build or launch. For each name, the size of group that may do instead."""

    def __init__(self, reason: str, group_sizes: dict[str, int]) -> None:
        super().__init__(reason)
        self.group_sizes = group_sizes


class Lent(NamedTuple):
    kernel: cl.Kernel
    places: Sequence[int]  # of its source's arguments among its own


class _Built:
    """A kernel's program, and its objects with their users. pyopencl leaks with each object, so they are reused."""

    def __init__(self, program: cl.Program, member: Member) -> None:
        self.program, self._member = program, member
        self.allowed_group: int | None = None
        self._objects: list[tuple[cl.Kernel, weakref.ref[object]]] = []

    def lent_to(self, user: object) -> Lent:
        free = next((at for at, (_, last) in enumerate(self._objects) if last() is None), None)
        kernel = self._new_object() if free is None else self._objects.pop(free)[0]
        self._objects.append((kernel, weakref.ref(user)))
        return Lent(kernel, self._member.places)

    def _new_object(self) -> cl.Kernel:
        if not (member := self._member).number:
            return cl.Kernel(self.program, member.host)
        kernel = member.idle_kernel(self.program)
        set_bytes(kernel, len(member.types) - 1, struct.pack("i", member.number))
        return kernel


class Programs:
    def __init__(self, builder: KernelBuilder) -> None:
        self.builder = builder
        self._built: OrderedDict[str, _Built] = OrderedDict()
        self._expected: weakref.WeakKeyDictionary[object, Sequence[KernelSource]] = weakref.WeakKeyDictionary()

    def expect(self, user: object, sources: Sequence[KernelSource]) -> None:
        """These will be needed soon. A program has a fixed cost, so they are built along with the next that are."""
        self._expected[user] = sources

    def kernels(self, sources: Sequence[KernelSource], user: object) -> list[Lent]:
        """An object for each source, whose arguments no one else sets while `user` lives. It may raise Refused."""
        if missing := self._missing(sources):
            with suppress(cl.Error):
                self._build([*(missing | self._missing(*self._take_expected())).values()])
            self._build_singly(self._missing(sources).values())
        self._require_groups(sources)
        kernels = [self._built[source.name].lent_to(user) for source in sources]
        for source in sources:
            self._built.move_to_end(source.name)
        while len(self._built) > _KERNELS_KEPT:
            self._built.popitem(last=False)
        return kernels

    def _build(self, sources: Sequence[KernelSource]) -> None:
        self._built.update((name, _Built(*found)) for name, found in self.builder.programs_for(sources).items())

    def _build_singly(self, sources: Iterable[KernelSource]) -> None:
        """This finds the ones that spoilt a program."""
        failures = {}
        for source in sources:
            try:
                self._build([source])
            except cl.Error as error:
                failures[source.name], reason = source.group_size // 2, f"cannot build a kernel: {error}"
        if failures:
            raise Refused(reason, failures)

    def _require_groups(self, sources: Iterable[KernelSource]) -> None:
        allowed: dict[str, int] = {}
        for source in (source for source in sources if source.group_size > 1):
            built = self._built[source.name]
            built.allowed_group = built.allowed_group or self.builder.allowed_group(built.program, source)
            allowed |= {source.name: built.allowed_group} if built.allowed_group < source.group_size else {}
        if allowed:
            raise Refused(f"gives a kernel only {min(allowed.values())} work-items in a group", allowed)

    def _take_expected(self) -> list[Sequence[KernelSource]]:
        """The latest ones. Other threads may add to them, or drop their users, at any time."""
        taken = []
        with suppress(KeyError):
            while True:
                taken.append(self._expected.popitem()[1])
        return taken[:_SEGMENTS_EXPECTED]

    def _missing(self, *groups: Iterable[KernelSource]) -> dict[str, KernelSource]:
        return {source.name: source for sources in groups for source in sources if source.name not in self._built}
