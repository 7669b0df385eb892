"""The terms of fused attention. A pass sweeps over the scores a block at a time, and stores none of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from tensor_stream.backend import DType, dtypes

from .matrices import Matrices
from .terms import Term


class Step(NamedTuple):
    """A formula of `{0}`, which is a score or a weight, and of operands whose strides count rows of their own."""

    formula: str
    operands: Sequence[Matrices] = ()
    support: str = ""


class Steps(NamedTuple):
    """The way from a product of a query and a key to its score, that from the softmax to the weight, and both back."""

    score: Sequence[Step]
    weight: Sequence[Step]
    score_grad: Sequence[Step]
    weight_grad: Sequence[Step]
    exponential: Sequence[Step]


class AttentionPass(Term):
    """It gives the "result", or the gradient for the "queries", or those for the "keys" and values. It never fuses.

    A tile has some of the keys in the last case, and else some of the queries. So each sum is one tile's, in one order.
    `stacks` are the query, key, value and grad. `statistics` have a number for each query.
    """

    def __init__(
        self,
        role: Literal["result", "queries", "keys"],
        stacks: Mapping[str, Matrices],
        statistics: Mapping[str, Term],
        steps: Steps,
        batches: int,
    ) -> None:
        self.role, self.stacks, self.statistics, self.steps, self.batches = role, stacks, statistics, steps, batches
        self.stored = [*(each.source for each in stacks.values()), *statistics.values()]
        self.computed = [each.source for step in (*steps.score, *steps.weight) for each in step.operands]
        self.queries, self.keys = stacks["query"].rows.size, stacks["key"].rows.size
        self.outputs: dict[str, Output] = {}
        super().__init__(dtypes.float32, 1, [*self.stored, *self.computed])


class Output(Term):
    """One of the arrays that a pass writes. The rows of so many `heads` are interleaved."""

    def __init__(self, source: AttentionPass, name: str, dtype: DType, size: int, heads: int = 1) -> None:
        super().__init__(dtype, size, [source])
        self.heads, source.outputs[name] = heads, self
