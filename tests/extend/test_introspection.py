"""An exporter's view of a graph is complete: a copy made from it alone gives the same results."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, normal
from tensor_stream import extend


def copied(subgraph, arguments, outside):
    """The results of a copy of a subgraph. `outside` has the copies of what it captures."""
    copies = outside | dict(zip(subgraph.parameters, arguments, strict=True))
    for op in subgraph.operations:
        if conditional := extend.conditional_of(op):
            copies |= zip(op.outputs, copied_conditional(conditional, copies), strict=True)
        elif loop := extend.loop_of(op):
            copies |= zip(loop.outputs, copied_loop(loop, copies), strict=True)
        else:
            copy = extend.OP_TYPES[op.type].build_operation(*map(copies.get, op.inputs), **extend.attributes(op))
            copies |= zip(op.outputs, copy.outputs)
    return [copies[y] for y in subgraph.results]


def copied_conditional(conditional, copies):
    outside = {x: copies[x] for x in conditional.captured}
    return tf.cond(
        copies[conditional.predicate],
        lambda: copied(conditional.then_branch, [], outside),
        lambda: copied(conditional.else_branch, [], outside),
        strict=True,
    )


def copied_loop(loop, copies):
    outside, count = {x: copies[x] for x in loop.captured}, len(loop.initial)
    empty = [tf.zeros([0, *piece.shape[1:]], piece.dtype) for piece in loop.body.results[count:]]

    def body(*values):
        results = copied(loop.body, values[:count], outside)
        return [*results[:count], *(tf.concat(pair, 0) for pair in zip(values[count:], results[count:]))]

    initial = [*map(copies.get, loop.initial), *empty]
    shapes = [*(x.shape for x in loop.body.parameters), *(y.shape for y in loop.outputs[count:])]
    return tf.while_loop(
        lambda *values: copied(loop.condition, values[:count], outside)[0],
        body,
        initial,
        shapes,
        return_same_structure=True,
    )


def nested(x):
    def step(i, y):
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: y * x, lambda: tf.map_fn(tf.sin, y))

    return tf.while_loop(lambda i, y: i < tf.shape(x)[0], step, [0, x])[1]


MODELS = {
    "cond": lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: x, lambda: tf.exp(x) * 2),
    "tensors as branches": lambda x: tf.cond(tf.reduce_sum(x) > 0, tf.sin(x), tf.cos(x)),
    "scan": lambda x: tf.scan(lambda total, row: total * 0.5 + row, x),
    "nested": nested,
}


@pytest.mark.parametrize("name", MODELS)
def test_a_copy_gives_the_same_results(reference, name):
    x = tf.placeholder(tf.float32, [None, 2])
    y = MODELS[name](x)
    copy = copied(extend.subgraph([y], [x]), [x], {})
    for value in (normal(3, 2), -normal(3, 2), normal(4, 2)):
        assert_all_close(reference.run(copy, {x: value}), reference.run([y], {x: value}))


def test_static_values_are_typed_and_cannot_change_the_graph():
    x = tf.placeholder(tf.float32, [None, 3])
    assert extend.static_value(x) is None
    assert extend.static_value(tf.shape(x)).tolist() == [None, 3]
    assert extend.static_value(tf.shape(x)[1:]).dtype == np.int32
    assert extend.static_value(tf.constant(["a"])).tolist() == [b"a"]
    with pytest.raises(ValueError, match="read-only"):
        extend.static_value(tf.shape(x))[0] = 1


def test_a_subgraph_has_its_control_inputs_and_shows_its_writes():
    count = tf.Variable(0)
    with tf.control_dependencies([count.assign_add(1)]):
        y = tf.identity(tf.is_variable_initialized(count))
    writes = [(op.type, x.op) for op in extend.subgraph([y]).operations for x in extend.written_by(op)]
    assert writes == [("AssignAdd", count.op)]


def test_a_composite_is_decomposed_in_another_graph():
    op = tf.squared_difference(tf.placeholder(tf.float32, [None]), 1.0).op
    with tf.Graph().as_default(), tf.Session(evaluator="reference") as session:
        x = tf.placeholder(tf.float32, [None])
        [y] = extend.decomposed(op, [x, tf.constant(1.0)])
        assert [each.type for each in extend.subgraph([y], [x]).operations] == ["Const", "Sub", "Square"]
        assert session.run(y, {x: [3, -2]}).tolist() == [4, 9]


def test_what_has_no_decomposition_in_a_graph_gives_none():
    x, variable = tf.placeholder(tf.float32, [None, None, None, 1]), tf.Variable(1.0)
    for y in tf.exp(x), tf.random_normal([2]), tf.image.resize_area(x, [2, 2]), variable.assign(2.0), x**x:
        assert extend.decomposed(y.op, y.op.inputs) is None
