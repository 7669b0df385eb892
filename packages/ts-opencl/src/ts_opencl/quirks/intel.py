"""Intel's GPUs, whose compute units are not cores, and whose work-items have few registers."""

import pyopencl as cl

# With more, a product fetches so much at each step that it spills registers. It also lets a core hold four groups.
LOCAL_BYTES = 16 * 1024


def _is_intel_gpu(device: cl.Device) -> bool:
    return bool(device.type & cl.device_type.GPU) and "Intel" in device.vendor


def local_bytes_for(device: cl.Device) -> int:
    """How much local memory a work-group should use at most."""
    return min(device.local_mem_size, LOCAL_BYTES) if _is_intel_gpu(device) else device.local_mem_size


def units_per_core(device: cl.Device) -> int:
    """A core runs whole work-groups. For an Intel GPU, all drivers but Mesa's count its execution units instead.

    pyopencl cannot ask how many a core has, so extensions tell the generation. Ice Lake passes for its successor, and
    two of its small cores count as one.
    """
    if not _is_intel_gpu(device) or device.platform.name == "rusticl":
        return 1
    extensions = device.extensions.split()
    if "cl_intel_subgroup_2d_block_io" in extensions:  # Xe2 and Ponte Vecchio, whose units are twice as wide
        return 8
    return 16 if "cl_intel_subgroup_local_block_io" in extensions else 8
