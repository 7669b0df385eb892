"""Recognising several operations as one thing.

A pattern is a name, which must stand for the same tensor wherever it occurs; "_" for any tensor; a number for a
constant scalar; or `(op_type, *inputs)`. Sums and products match in either order.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import tensor_stream as tf

from .constants import Constants

Match: TypeAlias = Mapping[str, tf.Tensor]


class Named(NamedTuple):
    name: str
    pattern: Any


class Output(NamedTuple):
    """One output of an operation that has several. The name stands for the first, and so for the operation."""

    position: int
    name: str
    pattern: Any


class Either:
    def __init__(self, *patterns: Any) -> None:
        self.patterns = patterns


# As it is built here, and by several releases of TensorFlow.
_NOISE = Either(("RandomUniform", "_"), ("AddV2", ("Mul", ("RandomUniform", "_"), 1), 0))
_INACTIVE_DROPOUT = (
    ("SelectV2", ("GreaterEqual", _NOISE, 0), Either(("Mul", "x", 1), ("RealDiv", "x", 1)), "_"),
    ("Mul", ("Cast", ("GreaterEqual", _NOISE, 0)), ("Mul", "x", 1)),
    ("Mul", ("Floor", ("AddV2", 1, _NOISE)), ("RealDiv", "x", 1)),
)


class Matcher:
    def __init__(self, constants: Constants, boundary: Sequence[tf.Tensor]) -> None:
        self.constants, self._boundary = constants, set(boundary)
        self.aliases: dict[tf.Tensor, tf.Tensor] = {}  # for a loop's variables that always equal another tensor
        self._dropouts: dict[tf.Tensor, tf.Tensor | None] = {}

    def match(self, pattern: Any, tensor: tf.Tensor, **bound: tf.Tensor) -> Match | None:
        return next(self._matches(pattern, tensor, bound), None)

    def source(self, tensor: tf.Tensor) -> tf.Tensor:
        """The tensor of which this is a copy. Dropout at a rate of zero is a copy too."""
        while tensor not in self._boundary:
            if tensor in self.aliases:
                tensor = self.aliases[tensor]
            elif tensor.op.type in ("Identity", "IdentityN", "StopGradient", "EnsureShape"):
                tensor = tensor.op.inputs[tensor.value_index]
            elif (kept := self.before_dropout(tensor)) is not None:
                tensor = kept
            else:
                break
        return tensor

    def before_dropout(self, tensor: tf.Tensor) -> tf.Tensor | None:
        if tensor not in self._dropouts:
            found = (each for form in _INACTIVE_DROPOUT for each in self._operation_matches(form, tensor, {}))
            self._dropouts[tensor] = next((each["x"] for each in found), None)
        return self._dropouts[tensor]

    def _matches(self, pattern: Any, tensor: tf.Tensor, bound: Match) -> Iterator[Match]:
        tensor = self.source(tensor)
        if isinstance(pattern, str):
            if pattern == "_" or bound.get(pattern, tensor) is tensor:
                yield {**bound, pattern: tensor}
        elif isinstance(pattern, int):
            if tensor in self.constants and self.constants[tensor].known("it").tolist() == pattern:
                yield bound
        elif isinstance(pattern, Either):
            for each in pattern.patterns:
                yield from self._matches(each, tensor, bound)
        elif isinstance(pattern, Named):
            yield from self._all_match([pattern.name, pattern.pattern], [tensor, tensor], bound)
        elif isinstance(pattern, Output):
            if tensor.value_index == pattern.position:
                yield from self._matches(Named(pattern.name, pattern.pattern), tensor.op.outputs[0], bound)
        else:
            yield from self._operation_matches(pattern, tensor, bound)

    def _operation_matches(self, pattern: Sequence[Any], tensor: tf.Tensor, bound: Match) -> Iterator[Match]:
        op, (op_type, *inputs) = tensor.op, pattern
        if op.type == op_type and len(op.inputs) == len(inputs) and tensor not in self._boundary:
            yield from self._all_match(inputs, op.inputs, bound)
            if op_type in ("AddV2", "Mul", "SquaredDifference"):
                yield from self._all_match(inputs, op.inputs[::-1], bound)

    def _all_match(self, patterns: Sequence[Any], tensors: Sequence[tf.Tensor], bound: Match) -> Iterator[Match]:
        if not patterns:
            yield bound
            return
        for more in self._matches(patterns[0], tensors[0], bound):
            yield from self._all_match(patterns[1:], tensors[1:], more)
