"""The NumPy evaluator: short, plainly right, and the host for every other evaluator."""

from collections.abc import Iterable

from tensor_stream.backend import Evaluator, Kernel, dtypes, hookimpl

from .evaluator import ReferenceEvaluator
from .halves import WITHOUT_ARITHMETIC, in_float32
from .images import IMAGE_KERNELS
from .kernels import KERNELS
from .pooling import POOLING_KERNELS


@hookimpl
def ts_evaluators() -> Iterable[Evaluator]:
    return [ReferenceEvaluator()]


@hookimpl
def ts_kernels() -> Iterable[Kernel]:
    for op_type, function in (KERNELS | IMAGE_KERNELS | POOLING_KERNELS).items():
        if op_type in WITHOUT_ARITHMETIC:
            yield Kernel(ReferenceEvaluator.name, op_type, function)
        else:
            yield Kernel(ReferenceEvaluator.name, op_type, function, dtypes.ALL - dtypes.HALVES)
            yield Kernel(ReferenceEvaluator.name, op_type, in_float32(function), dtypes.HALVES)
