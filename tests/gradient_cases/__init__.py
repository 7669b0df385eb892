"""Cases for the gradient rules. Each module has CASES, {name: (function, *arrays)}, and may have NOT_DIFFERENTIABLE."""

from support import normal


def real(*shape, seed=0):
    return normal(*shape, dtype="float64", seed=seed)
