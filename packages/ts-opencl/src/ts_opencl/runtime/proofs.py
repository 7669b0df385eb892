"""A matrix instruction proves itself before its first use on a device. Products of whole numbers must be exact."""

import warnings
from collections.abc import Iterable

import numpy as np

from tensor_stream.backend import DType, Node, Segment, Value, dtypes, errors

from ..codegen.gpu.instructions import MatrixInstruction
from ..codegen.schedule import ANY_PRODUCT, Schedule
from ..compiler import compile_segment
from ..lowering.matmul import MAT_MUL
from .binding import Binding
from .driver import Driver
from .programs import Refused

_SIDE = 72  # so that a tile's edges, and more than one step, are tried


def give_up(driver: Driver, instruction: MatrixInstruction, reason: str) -> None:
    driver.refused.add(instruction.name)
    remark = f"{driver.device.name.strip()} {reason.splitlines()[0]}, so its products do without {instruction.name}"
    warnings.warn(remark, RuntimeWarning, stacklevel=1)


def hold(uses: Iterable[tuple[MatrixInstruction, DType]], like: Segment, driver: Driver, schedule: Schedule) -> bool:
    """Whether all these instructions work. The first that does not is given up."""
    for instruction, dtype in uses:
        if instruction.name in driver.refused:
            return False
        if (instruction.name, dtype) not in driver.proven:
            forced = schedule.changed({ANY_PRODUCT: {"planes": 3}}, instructions=(instruction,))
            if reason := _failure(dtype, like, driver, forced):
                give_up(driver, instruction, reason)
                return False
            driver.proven.add((instruction.name, dtype))
    return True


def _failure(dtype: DType, like: Segment, driver: Driver, schedule: Schedule) -> str | None:
    """Each factor is read both ways round. In float32, the left one has more bits than one plane holds."""
    random, largest = np.random.default_rng(0), 2**16 if dtype is dtypes.float32 else 1
    a, b = (random.integers(-limit, limit + 1, (_SIDE, _SIDE)) for limit in (largest, 1))
    left, right, *results = (Value(dtype, a.shape) for _ in range(4))
    segment, origin = Segment(like.device, feeds=[left, right], fetches=results), like.steps[0][0].origin
    for result, flag in zip(results, (False, True)):
        node = Node(MAT_MUL.op_type, (left, right), {"transpose_a": flag, "transpose_b": flag}, (result,), origin)
        segment.steps.append((node, MAT_MUL))
    try:
        binding = Binding(segment, compile_segment(segment, schedule), driver)
        got, _ = binding.run([each.astype(dtype.numpy) for each in (a, b)], ())
    except (Refused, errors.InternalError) as error:
        return str(error)
    return None if np.array_equal(np.array(got, np.float32), [a @ b, a.T @ b.T]) else "gets a product wrong"
