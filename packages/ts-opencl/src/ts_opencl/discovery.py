"""Finding the OpenCL devices that work."""

import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyopencl as cl

from tensor_stream.backend import Device, Evaluator, Program, Segment, dtypes, errors

from .codegen.cpu.schedule import CpuSchedule
from .codegen.gpu.schedule import GpuSchedule
from .codegen.schedule import Limits, Schedule
from .compiler import MOST_ELEMENTS
from .ir.sizes import ceil_div
from .quirks import intel, nvidia, oclgrind, pocl
from .quirks.loop_watch import Watched
from .quirks.probe import runs_long_loops
from .quirks.short_loops import ShortLoopSchedule
from .runtime import watchdog
from .runtime.building import KernelBuilder
from .runtime.driver import Driver, is_discrete, is_gpu
from .runtime.replay import Replay
from .tuning.storage import tuned

_ADVICE = "install your GPU's OpenCL driver, or PoCL for the CPU (on Debian: apt install pocl-opencl-icd)"
_GPU_LOCAL_BYTES = 16 * 1024  # what the GPU schedule cannot do without


class Target(NamedTuple):
    """A working device, and the schedules that suit it, best first."""

    driver: Driver
    schedules: Sequence[Schedule]
    limits: Limits  # as the device reports them

    @property
    def ends_loops_early(self) -> bool:
        return isinstance(self.schedules[0], ShortLoopSchedule)

    def compile(self, segment: Segment) -> Program:
        if self.ends_loops_early:
            return Watched(segment, self.driver, self.schedules[0])
        return Replay(segment, self.driver, self.schedules)


def discover(evaluator: Evaluator) -> dict[Device, Target]:
    """The working devices, fastest first."""
    working, problems = [], []
    with pocl.writable_folder() as pocl_folder:
        listed = _listed()
    for alias, found in listed.items():
        try:
            working.append((alias, _tried(found, pocl_folder)))
        except errors.OpError as error:
            problems.append(str(error))
        except cl.Error as error:
            problems.append(f"{found.name.strip()} cannot be opened: {error}")
    if not working:
        raise RuntimeError("; ".join([*(problems or ["no OpenCL device was found"]), _ADVICE]))
    for problem in problems:
        warnings.warn(f"an OpenCL device is ignored: {problem}; update or reinstall its driver", stacklevel=1)
    speeds = _speeds([target for _, target in working])
    ranked = sorted(zip(speeds, working), key=lambda pair: -pair[0])
    return {
        _described(evaluator, index, alias, target, speed): target
        for index, (speed, (alias, target)) in enumerate(ranked)
    }


def _listed() -> dict[str, cl.Device]:
    """The devices by alias. A driver that is installed twice counts once, and a platform with no devices not at all."""
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # how the loader says that there are none
        return {}
    distinct: dict[tuple[str, ...], Sequence[cl.Device]] = {}
    for platform in platforms:
        with suppress(cl.Error):
            if devices := platform.get_devices():
                distinct.setdefault((platform.name, platform.version, *(device.name for device in devices)), devices)
    return {
        f"/ts:opencl:{number}:{n}": device
        for number, devices in enumerate(distinct.values())
        for n, device in enumerate(devices)
    }


def _tried(device: cl.Device, pocl_folder: Path) -> Target:
    wanted = os.environ.get("TS_OPENCL_SCHEDULE") or ("gpu" if is_gpu(device) else "cpu")
    if wanted not in ("cpu", "gpu"):
        raise ValueError(f"TS_OPENCL_SCHEDULE must be 'cpu' or 'gpu', not {wanted!r}")
    _require_arithmetic(device)
    builders: dict[str, Callable[[cl.CommandQueue], KernelBuilder]] = {
        pocl.PLATFORM: partial(pocl.PoclBuilder, folder=pocl_folder),
        nvidia.PLATFORM: nvidia.NvidiaBuilder,
        oclgrind.PLATFORM: oclgrind.OclgrindBuilder,
    }
    driver, local_bytes = Driver(device, builders.get(device.platform.name, KernelBuilder)), device.local_mem_size
    largest_group = min(device.max_work_group_size, device.max_work_item_sizes[0])
    limits = Limits(
        cores=_cores(device),
        vector_bytes=4 * min(max(device.native_vector_width_float, 4), 16 if local_bytes >= 4096 else 4),
        local_bytes=intel.local_bytes_for(device),
        argument_bytes=device.max_parameter_size,
        group_size=min(_group_size(), 1 << largest_group.bit_length() - 1),
        instructions=nvidia.instructions_of(device),
        splits_floats=nvidia.splits_floats(device),
        rounds_correctly=_rounds_correctly(device),
    )
    driver.work_allowed = watchdog.work_allowed(device, limits.cores)
    if not runs_long_loops(driver):
        return Target(driver, [ShortLoopSchedule(limits)], limits)
    if wanted == "gpu" and largest_group >= 32 and local_bytes >= _GPU_LOCAL_BYTES:
        return Target(driver, [tuned(GpuSchedule(limits), device), CpuSchedule(limits)], limits)
    return Target(driver, [tuned(CpuSchedule(limits), device)], limits)


def _rounds_correctly(device: cl.Device) -> bool:
    return bool(device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT)


def _require_arithmetic(device: cl.Device) -> None:
    """The embedded profile lets a device do without these."""
    needs = {
        "64-bit integers": device.profile == "FULL_PROFILE" or "cles_khr_int64" in device.extensions,
        "infinities and NaNs": device.single_fp_config & cl.device_fp_config.INF_NAN,
        "rounding to nearest": device.single_fp_config & cl.device_fp_config.ROUND_TO_NEAREST,
    }
    if lacking := [name for name, is_met in needs.items() if not is_met]:
        raise errors.UnimplementedError(None, None, f"{device.name.strip()} has no {' and no '.join(lacking)}")


def _group_size() -> int:
    if (wanted := os.environ.get("TS_OPENCL_GROUP_SIZE") or "256") not in ("32", "64", "128", "256"):
        raise ValueError(f"TS_OPENCL_GROUP_SIZE must be 32, 64, 128 or 256, not {wanted!r}")
    return int(wanted)


def _cores(device: cl.Device) -> int:
    return ceil_div(device.max_compute_units, intel.units_per_core(device))


def _speeds(targets: Sequence[Target]) -> list[float]:
    """A discrete card outranks every integrated GPU, which shares the CPU's memory and power, whatever their cores."""
    rated = [(target.driver.device, _speed(target)) for target in targets]
    lead = max((speed for device, speed in rated if is_gpu(device) and not is_discrete(device)), default=0)
    return [speed + lead * (is_discrete(device) and speed > 1) for device, speed in rated]


def _speed(target: Target) -> float:
    if target.ends_loops_early:
        return 0.1  # slower than the host, so it is used only when it is asked for
    device = target.driver.device
    per_core = 32 if is_gpu(device) else 1
    return 1 + _cores(device) * per_core * max(device.max_clock_frequency, 1000) / 2000


def _described(evaluator: Evaluator, index: int, alias: str, target: Target, speed: float) -> Device:
    device = target.driver.device
    lacking = {dtypes.string} if "cl_khr_fp64" in device.extensions else {dtypes.string, dtypes.float64}
    return Device(
        evaluator,
        index,
        kind="gpu" if is_gpu(device) else "cpu",
        description=f"{device.name.strip()}, {device.platform.name.strip()}",
        speed=speed,
        dtypes=dtypes.ALL - lacking,
        max_elements=MOST_ELEMENTS,
        aliases=(alias,),
        runs_scans=not target.ends_loops_early,
        limits={
            "driver": f"{device.driver_version.strip()}, {device.opencl_c_version.strip()}",
            "cores": str(_cores(device)),
            "memory": _in_units(device.global_mem_size),
            "largest buffer": _in_units(device.max_mem_alloc_size),
            "local memory": _in_units(device.local_mem_size),
            "largest work-group": str(device.max_work_group_size),
        },
    )


def _in_units(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, 3)
    return f"{size / 1024**power:.4g} {('bytes', 'KiB', 'MiB', 'GiB')[power]}"
