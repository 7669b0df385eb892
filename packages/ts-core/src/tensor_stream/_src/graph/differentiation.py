"""What one call of `gradients` has built. Mixed precision needs that, to scale the loss of an unchanged program."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .tensor import Tensor


@dataclass(eq=False)
class Differentiation:
    """Each of its operations refers to it. It leads from its `seeds`, the first gradients, to those of its `xs`."""

    xs: set[Tensor]
    is_scaled: bool  # by the program itself
    is_linear: bool = True  # in its seeds, which a program's own gradient rule need not be
    seeds: set[Tensor] = field(default_factory=set)
    results: set[Tensor] = field(default_factory=set)
