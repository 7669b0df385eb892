"""The kernels that have been built for one device. The unit of caching is the kernel, in memory and on disk."""

import weakref
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from contextlib import suppress

import pyopencl as cl

from tensor_stream.backend import errors

from ..codegen.launches import KernelSource
from .building import KernelBuilder

_KERNELS_KEPT, _SEGMENTS_EXPECTED = 4096, 64


class _Built:
    """A kernel's program, and its objects with their users. pyopencl leaks with each object, so they are reused."""

    def __init__(self, name: str, program: cl.Program) -> None:
        self._name, self._program = name, program
        self._objects: list[tuple[cl.Kernel, weakref.ref[object]]] = []

    def lent_to(self, user: object) -> cl.Kernel:
        free = next((at for at, (_, last) in enumerate(self._objects) if last() is None), None)
        kernel = cl.Kernel(self._program, self._name) if free is None else self._objects.pop(free)[0]
        self._objects.append((kernel, weakref.ref(user)))
        return kernel


class Programs:
    def __init__(self, builder: KernelBuilder) -> None:
        self.builder, self._device = builder, builder.device
        self._built: OrderedDict[str, _Built] = OrderedDict()
        self._expected: weakref.WeakKeyDictionary[object, Sequence[KernelSource]] = weakref.WeakKeyDictionary()

    def expect(self, user: object, sources: Sequence[KernelSource]) -> None:
        """These will be needed soon. A program has a fixed cost, so they are built along with the next that are."""
        self._expected[user] = sources

    def kernels(self, sources: Sequence[KernelSource], user: object) -> list[cl.Kernel]:
        """An object for each source, whose arguments no one else sets while `user` lives."""
        try:
            if missing := self._missing(sources):
                missing |= self._missing(*self._take_expected())
                for name, program in self.builder.programs_for([*missing.values()]).items():
                    self._built[name] = _Built(name, program)
            kernels = [self._built[source.name].lent_to(user) for source in sources]
        except cl.Error as error:
            problem = f"{self._device.name.strip()} cannot build a kernel: {error}"
            raise errors.InternalError(None, None, problem) from None
        for source in sources:
            self._built.move_to_end(source.name)
        while len(self._built) > _KERNELS_KEPT:
            self._built.popitem(last=False)
        return kernels

    def _take_expected(self) -> list[Sequence[KernelSource]]:
        """The latest ones. Other threads may add to them, or drop their users, at any time."""
        taken = []
        with suppress(KeyError):
            while True:
                taken.append(self._expected.popitem()[1])
        return taken[:_SEGMENTS_EXPECTED]

    def _missing(self, *groups: Iterable[KernelSource]) -> dict[str, KernelSource]:
        return {source.name: source for sources in groups for source in sources if source.name not in self._built}
