"""The Gaussian error linear unit (Hendrycks and Gimpel, 2016)."""

import math
from typing import Any

from ...autodiff.decompositions import gradient_from_decomposition
from ...graph import dtypes
from ...graph.tensor import Tensor
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.arithmetic import EXP
from ..basic.casts import widened
from ..basic.sources import convert_to_tensor
from ..math.error_function import ERFC
from ..math.sigmoids import TANH

_LINEAR = math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR

GELU = OpDef("Gelu", dtypes=dtypes.FLOATS)
GELU_GRAD = OpDef("GeluGrad", dtypes=dtypes.FLOATS)  # of the result's gradient and the features
GELU.gradient(lambda op, grad: GELU_GRAD.build(grad, op.inputs[0], **op._attrs))
GELU_GRAD.gradient(gradient_from_decomposition)


def gelu(features: Any, approximate: bool = False, name: str | None = None) -> Tensor:
    """`features` times the standard normal distribution function of them. `approximate` takes that from a tanh."""
    return GELU.build(convert_to_tensor(features), approximate=bool(approximate), name=name)


def _distribution(x: Value, approximate: bool) -> Value:
    return 0.5 + 0.5 * TANH(x * (_LINEAR + _CUBIC * (x * x))) if approximate else 0.5 * ERFC(x * -math.sqrt(0.5))


@GELU.decomposition
@widened
def _decompose_gelu(x: Value, approximate: bool) -> Value:
    return x * _distribution(x, approximate)


@GELU_GRAD.decomposition
@widened
def _decompose_gelu_grad(grad: Value, x: Value, approximate: bool) -> Value:
    below = _distribution(x, approximate)
    if not approximate:
        return grad * (below + x * EXP(-0.5 * (x * x)) * (_LINEAR / 2))
    bell = 2 * below * (1 - below) * x  # zero for a large x, before its powers can overflow
    return grad * (below + bell * _LINEAR + bell * x * x * (3 * _CUBIC))
