"""NVIDIA's matrix instructions: which ones a device has, and how to build those that its driver does not expect."""

import os
import re

import pyopencl as cl

from ..codegen.gpu.instructions import INSTRUCTIONS, WGMMA, MatrixInstruction
from ..codegen.launches import program_of
from ..runtime.building import Batch, KernelBuilder

PLATFORM = "NVIDIA CUDA"

_HIDDEN = "//hidden "
_SCRATCH = re.compile(r"(local uint16 scratch\[)(\d+)")
_VECTORS_ALLOWED = 48 * 1024 // 64
_CORE_BYTES = 228 * 1024  # of local memory, of which each group takes 1 KiB more than it asks for


def capability(device: cl.Device) -> int:
    """Its compute capability times ten, or 0 for another vendor's device."""
    if "cl_nv_device_attribute_query" not in device.extensions:
        return 0
    return 10 * device.compute_capability_major_nv + device.compute_capability_minor_nv


def _setting() -> str:
    if (wanted := os.environ.get("TS_OPENCL_TENSOR_CORES", "")) not in ("", "0", "1"):
        raise ValueError(f"TS_OPENCL_TENSOR_CORES must be 0 or 1, not {wanted!r}")
    return wanted


def instructions_of(device: cl.Device) -> tuple[MatrixInstruction, ...]:
    return tuple(each for each in INSTRUCTIONS if _setting() != "0" and capability(device) in each.capabilities)


def splits_floats(device: cl.Device) -> bool:
    """By default, only where it is known to pay. Six products on a consumer's card take as long as one in float32."""
    return _setting() == "1" or capability(device) in WGMMA.capabilities


class NvidiaBuilder(KernelBuilder):
    """wgmma, and more than 48 KiB of local memory, need the target sm_90a, which no build option selects.

    So such a program is first built with those instructions as comments, and small arrays. Then its PTX is put right.
    """

    def built_from(self, batch: Batch) -> cl.Program:
        source = program_of(batch)
        if f'"{WGMMA.name}.' not in source:
            return super().built_from(batch)
        source = source.replace(f'"{WGMMA.name}.', f'"{_HIDDEN}{WGMMA.name}.')
        source = source.replace("\nvoid task_", "\n__attribute__((always_inline)) void task_")  # or wgmma would wait
        source = _SCRATCH.sub(lambda match: f"{match[1]}{min(int(match[2]), _VECTORS_ALLOWED)}", source)
        ptx = self.compiled(source).binaries[0].decode().replace(_HIDDEN, "")
        ptx = re.sub(r"\.target sm_90\b", ".target sm_90a", ptx)
        for kernel in batch:
            if any(f'"{WGMMA.name}.' in part for part in kernel.parts):
                ptx = _with_room(
                    ptx, kernel.name, 64 * int(_SCRATCH.findall(kernel.parts[-1])[0][1]), kernel.group_size
                )
        return self.compiled([self.device], [ptx.encode()])


def _with_room(ptx: str, kernel: str, local_bytes: int, group_size: int) -> str:
    """The kernel gets its local memory, and few enough registers that a core holds two groups if their memory fits."""
    ptx, found = re.subn(rf"(\.shared [^;]*{kernel}[^;\[]*\[)\d+", rf"\g<1>{local_bytes}", ptx)
    if found != 1:
        raise cl.Error(f"the PTX of {kernel} has {found} arrays in local memory, where one was expected")
    groups = min(_CORE_BYTES // (local_bytes + 1024), 512 // group_size)
    return re.sub(rf"(\.entry {kernel}\([^{{]*)", rf"\1.minnctapersm {groups}\n", ptx)
