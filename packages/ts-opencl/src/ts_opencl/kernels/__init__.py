"""What this evaluator can run, and the terms that each op type becomes."""

from . import (
    batch_norm,
    convolution,
    depthwise,
    elementwise,
    layout,
    matmul,
    pooling,
    random,
    rectifiers,
    reductions,
    rows,
    transcendental,
)

KERNELS = [
    kernel
    for family in (
        elementwise,
        transcendental,
        layout,
        reductions,
        matmul,
        convolution,
        depthwise,
        pooling,
        batch_norm,
        rectifiers,
        random,
        rows,
    )
    for kernel in family.KERNELS
]
