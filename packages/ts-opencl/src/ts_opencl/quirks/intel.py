"""Intel's GPUs, whose compute units are not cores."""

import pyopencl as cl


def units_per_core(device: cl.Device) -> int:
    """A core runs whole work-groups. For an Intel GPU, all drivers but Mesa's count its execution units instead.

    pyopencl cannot ask how many a core has, so extensions tell the generation. Ice Lake passes for its successor, and
    two of its small cores count as one.
    """
    if not device.type & cl.device_type.GPU or "Intel" not in device.vendor or device.platform.name == "rusticl":
        return 1
    extensions = device.extensions.split()
    if "cl_intel_subgroup_2d_block_io" in extensions:  # Xe2 and Ponte Vecchio, whose units are twice as wide
        return 8
    return 16 if "cl_intel_subgroup_local_block_io" in extensions else 8
