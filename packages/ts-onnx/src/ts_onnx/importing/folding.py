"""Computing once, while a model loads, what does not depend on its inputs: axes, shapes and rearranged weights."""

from collections.abc import Callable, Sequence

import onnx

import tensor_stream as tf

from . import protos
from .packing import Operand
from .values import Value

# In elements. A result is folded if it is small, no larger than an operand, or a moderate join of its operands.
_SMALL, _MODERATE = 2**12, 2**22

Operands = Sequence[Operand | None]


def folded(build: Callable[[Operands], list[Operand]], inputs: Operands, is_pure: bool) -> list[Operand]:
    """The results of `build(inputs)`, as constants if the inputs are."""
    arrays = [x.array if isinstance(x, Value) else None for x in inputs if x is not None]
    if not is_pure or not arrays or any(array is None for array in arrays):
        return build(inputs)
    with tf.Graph().as_default():
        results = build([x.copy() if isinstance(x, Value) else None for x in inputs])
        pending = {at: x.tensor for at, x in enumerate(results) if isinstance(x, Value) and x.array is None}
        sizes = [array.size for array in arrays if array is not None]
        limit = max(_SMALL, *sizes, min(sum(sizes), _MODERATE))
        counts = [x.shape.num_elements() for x in pending.values()]
        is_small = all(count is not None and count <= limit for count in counts)
        if is_small and len(values := [x for x in results if isinstance(x, Value)]) == len(results):
            with tf.Session(evaluator="reference", precision="float32") as session:
                computed = session.run(pending) if pending else {}
            return [Value(computed[at]) if at in computed else x.copy() for at, x in enumerate(values)]
    return build(inputs)


def settled(value: Value, declared: onnx.TypeProto | None) -> Value:
    """A node's result with all that is known of it: its contents if the graph can tell, and the model's rank for it."""
    if value.array is not None or value.perm:
        return value
    if value.shape is None and declared and (dims := protos.shape_of(declared)) is not None:
        value.tensor.set_shape([None] * len(dims))
    known = tf.get_static_value(value.tensor) if value.dtype.is_integer else None
    return value if known is None else Value(known)
