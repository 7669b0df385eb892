"""What this evaluator can run, and the terms that each op type becomes."""

from . import (
    activations,
    batch_norm,
    convolution,
    depthwise,
    elementwise,
    layout,
    matmul,
    pooling,
    random,
    reductions,
    rows,
    sorting,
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
        activations,
        random,
        rows,
        sorting,
    )
    for kernel in family.KERNELS
]
