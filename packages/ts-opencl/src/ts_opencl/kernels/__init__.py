"""What this evaluator can run, and the terms that each op type becomes."""

from . import (
    convolution,
    depthwise,
    elementwise,
    layout,
    matmul,
    moments,
    pooling,
    random,
    rectifiers,
    reductions,
    rows,
)

KERNELS = [
    kernel
    for family in (
        elementwise,
        layout,
        reductions,
        matmul,
        convolution,
        depthwise,
        pooling,
        moments,
        rectifiers,
        random,
        rows,
    )
    for kernel in family.KERNELS
]
