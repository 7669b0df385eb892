"""The OpenCL evaluator: a compiler from segments to a few fused kernels."""

from collections.abc import Iterable

from tensor_stream.backend import Evaluator, Kernel, hookimpl

from .evaluator import OpenCLEvaluator
from .lowering import KERNELS
from .lowering.elementwise import elementwise

__all__ = ["elementwise"]


@hookimpl
def ts_evaluators() -> Iterable[Evaluator]:
    return [OpenCLEvaluator()]


@hookimpl
def ts_kernels() -> Iterable[Kernel]:
    return KERNELS
