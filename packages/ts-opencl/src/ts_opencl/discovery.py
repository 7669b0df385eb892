"""Finding the OpenCL devices that work."""

import os
import warnings

import pyopencl as cl

from tensor_stream.backend import Device, Evaluator, dtypes

from .codegen.cpu import CpuSchedule
from .codegen.gpu import GpuSchedule
from .codegen.schedule import Limits, Schedule
from .driver import Driver

_ADVICE = "install your GPU's OpenCL driver, or PoCL for the CPU (apt install pocl-opencl-icd)"


def discover(evaluator: Evaluator) -> dict[Device, Driver]:
    """The working devices, fastest first."""
    working, problems = [], []
    for alias, found in _listed().items():
        try:
            driver = Driver(found, _schedule_for(found))
            driver.build("kernel void probe(global int *out) { *out = 1; }")
            working.append((alias, driver))
        except cl.Error as error:
            problems.append(f"{found.name.strip()} cannot build a kernel ({error})")
    if not working:
        raise RuntimeError("; ".join([*(problems or ["no OpenCL device was found"]), _ADVICE]))
    for problem in problems:
        warnings.warn(f"an OpenCL device is ignored: {problem}; update or reinstall its driver", stacklevel=1)
    working.sort(key=lambda pair: -_speed(pair[1].device))
    return {_described(evaluator, index, alias, driver.device): driver for index, (alias, driver) in enumerate(working)}


def _listed() -> dict[str, cl.Device]:
    """Every platform's devices by alias. A driver that is installed twice counts once."""
    try:
        platforms = {(platform.name, platform.version): platform for platform in cl.get_platforms()}
    except cl.Error:  # how the loader says that there are none
        return {}
    listed: dict[str, cl.Device] = {}
    for number, platform in enumerate(platforms.values()):
        try:
            listed |= {f"/ts:opencl:{number}:{n}": device for n, device in enumerate(platform.get_devices())}
        except cl.Error:  # how a platform says that it has none
            continue
    return listed


def _is_gpu(device: cl.Device) -> bool:
    return bool(device.type & (cl.device_type.GPU | cl.device_type.ACCELERATOR))


def _speed(device: cl.Device) -> float:
    per_unit = 32 if _is_gpu(device) else 1
    return 1 + device.max_compute_units * per_unit * max(device.max_clock_frequency, 1000) / 2000


def _schedule_for(device: cl.Device) -> Schedule:
    wanted = os.environ.get("TS_OPENCL_SCHEDULE") or ("gpu" if _is_gpu(device) else "cpu")
    if wanted not in ("cpu", "gpu"):
        raise ValueError(f"TS_OPENCL_SCHEDULE must be 'cpu' or 'gpu', not {wanted!r}")
    limits = Limits(
        cores=device.max_compute_units,
        vector_bytes=4 * min(max(device.native_vector_width_float, 4), 16),
        local_bytes=device.local_mem_size,
        argument_bytes=device.max_parameter_size,
    )
    largest_group = min(device.max_work_group_size, device.max_work_item_sizes[0])
    return GpuSchedule(limits) if wanted == "gpu" and largest_group >= GpuSchedule.group_size else CpuSchedule(limits)


def _described(evaluator: Evaluator, index: int, alias: str, device: cl.Device) -> Device:
    lacking = {dtypes.string} if "cl_khr_fp64" in device.extensions else {dtypes.string, dtypes.float64}
    return Device(
        evaluator,
        index,
        kind="gpu" if _is_gpu(device) else "cpu",
        description=f"{device.name.strip()}, {device.platform.name.strip()}",
        speed=_speed(device),
        dtypes=dtypes.ALL - lacking,
        max_elements=2**31 - 2**20,  # kernels index with int, and step a little past the end
        aliases=(alias,),
        limits={
            "driver": f"{device.driver_version.strip()}, {device.opencl_c_version.strip()}",
            "compute units": str(device.max_compute_units),
            "memory": _in_units(device.global_mem_size),
            "largest buffer": _in_units(device.max_mem_alloc_size),
            "local memory": _in_units(device.local_mem_size),
            "largest work-group": str(device.max_work_group_size),
        },
    )


def _in_units(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, 3)
    return f"{size / 1024**power:.4g} {('bytes', 'KiB', 'MiB', 'GiB')[power]}"
