"""If, Loop and Scan."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

import tensor_stream as tf
from tensor_stream import Tensor
from tensor_stream.extend import Spec

from ..converters import Node, Subgraph, on_values
from ..values import Size, Value, axis_of, larger, number, rank_of, scalar, size_of


@on_values("If", is_pure=False)
def if_(condition: Value, *, then_branch: onnx.GraphProto, else_branch: onnx.GraphProto, node: Node) -> tuple[Any, ...]:
    if condition.array is not None:
        return tuple(node.subgraph(then_branch if condition.array.item() else else_branch)([]))

    def branch(graph: onnx.GraphProto) -> Any:
        return lambda: [x.tensor for x in node.subgraph(graph)([])]

    return tuple(tf.cond(condition.scalar, branch(then_branch), branch(else_branch), strict=True))


def _collectors(rows: Sequence[Spec], count: Size | None) -> list[Any]:
    """A TensorArray for each of the outputs that a loop stacks. It grows, unless the iterations can be counted."""
    size = 0 if count is None else number(count, tf.int32)
    return [tf.TensorArray(row.dtype, size, count is None, element_shape=row.shape) for row in rows]


def _steady_specs(body: Subgraph, initial: Sequence[Spec]) -> tuple[list[Spec], list[Spec]]:
    """What stays true of a Loop's carried values, which may change their sizes or ranks; and its stacked outputs."""

    def common(old: Spec, new: Spec) -> Spec:
        if old.shape is None or new.shape is None or len(old.shape) != len(new.shape):
            return Spec(old.dtype, None)
        return Spec(old.dtype, tuple(a if a == b else None for a, b in zip(old.shape, new.shape)))

    carried = list(initial)
    while True:
        results = body.result_specs([Spec(tf.int64, ()), Spec(tf.bool, ()), *carried])[1:]
        vaguer = list(map(common, carried, results))
        if [x.shape for x in vaguer] == [x.shape for x in carried]:
            return carried, results[len(carried) :]
        carried = vaguer


@on_values("Loop", is_pure=False)
def loop(limit: Value | None, going: Value | None, *initial: Value, body: onnx.GraphProto, node: Node) -> Any:
    if not all(isinstance(x, Value) for x in initial):
        raise NotImplementedError("a loop cannot carry a sequence")
    build, most = node.subgraph(body), None if limit is None else tf.cast(limit.scalar, tf.int64)
    is_counted = most is not None and (going is None or (going.ints() == [1] and _keeps_going(body)))
    carried, rows = _steady_specs(build, [x.spec for x in initial])
    arrays = _collectors(rows, larger(most, 0) if is_counted else None)

    def test(at: Tensor, goes_on: Tensor, *_: Any) -> Tensor:
        return goes_on if most is None else at < most if is_counted else goes_on & (at < most)

    def step(at: Tensor, goes_on: Tensor, values: list[Tensor], arrays: list[Any]) -> list[Any]:
        flag, *results = (x.tensor for x in build([Value(x) for x in (at, goes_on, *values)]))
        written = [array.write(at, x) for array, x in zip(arrays, results[len(values) :], strict=True)]
        return [at + 1, scalar(flag), results[: len(values)], written]

    start = [tf.constant(0, tf.int64), tf.constant(True) if going is None else going.scalar]
    shapes = [tf.TensorShape(dims) for dims in [(), (), *(x.shape for x in carried), *[None] * len(arrays)]]
    _, _, finals, arrays = tf.while_loop(test, step, [*start, [x.tensor for x in initial], arrays], shapes)
    return *finals, *(array.stack() for array in arrays)


def _keeps_going(body: onnx.GraphProto) -> bool:
    """Whether the body's condition is the one that it was given, or is always true."""
    makers, name = {output: node for node in body.node for output in node.output}, body.output[0].name
    while name in makers and makers[name].op_type == "Identity":
        name = makers.pop(name).input[0]
    if name in makers and makers[name].op_type == "Constant":
        return bool(np.all(onnx.numpy_helper.to_array(makers[name].attribute[0].t)))
    return name == body.input[1].name


@on_values("Scan", since=9, is_pure=False)
def scan(
    *operands: Value,
    body: onnx.GraphProto,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    node: Node,
) -> tuple[Any, ...]:
    states = len(operands) - num_scan_inputs
    first, sequences = [x.tensor for x in operands[:states]], []
    for at, x in enumerate(operands[states:]):
        axis = scan_input_axes[at] if scan_input_axes else 0
        axis = axis and axis_of(axis, x.rank)
        steps = x.transposed([axis, *range(axis), *range(axis + 1, x.rank)]) if axis else x.tensor
        sequences.append(steps[::-1] if scan_input_directions and scan_input_directions[at] else steps)
    build, count = node.subgraph(body), number(size_of(sequences[0], 0), tf.int32)
    slices = [Spec(x.dtype, x.shape and x.shape[1:]) for x in (Value(each).spec for each in sequences)]
    arrays = _collectors(build.result_specs([*(x.spec for x in operands[:states]), *slices])[states:], count)

    def step(at: Tensor, carried: list[Tensor], arrays: list[Any]) -> list[Any]:
        results = [x.tensor for x in build([*map(Value, carried), *(Value(tf.gather(x, at)) for x in sequences)])]
        return [at + 1, results[:states], [array.write(at, x) for array, x in zip(arrays, results[states:])]]

    _, finals, arrays = tf.while_loop(lambda at, *_: at < count, step, [0, first, arrays])
    for at, array in enumerate(arrays):
        stacked = array.stack()
        stacked = stacked[::-1] if scan_output_directions and scan_output_directions[at] else stacked
        if scan_output_axes and scan_output_axes[at]:
            axis = axis_of(scan_output_axes[at], rank_of(stacked))
            stacked = tf.transpose(stacked, [*range(1, axis + 1), 0, *range(axis + 1, rank_of(stacked))])
        finals = [*finals, stacked]
    return tuple(finals)


@on_values("Scan", is_pure=False)
def batched_scan(
    lengths: Value | None, *operands: Value, directions: Sequence[int] = (), node: Node, **rest: Any
) -> Any:
    """In opset 8, every operand has a leading axis of examples."""
    if lengths is not None:
        raise NotImplementedError("sequence_lens is not supported")

    def one_example(parts: list[Tensor]) -> list[Tensor]:
        return list(scan(*map(Value, parts), scan_input_directions=directions, node=node, **rest))

    return tuple(tf.map_fn(one_example, [x.tensor for x in operands]))
