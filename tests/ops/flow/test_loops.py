import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal
from ts_opencl.runtime.driver import Driver


def repeat(count, body, *initial):
    return tf.while_loop(lambda i, *_: i < count, lambda i, *xs: (i + 1, body(i, *xs)), (0, *initial))[1]


def test_a_body_is_planned_once_however_often_it_runs(session, planned):
    count, rows = tf.placeholder(tf.int32, []), normal(40, 3)
    x = session.feed(rows)
    total = repeat(count, lambda i, total: total + x[i] * x[-1 - i] + tf.slice(x, [i, 0], [1, -1])[0], tf.zeros([3]))
    for n in (0, 1, 39, 33, 36, 40):
        before = len(planned)
        assert_close(session.run(total, {count: n}), (rows * rows[::-1] + rows)[:n].sum(0))
        assert len(planned) == before or n in (0, 1, 39)
    growing = tf.while_loop(lambda y: tf.reduce_sum(y) < 100, lambda y: y * y + 1, [x[0]])
    assert "the first iteration of 'while_1/While'" in str(session.explain(growing, session.feeds))


def test_a_variable_may_grow_if_its_invariant_allows(session):
    x, grown = session.feed([1.0, 2], "float32"), lambda x: tf.concat([x, x[-1:] * 2], 0)
    result = tf.while_loop(lambda x: True, grown, [x], [tf.TensorShape([None])], maximum_iterations=3)
    assert_all_close(session.run([result, tf.gradients(result, x)[0]]), [[1.0, 2, 4, 8, 16], [1.0, 15]], "float32")
    with pytest.raises(ValueError, match="shape_invariants"):
        tf.while_loop(lambda x: True, grown, [tf.ones([2])])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"shape \(2,\) has become \(4,\)"):
        session.run(tf.while_loop(lambda y: True, lambda y: tf.concat([y, x], 0), [tf.ones([2])]))


def test_writes_keep_their_place_among_those_outside(session):
    total = tf.Variable(1.0)
    before, doubled = total + 0, total.assign(total * 2)

    def body(i):
        with tf.control_dependencies([total.assign_add(tf.cast(i, tf.float32))]):
            return i + 1

    steps = tf.while_loop(lambda i: total < 8, body, [0])
    session.initialize()
    assert session.run([before, doubled, steps, total * 10, total]) == [1, 2, 4, 80, 8]


def test_a_result_does_not_share_a_variables_memory(session):
    weights = tf.Variable([1.0, 2, 3])
    same = [repeat(count, lambda i, x: weights, weights) for count in (0, 2)]
    update = weights.assign(weights[::-1] * 2)
    session.initialize()
    got = session.run([same[0] + update[::-1], same[1] + update[::-1]])
    assert_all_close(got, [[3.0, 6, 9]] * 2, "float32")


def test_a_refused_iteration_changes_no_variable(session):
    steps, rows = tf.Variable(0), session.feed(normal(3))
    total = repeat(4, lambda i, x: x + tf.gather(rows, steps.assign_add(1) - 1), 0.0)
    session.initialize()
    with pytest.raises(tf.errors.InvalidArgumentError, match="GatherV2"):
        session.run(total)
    assert session.run(steps) == 0


def test_each_iteration_draws_anew_and_the_gradient_does_not(session):
    x = session.feed([2.0], "float32")
    draws = tf.map_fn(lambda _: x[0] * tf.random_uniform([]), tf.range(5))
    values, (grad,) = session.run([draws, tf.gradients(draws, x)[0]])
    assert len(set(values)) == 5
    assert_close(grad, values.sum() / 2)


def test_what_no_fetch_needs_is_left_out(session):
    calls = []

    def body(i, noted):
        return i + 1, noted + tf.reshape(tf.py_func(lambda: calls.append(1) or np.int32(1), [], tf.int32), [])

    count, noted = tf.while_loop(lambda i, _: i < 3, body, [0, 0])
    session.on_host = {"PyFunc"}
    assert (session.run(count), calls) == (3, [])
    assert (session.run(noted), calls) == (3, [1, 1, 1])


def recurrent(w, xs):
    return tf.scan(lambda h, x: tf.tanh(tf.matmul(h, w) + x), xs, tf.zeros_like(xs[0]))


def branching(w, xs):
    def step(i, h):
        return tf.cond(tf.equal(i % 2, 0), lambda: tf.sin(tf.matmul(h, w)), lambda: h * xs[i] + w[i])

    return repeat(3, step, xs[0])


def nested(w, xs):
    return repeat(3, lambda i, h: repeat(i, lambda j, g: tf.tanh(g @ w) + xs[j] * h, h), xs[1])


def in_a_branch(w, xs):
    return tf.cond(tf.reduce_sum(w * w) > 0, lambda: tf.foldr(lambda a, x: tf.sin(a @ w) * x, xs), lambda: xs[0])


@pytest.mark.parametrize("function", [recurrent, branching, nested, in_a_branch])
def test_gradients_against_finite_differences(function):
    arrays = normal(3, 3, dtype="float64"), normal(4, 2, 3, dtype="float64")
    tf.testing.check_gradients(function, *arrays, order=1, evaluator="reference")


def test_a_device_keeps_the_tape(opencl, reference):
    inputs = [opencl.feed(normal(3, 3)), opencl.feed(normal(4, 2, 3))]
    grads = list(map(tf.convert_to_tensor, tf.gradients(branching(*inputs), inputs)))
    assert_all_close(opencl.run(grads), reference.run(grads, opencl.feeds))


def test_the_gradient_of_a_table_stays_sparse(reference):
    table, ids = tf.Variable(normal(9, 2)), tf.placeholder(tf.int32, [None, None])
    (grad,) = tf.gradients(tf.map_fn(lambda row: tf.gather(table, row) * 3, ids), table)
    reference.initialize()
    assert sorted(reference.run(grad.indices, {ids: [[1, 4], [4, 8]]})) == [1, 4, 4, 8]
    assert reference.run(tf.convert_to_tensor(grad), {ids: [[1], [1]]})[1].tolist() == [6, 6]
    assert not reference.run(tf.convert_to_tensor(grad), {ids: np.zeros((0, 2))}).any()


def test_nestings_and_static_shapes(reference):
    x = np.arange(6.0).reshape(3, 2)
    mapped = tf.map_fn(lambda pair: {"sum": pair[0] + pair[1], "first": pair[0][0]}, (x, x * 2))
    scanned = tf.scan(lambda total, row: total + row, x, reverse=True)
    assert (mapped["sum"].shape, mapped["first"].shape, scanned.shape) == ([3, 2], [3], [3, 2])
    assert_all_close(
        reference.run([mapped["sum"], mapped["first"], scanned]), [x * 3, x[:, 0], x[::-1].cumsum(0)[::-1]]
    )
    words = tf.while_loop(
        lambda i, d: i < 2, lambda i, d: [i + 1, {"a": d["b"], "b": d["a"]}], [0, {"a": "x", "b": "y"}]
    )
    assert reference.run(words) == [2, {"a": b"x", "b": b"y"}]


def test_misuse_is_named(reference):
    inside = []
    result = repeat(2, lambda i, x: inside.append(x * 2) or inside[0] * x, x := tf.constant(1.0))
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot be used outside"):
        reference.run(inside[0])
    with pytest.raises(LookupError, match="differentiated twice"):
        tf.gradients(tf.gradients(result * result, x), x)
    with pytest.raises(ValueError, match="must give 2 tensors"):
        tf.while_loop(lambda i, x: i < 1, lambda i, x: i, [0, 1])
    with pytest.raises(TypeError, match="must be a bool"):
        tf.while_loop(lambda i: i, lambda i: i, [0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="the same shape"):
        reference.run(tf.map_fn(tf.range, tf.range(3)))


@pytest.mark.parametrize("grows", [False, True])
def test_a_loop_fills_a_tensor_array(reference, grows):
    x = reference.feed(rows := normal(5, 3))
    source = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x)
    empty = tf.TensorArray(tf.float32, 0 if grows else 5, dynamic_size=grows)
    squares = repeat(source.size(), lambda i, array: array.write(i, source.read(i) ** 2), empty)
    assert squares.stack().shape.as_list() == [None if grows else 5, 3]
    fetches = squares.stack(), squares.concat(), squares.gather([4, 0]), *tf.gradients(squares.stack(), x)
    expected = rows**2, rows.ravel() ** 2, rows[[4, 0]] ** 2, rows * 2
    assert_all_close(reference.run(list(map(tf.convert_to_tensor, fetches))), expected)


def test_a_tensor_array_refuses_what_does_not_fit(reference):
    array = tf.TensorArray(tf.float32, 2).write(0, reference.feed(normal(3)))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"shape \(3,\), not \(4,\)"):
        reference.run(array.write(1, reference.feed(normal(4))).stack())
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"TensorArrayPut.*range"):
        reference.run(array.write(2, normal(3)).stack())


READS = {
    "stack": lambda array: array.stack(),
    "concat": lambda array: array.concat(),
    "read": lambda array: array.read(1),
    "gather": lambda array: array.gather([1]),
}


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("options", [{}, {"element_shape": [None, 2]}, {"infer_shape": False}, {"dynamic_size": True}])
def test_a_tensor_array_that_was_never_written_is_refused(reference, read, options):
    x, none = reference.feed(normal(4, 2)), reference.feed(0, "int32")
    empty = tf.TensorArray(tf.float32, 3, **options)
    for array in (empty, repeat(none, lambda i, array: array.write(i, x), empty)):
        with pytest.raises(tf.errors.InvalidArgumentError, match="never written"):
            reference.run(READS[read](array))


def test_an_unwritten_element_is_zeros_if_its_shape_is_known(session):
    x = session.feed(np.float32([1, 2]))
    declared, inferred = tf.TensorArray(tf.float32, 2, element_shape=[2]), tf.TensorArray(tf.float32, 2).write(0, x)
    fetches = declared.read(1), declared.stack(), inferred.identity().read(1), inferred.concat()
    assert [each.tolist() for each in session.run(fetches)] == [[0, 0], [[0, 0], [0, 0]], [0, 0], [1, 2, 0, 0]]


@pytest.mark.parametrize("read", READS)
def test_without_infer_shape_one_write_does_not_tell_the_shape_of_another(reference, read):
    array = tf.TensorArray(tf.float32, 2, infer_shape=False).write(0, reference.feed(normal(3)))
    with pytest.raises(tf.errors.InvalidArgumentError, match="never written"):
        reference.run(READS[read](array))


@pytest.mark.parametrize("infer_shape", [True, False])
def test_no_elements_can_be_joined_but_not_stacked_if_their_length_is_unknown(reference, infer_shape):
    array = tf.TensorArray(tf.float32, 0, element_shape=[None, 3], infer_shape=infer_shape)
    assert reference.run(array.concat()).shape == (0, 3)
    with pytest.raises(tf.errors.InvalidArgumentError, match="never written"):
        reference.run(array.stack())


def test_written_elements_may_be_empty(reference):
    x = reference.feed(normal(0))
    array = repeat(2, lambda i, array: array.write(i, x), tf.TensorArray(tf.float32, 2))
    assert reference.run(array.stack()).shape == (2, 0)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"shape \(0,\), not \(4,\)"):
        reference.run(array.write(1, reference.feed(normal(4))).stack())


def test_a_tensor_array_checks_its_indices_and_its_element_shape(reference):
    array, rows = tf.TensorArray(tf.float32, 3), reference.feed(normal(2, 2))
    assert_close(reference.run(array.scatter(reference.feed([2, 0]), rows).gather([2, 0])), normal(2, 2))
    shapeless = tf.placeholder_with_default(normal(1, 2), None)
    for problem, bad in {
        "twice": array.scatter(reference.feed([1, 1]), rows),
        "one index for each": array.scatter(reference.feed([0, 1, 2]), rows),
        "must be equal": tf.TensorArray(tf.float32, 1, element_shape=[None, 3]).write(0, shapeless),
    }.items():
        with pytest.raises(tf.errors.InvalidArgumentError, match=problem):
            reference.run(bad.stack())


def test_a_condition_may_write_a_variable(session):
    tests = tf.Variable(0)
    count = tf.while_loop(lambda i: tests.assign_add(1) < 5, lambda i: i + 1, [0])
    session.run(tests.initializer)
    assert (session.run(count), session.run(tests)) == (4, 5)
    assert (session.run(count), session.run(tests)) == (0, 6)


def test_only_what_a_fetch_needs_must_be_fed(reference):
    x, label, start = tf.constant(2.0), tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
    _, power, loss = tf.while_loop(lambda i, *_: i < 3, lambda i, y, z: (i + 1, y * x, z + y * label), [0, 1.0, start])
    assert reference.run([power, *tf.gradients(power, x), tf.group(power)]) == [8, 12, None]
    assert reference.run([loss, *tf.gradients(loss, x)], {label: 1, start: 10}) == [17, 5]


def test_the_body_chooses_between_a_list_and_a_tuple():
    assert type(tf.while_loop(lambda i, x: i < 2, lambda i, x: [i + 1, x], (0, 1))) is list
    assert type(tf.while_loop(lambda i, x: i < 2, lambda i, x: (i + 1, x), [0, 1])) is tuple


def test_a_map_over_strings(reference):
    assert reference.run(tf.map_fn(lambda word: word[...] + "s", tf.constant(["a", "be"]))).tolist() == [b"as", b"bes"]


def test_python_numbers_take_the_expected_dtype():
    x = tf.ones([2])
    results = tf.map_fn(lambda _: 1, x), tf.map_fn(lambda _: 1, x, tf.int64), tf.scan(lambda *_: 1, x, 0.0)
    assert [result.dtype for result in results] == [tf.float32, tf.int64, tf.float32]


def test_a_scan_of_one_row_of_unknown_size_has_a_dense_gradient(reference):
    x = tf.placeholder(tf.float32, [None, None])
    products, squares = tf.scan(tf.multiply, x), tf.map_fn(tf.square, x)
    fetches = products, *tf.gradients(products, x), *tf.gradients(squares, x)
    assert [each.tolist() for each in reference.run(fetches, {x: [[2, 3]]})] == [[[2, 3]], [[1, 1]], [[4, 6]]]


@pytest.mark.parametrize("row", [1.0, [1.0, 2.0]])
def test_an_empty_tensor_array_has_the_shape_of_its_elements(reference, row):
    empty, invariants = tf.TensorArray(tf.float32, 0, dynamic_size=True), [tf.TensorShape([])] * 2
    _, array = tf.while_loop(lambda i, _: i < 0, lambda i, array: (i + 1, array.write(i, row)), [0, empty], invariants)
    assert reference.run([array.identity().stack(), array.close()])[0].shape == (0, *np.shape(row))


@pytest.mark.parametrize("grows", [False, True])
def test_elements_may_differ_in_shape_if_it_is_not_inferred(reference, grows):
    x, counts = reference.feed(rows := normal(3, 2)), tf.constant([1, 3, 0, 1])
    empty = tf.TensorArray(tf.float32, 0 if grows else 4, dynamic_size=grows, infer_shape=False)
    array = repeat(4, lambda i, array: array.write(i, x[: counts[i]]), empty)
    fetches = array.concat(), array.read(1), array.read(2), array.gather([3, 0]), *tf.gradients(array.concat(), x)
    expected = rows[[0, 0, 1, 2, 0]], rows, rows[:0], rows[[[0], [0]]], np.float32([[3, 3], [1, 1], [1, 1]])
    assert_all_close(reference.run(fetches), expected)
    assert_close(reference.run(empty.unstack(tf.tile(x, [2, 1])[:4]).stack()), rows[[0, 1, 2, 0]])
    with pytest.raises(tf.errors.InvalidArgumentError, match="differ in shape"):
        reference.run(array.stack())


def test_an_eager_loop_may_have_no_iterations():
    tf.enable_eager_execution()
    x = tf.constant([[1, 2]])
    assert tf.foldl(tf.add, x).numpy().tolist() == [1, 2]
    assert tf.scan(tf.add, x).numpy().tolist() == [[1, 2]]
    assert tf.scan(tf.add, x[:0], x[0]).numpy().shape == (0, 2)
    assert tf.map_fn(tf.reduce_sum, x[:0]).numpy().shape == (0,)


def decoded(table, first, count):
    """Its shapes change, so it is no scan. Each step looks up the last number."""

    def step(at, numbers):
        return at + 1, tf.concat([numbers, tf.gather(table, numbers[-1:])], 0)

    return tf.while_loop(lambda at, _: at < count, step, [0, first], [tf.TensorShape([]), tf.TensorShape([None])])[1]


def test_a_counted_loop_that_grows_does_not_wait_for_each_iteration(opencl, monkeypatch):
    numbers = decoded(tf.constant([1, 2, 0]), opencl.feed([0], "int32"), opencl.feed(100, "int32"))
    opencl.run(numbers)
    waits, wait = [], Driver.wait
    monkeypatch.setattr(Driver, "wait", lambda self, reads: waits.append(reads) or wait(self, reads))
    assert opencl.run(numbers).tolist() == [at % 3 for at in range(101)]
    assert len(waits) <= 4


def test_a_check_that_was_put_off_still_names_its_value(session):
    numbers = decoded(tf.constant([1, 2, 7]), session.feed([0], "int32"), 9)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"outside the range \[0, 3\); found 7"):
        session.run(numbers)


def test_a_tensor_array_splits_a_tensor(session):
    value, lengths = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.int32, [3])
    rows = np.arange(12, dtype=np.float32).reshape(6, 2)
    even = tf.TensorArray(tf.float32, 3).split(value, lengths).stack()
    uneven = tf.TensorArray(tf.float32, 3, infer_shape=False).split(value, lengths)
    pieces = [uneven.read(at) for at in range(3)]
    (gradient,) = tf.gradients(tf.reduce_sum(pieces[0]) + 2 * tf.reduce_sum(pieces[2]), value)

    assert session.run(even, {value: rows, lengths: [2, 2, 2]}).tolist() == rows.reshape(3, 2, 2).tolist()
    found, gradient = session.run([pieces, gradient], {value: rows, lengths: [4, 0, 2]})
    assert [piece.tolist() for piece in found] == [rows[:4].tolist(), [], rows[4:].tolist()]
    assert gradient.tolist() == [[1, 1]] * 4 + [[2, 2]] * 2
    for wrong, message in [([4, 0, 2], "infer_shape=False"), ([1, 1, 1], "add up"), ([7, -1, 0], "negative")]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            session.run(even, {value: rows, lengths: wrong})
