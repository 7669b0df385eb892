"""The programs that have been built for one device, and their kernels."""

import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyopencl as cl

from tensor_stream.backend import errors

from ..quirks import pocl_cache

_PROGRAMS_KEPT = 256

# Drivers have caches of their own. pyopencl's fail when they are damaged, and wait a minute when they are read-only.
cl._PYOPENCL_NO_CACHE = True

Place = tuple[int, int]  # a launch, and an index among its arguments


@dataclass(eq=False)
class Kernels:
    """A kernel object for each launch of a program. They are slow to make, so plans of one size class take turns."""

    each: list[cl.Kernel]
    largest_group: int  # that all of them can run
    receipt: pocl_cache.Receipt | None
    bound_for: object = None  # None while arguments are being set
    scalars: dict[Place, bytes] = field(default_factory=dict)

    def set_buffer(self, places: Sequence[Place], buffer: cl.Buffer) -> None:
        """This does not keep the buffer alive."""
        for launch, index in places:
            self.each[launch].set_arg(index, buffer)

    def set_scalar(self, place: Place, scalar: bytes) -> None:
        if self.scalars.get(place) != scalar:
            self.each[place[0]].set_arg(place[1], scalar)
            self.scalars[place] = scalar

    def have_run(self) -> None:
        if self.receipt:
            self.receipt.write()


class Programs:
    def __init__(self, context: cl.Context, pocl_folder: Path) -> None:
        self._context, self._device = context, context.devices[0]
        self._pocl_folder = pocl_folder if self._device.platform.name == pocl_cache.PLATFORM else None
        self._built = functools.lru_cache(_PROGRAMS_KEPT)(self.build)
        self._made = functools.lru_cache(_PROGRAMS_KEPT)(self._make)  # pyopencl leaks a little with each kernel object
        self._options = ["-cl-std=CL1.2", "-w"]
        if self._device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            self._options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        # As TensorFlow does: an idle unit's Adam slots decay to subnormals, which stall some CPUs.
        if self._device.type == cl.device_type.CPU:
            self._options.append("-cl-denorms-are-zero")

    def kernels(self, source: str, names: Sequence[str]) -> Kernels:
        try:
            return self._made(source, *names)
        except cl.Error as error:
            problem = f"{self._device.name.strip()} cannot build a kernel: {error}"
            raise errors.InternalError(None, None, problem) from None

    def _make(self, source: str, *names: str) -> Kernels:
        program, receipt = self._built(source)
        each = [cl.Kernel(program, name) for name in names]
        return Kernels(each, min(map(self._largest_group, each), default=self._device.max_work_group_size), receipt)

    def _largest_group(self, kernel: cl.Kernel) -> int:
        return kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device)

    def build(self, source: str) -> tuple[cl.Program, pocl_cache.Receipt | None]:
        identity = (source, self._device.name, self._device.platform.version, *self._options)
        receipt = pocl_cache.Receipt(self._pocl_folder, *identity) if self._pocl_folder else None
        # A driver's remarks on generated code are of no use to anyone, and some ignore -w.
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            return cl.Program(self._context, source + (receipt.mark if receipt else "")).build(self._options), receipt
