"""If, Loop and Scan."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

import tensor_stream as tf
from tensor_stream import Tensor
from tensor_stream.extend import Spec

from ..converters import Node, Subgraph, on_values
from ..packing import (
    Operand,
    OperandSpec,
    SequenceSpec,
    as_tensors,
    as_value,
    common_spec,
    from_tensors,
    spec_of,
    tensor_specs,
)
from ..values import Size, Value, axis_of, larger, number, rank_of, scalar, size_of


@on_values("If", is_pure=False)
def if_(condition: Value, *, then_branch: onnx.GraphProto, else_branch: onnx.GraphProto, node: Node) -> tuple[Any, ...]:
    if condition.array is not None:
        return tuple(node.subgraph(then_branch if condition.array.item() else else_branch)([]))

    builds = [node.subgraph(each) for each in (then_branch, else_branch)]
    # Only a sequence needs its spec beforehand, and finding that builds both branches once more.
    specs: list[OperandSpec] = [Spec(tf.float32, None)] * len(then_branch.output)
    if any(y.type.HasField("sequence_type") for y in (*then_branch.output, *else_branch.output)):
        specs = list(map(common_spec, *(build.result_specs([]) for build in builds)))

    def branch(build: Subgraph) -> Any:
        return lambda: [as_tensors(x, spec) for x, spec in zip(build([]), specs, strict=True)]

    results = tf.cond(condition.scalar, branch(builds[0]), branch(builds[1]), strict=True)
    return tuple(map(from_tensors, results, specs))


def _collectors(rows: Sequence[Any], count: Size | None) -> list[Any]:
    """A TensorArray for each of the outputs that a loop stacks. It grows, unless the iterations can be counted."""
    if any(isinstance(row, SequenceSpec) for row in rows):
        raise ValueError("a loop cannot stack sequences")
    size = 0 if count is None else number(count, tf.int32)
    return [tf.TensorArray(row.dtype, size, count is None, element_shape=row.shape) for row in rows]


def _steady_specs(body: Subgraph, carried: list[OperandSpec]) -> tuple[list[OperandSpec], list[OperandSpec]]:
    """What stays true of a Loop's carried values, which may change their sizes or ranks; and its stacked outputs."""

    def shapes(specs: list[OperandSpec]) -> list[Any]:
        return [x.shape if isinstance(x, Spec) else x.item and [x.item.shape] for x in specs]

    while True:
        results = body.result_specs([Spec(tf.int64, ()), Spec(tf.bool, ()), *carried])[1:]
        if shapes(vaguer := list(map(common_spec, carried, results))) == shapes(carried):
            return carried, results[len(carried) :]
        carried = vaguer


@on_values("Loop", is_pure=False)
def loop(limit: Value | None, going: Value | None, *initial: Operand, body: onnx.GraphProto, node: Node) -> Any:
    build, most = node.subgraph(body), None if limit is None else tf.cast(limit.scalar, tf.int64)
    is_counted = most is not None and (going is None or (going.ints() == [1] and _keeps_going(body)))
    carried, rows = _steady_specs(build, list(map(spec_of, initial)))
    arrays = _collectors(rows, larger(most, 0) if is_counted else None)

    def test(at: Tensor, goes_on: Tensor, *_: Any) -> Tensor:
        return goes_on if most is None else at < most if is_counted else goes_on & (at < most)

    def step(at: Tensor, goes_on: Tensor, values: list[list[Tensor]], arrays: list[Any]) -> list[Any]:
        flag, *results = build([Value(at), Value(goes_on), *map(from_tensors, values, carried)])
        stacked = zip(arrays, results[len(values) :], strict=True)
        written = [array.write(at, as_value(x).tensor) for array, x in stacked]
        return [at + 1, scalar(as_value(flag).tensor), list(map(as_tensors, results, carried)), written]

    start = [tf.constant(0, tf.int64), tf.constant(True) if going is None else going.scalar]
    known = [(), (), *(x.shape for spec in carried for x in tensor_specs(spec)), *[None] * len(arrays)]
    variables = [*start, list(map(as_tensors, initial, carried)), arrays]
    _, _, finals, arrays = tf.while_loop(test, step, variables, list(map(tf.TensorShape, known)))
    return *map(from_tensors, finals, carried), *(array.stack() for array in arrays)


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
        given = [*map(Value, carried), *(Value(tf.gather(x, at)) for x in sequences)]
        results = [as_value(x).tensor for x in build(given)]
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
