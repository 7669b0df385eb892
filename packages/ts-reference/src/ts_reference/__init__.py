"""The NumPy evaluator: short, plainly right, and the host for every other evaluator."""

from collections.abc import Iterable

from tensor_stream.backend import Evaluator, Kernel, hookimpl

from .evaluator import ReferenceEvaluator
from .images import IMAGE_KERNELS
from .kernels import KERNELS
from .pooling import POOLING_KERNELS


@hookimpl
def ts_evaluators() -> Iterable[Evaluator]:
    return [ReferenceEvaluator()]


@hookimpl
def ts_kernels() -> Iterable[Kernel]:
    kernels = KERNELS | IMAGE_KERNELS | POOLING_KERNELS
    return [Kernel(ReferenceEvaluator.name, op_type, function) for op_type, function in kernels.items()]
