"""The tensors that do not depend on the inputs: variables, and what is computed from them and from constants."""

from collections.abc import Iterable, Mapping

import numpy as np

import tensor_stream as tf
from tensor_stream import extend
from tensor_stream.extend import OP_TYPES

from .building import Value, constant

_ALWAYS_FOLDED = 4096  # elements. A larger result is folded only if it takes no more room than its operands.


class Constants(dict[tf.Tensor, Value]):
    def __init__(self, session: tf.Session, inputs: Iterable[tf.Tensor], fixed: Mapping[tf.Tensor, Value]) -> None:
        super().__init__(fixed)
        self._session, self._inputs = session, set(inputs)
        self._seen: set[tf.Operation] = set()

    def find(self, operations: Iterable[tf.Operation]) -> None:
        for op in operations:
            if op not in self._seen:
                self._seen.add(op)
                for tensor, value in zip(op.outputs, self._outputs(op)):
                    if tensor not in self._inputs:
                        self.setdefault(tensor, value)

    def _outputs(self, op: tf.Operation) -> list[Value]:
        if any(x.dtype is tf.string for x in (*op.inputs, *op.outputs)):
            return []
        if op.type == "VariableV2":
            return [constant(self._session.run(op.outputs[0]), op.name)]
        if len(op.outputs) == 1 and (known := extend.static_value(op.outputs[0])) is not None and known.dtype != object:
            return [constant(known, op.name if known.size > 64 else "constant")]
        if conditional := extend.conditional_of(op):
            if conditional.predicate not in self:
                return []
            taken = conditional.then_branch if self[conditional.predicate].array else conditional.else_branch
            self.find(taken.operations)
            return [self[y] for y in taken.results] if all(y in self for y in taken.results) else []
        is_foldable = OP_TYPES[op.type].pure and op.type != "LoopVariable" and op.outputs and op.inputs
        if not is_foldable or any(x not in self for x in op.inputs):
            return []
        inputs = [self[x] for x in op.inputs]
        return inputs if op.type in ("Identity", "PlaceholderWithDefault") else _computed(op, inputs)


def _computed(op: tf.Operation, inputs: list[Value]) -> list[Value]:
    arrays = [x.known("it") for x in inputs]
    limit, label = max(_ALWAYS_FOLDED, sum(map(np.size, arrays))), max(inputs, key=lambda x: x.known("it").size).source
    with tf.Graph().as_default(), tf.Session(evaluator="reference", precision="float32") as session:
        outputs = OP_TYPES[op.type].build_operation(*map(tf.constant, arrays), **extend.attributes(op)).outputs
        if any((y.shape.num_elements() or 0) > limit for y in outputs):
            return []
        return [constant(array, label) for array in session.run(outputs)]
