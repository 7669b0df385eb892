"""Gets kernels from the disk, or builds the missing ones on all cores."""

import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import pyopencl as cl

from ..codegen.launches import KernelSource, program_of
from ..codegen.type_names import bytes_in
from .disk_cache import DiskCache

# pyopencl's own caches fail when they are damaged, and wait a minute when they are read-only.
cl._PYOPENCL_NO_CACHE = True

# pyopencl's public `set_arg` takes 50 times as long for a number, as it tries other types first.
set_bytes = cl.Kernel._set_arg_buf  # type: ignore[attr-defined]
_set_null = cl.Kernel._set_arg_null  # type: ignore[attr-defined]

_CACHE_FORMAT = "2"
_MOST_HELPERS = 15
_BYTES_FOR_A_HELPER = 2**30  # of the device's memory, some of which each one takes

Batch = Sequence[KernelSource]  # kernels that are built as one program


class Member(NamedTuple):
    """Where a kernel is. It may be the `number`th case of another, whose arguments it has `places` in."""

    host: str
    types: Sequence[str]
    places: Sequence[int]
    number: int = 0

    @classmethod
    def alone(cls, kernel: KernelSource) -> "Member":
        return cls(kernel.name, kernel.types, range(len(kernel.types)))

    def idle_kernel(self, program: cl.Program) -> cl.Kernel:
        """An object whose arguments are all zero, so that it does nothing."""
        kernel = cl.Kernel(program, self.host)
        for index, c_type in enumerate(self.types):
            if "*" in c_type:
                _set_null(kernel, index)
            else:
                set_bytes(kernel, index, bytes(bytes_in(c_type)))
        return kernel


Found = dict[str, tuple[cl.Program, Member]]  # by the names of kernels


def seconds_for(kernel: KernelSource) -> float:
    """A rough cost of building it."""
    return 0.05 + sum(map(len, kernel.parts[2:])) / 40_000


def all_in(program: cl.Program, kernels: Batch) -> Found:
    return {kernel.name: (program, Member.alone(kernel)) for kernel in kernels}


def shared_out(kernels: Batch, head_starts: Sequence[float]) -> list[list[KernelSource]]:
    """A batch for each builder, so that they end together although each needs so many seconds to start."""
    batches, ends = [list[KernelSource]() for _ in head_starts], list(head_starts)
    for kernel in sorted(kernels, key=seconds_for, reverse=True):
        first = ends.index(min(ends))
        batches[first].append(kernel)
        ends[first] += seconds_for(kernel)
    return batches


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def largest_group(kernel: cl.Kernel, device: cl.Device) -> int:
    return kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, device)


class KernelBuilder:
    """It keeps the driver's binaries, since some drivers have no cache of their own."""

    startup_seconds = 1.5  # of another process, until it can build

    def __init__(self, queue: cl.CommandQueue, folder: Path | None = None) -> None:
        self.queue, self.device = queue, (device := queue.device)
        self.options = ["-cl-std=CL1.2", "-w"]
        if device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            self.options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        # As TensorFlow does: an idle unit's Adam slots decay to subnormals, which stall some CPUs.
        if device.type == cl.device_type.CPU:
            self.options.append("-cl-denorms-are-zero")
        folder = Path(
            os.environ.get("TS_OPENCL_CACHE") or folder or platformdirs.user_cache_dir("tensor-stream", appauthor=False)
        )
        self.disk = DiskCache(folder, _CACHE_FORMAT, *_identity(device), *self.options)
        self.environment = {"TS_OPENCL_CACHE": str(folder.absolute())}  # for the processes that help

    def programs_for(self, kernels: Batch) -> Found:
        # A driver's remarks on generated code are of no use to anyone, and some ignore -w.
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            found = self.stored(kernels)
            missing = [kernel for kernel in kernels if kernel.name not in found]
            return found | self.build_all(missing) if missing else found

    def stored(self, kernels: Batch) -> Found:
        by_entry, found = defaultdict(list), Found()
        for kernel in kernels:
            by_entry[self.disk.entry_of(kernel.name)].append(kernel)
        for entry in filter(None, by_entry):
            with suppress(cl.Error):
                if contents := self.disk.read(entry):
                    found |= self.load(contents, by_entry[entry])
        return found

    def compiled(self, *source_or_binaries: Any) -> cl.Program:
        program: cl.Program = cl.Program(self.queue.context, *source_or_binaries).build(self.options)
        return program

    def load(self, contents: bytes, kernels: Batch) -> Found:
        return all_in(self.compiled([self.device], [contents]), kernels)

    def build_all(self, kernels: Batch) -> Found:
        """Drivers compile one kernel at a time in a process, so other processes take some, and store them."""
        # A frozen program, or one that embeds Python, would start itself.
        can_start = Path(sys.executable or "").name.lower().startswith("python") and not getattr(sys, "frozen", False)
        helpers = min(
            cores() - 1 if can_start else 0,
            _MOST_HELPERS,
            self.device.global_mem_size // _BYTES_FOR_A_HELPER,
            int(sum(map(seconds_for, kernels)) / self.startup_seconds / 1.5),
        )
        own, *others = shared_out(kernels, [0] + [self.startup_seconds] * helpers)
        with ExitStack() as processes:
            for batch in filter(None, others):
                with suppress(OSError):
                    processes.enter_context(self._built_elsewhere(batch))
            found = self.build(own)
        found |= self.stored([kernel for batch in others for kernel in batch])
        if failed := [kernel for kernel in kernels if kernel.name not in found]:  # which now shows why
            found |= self.build(failed)
        return found

    @contextmanager
    def _built_elsewhere(self, batch: Batch) -> Iterator[None]:
        environment = os.environ | self.environment | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        command, quiet = [sys.executable, "-P", "-c", f"import {__name__} as it; it.help_build()"], subprocess.DEVNULL
        with tempfile.TemporaryFile() as request:
            pickle.dump((type(self), _identity(self.device), batch), request)
            request.seek(0)
            with subprocess.Popen(command, stdin=request, stdout=quiet, stderr=quiet, env=environment) as process:
                try:
                    yield
                except BaseException:
                    process.kill()
                    raise

    def allowed_group(self, program: cl.Program, source: KernelSource) -> int:
        """The largest group that a kernel may have. Some drivers only tell at a launch, so it gets one with no work."""
        kernel, size = Member.alone(source).idle_kernel(program), source.group_size
        if (allowed := largest_group(kernel, self.device)) < size:
            return allowed
        try:
            cl.enqueue_nd_range_kernel(self.queue, kernel, (size,), (size,))
        except cl.Error:
            return size // 2
        return size

    def built_from(self, batch: Batch) -> cl.Program:
        return self.compiled(program_of(batch))

    def build(self, batch: Batch) -> Found:
        program = self.built_from(batch)
        self.disk.write((kernel.name for kernel in batch), program.binaries[0])
        return all_in(program, batch)


def _identity(device: cl.Device) -> tuple[str, ...]:
    return device.name, device.platform.version, device.driver_version


def help_build() -> None:
    """The main function of a helping process."""
    builder, identity, batch = pickle.load(sys.stdin.buffer)
    for platform in cl.get_platforms():
        for device in platform.get_devices() if platform.version == identity[1] else ():
            if _identity(device) == identity:  # Intel's driver has a platform of one version for each of its GPUs
                builder(cl.CommandQueue(cl.Context([device]))).build(batch)
                return
