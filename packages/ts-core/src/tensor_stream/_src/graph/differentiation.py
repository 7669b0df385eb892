"""What one call of `gradients` has built. Mixed precision needs that, to scale the loss of an unchanged program."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .tensor import Tensor


@dataclass(eq=False)
class Differentiation:
    """Each of its operations refers to it. Its `results` are linear in its `seeds`, its first gradients."""

    is_scaled: bool  # by the program itself
    seeds: set[Tensor] = field(default_factory=set)
    results: set[Tensor] = field(default_factory=set)
