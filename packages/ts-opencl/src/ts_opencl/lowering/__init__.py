"""What this evaluator can run, and the terms that each op type becomes."""

from . import (
    activations,
    attention,
    batch_norm,
    casts,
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
        casts,
        elementwise,
        transcendental,
        layout,
        reductions,
        matmul,
        attention,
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
