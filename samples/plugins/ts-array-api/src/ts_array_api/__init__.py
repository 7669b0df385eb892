"""An evaluator for each installed library that follows the Python array API standard."""

from collections.abc import Iterable
from importlib.util import find_spec

from tensor_stream.backend import Evaluator, Kernel, hookimpl

from .evaluator import ArrayApiEvaluator

EVALUATORS = [
    ArrayApiEvaluator("array_api_strict", "array_api_strict", speed=0.1),
    ArrayApiEvaluator("cupy", "array_api_compat.cupy"),
    # PyTorch holds wide unsigned integers, but has few functions for them.
    ArrayApiEvaluator("torch", "array_api_compat.torch", without={"uint16", "uint32", "uint64"}),
]


@hookimpl
def ts_evaluators() -> Iterable[Evaluator]:
    return [each for each in EVALUATORS if find_spec(each.name)]


@hookimpl
def ts_kernels(evaluator: str) -> Iterable[Kernel]:
    return [kernel for each in EVALUATORS if each.name == evaluator for kernel in each.kernels()]
