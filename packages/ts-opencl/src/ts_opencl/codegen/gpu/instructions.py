"""The matrix instructions that products can use. Another vendor's is another row, with its templates."""

from collections.abc import Container
from typing import NamedTuple

from tensor_stream.backend import DType, dtypes


class MatrixInstruction(NamedTuple):
    """`templates/{family}_support.cl` spells it, and `{family}_multiply.cl` does one step of a product with it."""

    name: str
    family: str
    dtypes: Container[DType]
    capabilities: range  # NVIDIA's compute capabilities that have it, times ten
    depth: int  # of one instruction
    copies_async: bool = True  # whether cp.async comes with it


WGMMA = MatrixInstruction("wgmma", "wgmma", dtypes.HALVES, range(90, 91), 16)
MMA = MatrixInstruction("mma.sync.m16n8k16", "mma", dtypes.HALVES, range(80, 1000), 16)
SHORT_MMA = MatrixInstruction(
    "mma.sync.m16n8k8", "mma", frozenset({dtypes.float16}), range(75, 1000), 8, copies_async=False
)

INSTRUCTIONS = (WGMMA, MMA, SHORT_MMA)  # best first
