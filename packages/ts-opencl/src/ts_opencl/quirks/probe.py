"""Tries a device out, since one that is listed may not work."""

import numpy as np

from tensor_stream.backend import errors

from ..codegen.launches import KernelSource
from ..runtime.driver import Driver
from ..runtime.programs import Refused

_FEW, _MANY = 5, 2**16 + 8  # Mesa's llvmpipe gives a work-item 65,535 rounds
_SOURCE = """kernel void loop_probe(global uint *rounds) {
    if (!rounds)
        return;
    uint power = 1;
    for (uint left = rounds[get_global_id(0)]; left; left--)
        power *= 3;
    rounds[get_global_id(0)] = power;
}"""


def runs_long_loops(driver: Driver) -> bool:
    """Raises an OpError if the device cannot do even a short one."""
    rounds = driver.upload(np.array([_FEW, _MANY], np.uint32))
    try:
        ((kernel, _),) = driver.programs.kernels(
            [KernelSource("loop_probe", (_SOURCE,), ("global uint *",), 1)], rounds
        )
    except Refused as reason:
        raise errors.InternalError(None, None, f"{driver.device.name.strip()} {reason}") from None
    kernel.set_arg(0, rounds.buffer)
    driver.run((), [(kernel, (2,), (1,))], ())
    short, long = driver.download(rounds).tolist()
    if short != 3**_FEW:
        problem = f"{driver.device.name.strip()} runs a kernel wrongly: it gives {short} for 3 ** {_FEW}"
        raise errors.InternalError(None, None, problem)
    return bool(long == pow(3, _MANY, 2**32))
