import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal

cells = tf.nn.rnn_cell


class Adder(cells.RNNCell):
    """Written in the oldest style, and with nested inputs, outputs and state."""

    def __init__(self):
        pass

    state_size = {"sum": tf.TensorShape([2, 2])}  # noqa: RUF012
    output_size = (2, 2)

    def __call__(self, inputs, state, scope=None):
        column, row = inputs
        total = state["sum"] + column[:, :, None] * row[:, None] * tf.get_variable("scale", initializer=2.0)
        return (total[:, 0], total[:, 1]), {"sum": total}


def test_a_users_cell_may_nest_everything(reference):
    a, b = normal(2, 3, 2), normal(2, 3, 2, seed=1)
    (first, second), state = tf.nn.dynamic_rnn(Adder(), (reference.feed(a), reference.feed(b)), dtype=tf.float32)
    assert first.shape.as_list() == [None, 3, 2]
    reference.initialize()
    totals = 2 * np.cumsum(a[..., None] * b[:, :, None], 1)
    assert_all_close(reference.run([first, second, state["sum"]]), [totals[:, :, 0], totals[:, :, 1], totals[:, -1]])


def test_the_loop_and_the_unrolled_graph_have_the_same_gradients(reference):
    x, cell, lengths = reference.feed(normal(3, 4, 2)), cells.LSTMCell(3, True), reference.feed([4, 0, 2])
    looped, state = tf.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32)
    steps, last = tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=tf.float32, sequence_length=lengths)
    ys = [tf.sin(looped), state.c], [tf.sin(tf.stack(steps, 1)), last.c]
    reference.initialize()
    assert_all_close(*reference.run([tf.gradients(y, [x, *cell.variables]) for y in ys]))


@pytest.mark.parametrize(("batch", "time"), [(2, 3), (1, 1), (2, 0), (0, 2)])
def test_the_batch_and_the_time_may_be_unknown(reference, batch, time):
    x = tf.placeholder(tf.float32, [None, None, 2])
    outputs, state = tf.nn.dynamic_rnn(cells.GRUCell(4), x, dtype=tf.float32)
    reference.initialize()
    results = reference.run([outputs, state], {x: normal(batch, time, 2)})
    assert [result.shape for result in results] == [(batch, time, 4), (batch, 4)]


def unrolled(cell, x, lengths, dtype):
    outputs, state = tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=dtype, sequence_length=lengths)
    return tf.stack(outputs, 1), state


def both_ways(cell, x, lengths, dtype):
    outputs, states = tf.nn.bidirectional_dynamic_rnn(cell, cell, x, lengths, dtype=dtype)
    return tf.concat(outputs, 2), sum(states)


@pytest.mark.parametrize("lengths", [[3, 1], [0, 0], [3, 3]])
@pytest.mark.parametrize("network", [tf.nn.dynamic_rnn, unrolled, both_ways])
def test_padding_past_the_longest_sequence_reaches_nothing(reference, network, lengths):
    x, cell = reference.feed(clean := normal(2, 5, 2)), cells.GRUCell(3)
    outputs, state = network(cell, x, reference.feed(lengths), dtype=tf.float32)
    assert outputs.shape[:2].as_list() == [None, 5]
    fetches = [outputs, state, *tf.gradients([outputs, state], [x, *cell.variables])]
    dirty = clean.copy()
    dirty[:, max(lengths) :] = np.nan
    reference.initialize()
    got = reference.run(fetches, {x: dirty})
    assert_all_close(got, reference.run(fetches))
    assert got[0].shape[:2] == (2, 5)
    assert not got[0][:, max(lengths) :].any()


class Counter(cells.RNNCell):
    state_size, output_size = (), 2

    def call(self, inputs, state):
        return inputs, state + 1


@pytest.mark.parametrize(("lengths", "steps"), [([1, 2], 2), ([9, 0], 4)])
def test_only_the_steps_of_the_longest_sequence_are_taken(session, lengths, steps):
    x, lengths = session.feed(normal(2, 4, 2)), session.feed(lengths)
    outputs, looped = tf.nn.dynamic_rnn(Counter(), x, lengths, tf.constant(0))
    each, static = tf.nn.static_rnn(Counter(), tf.unstack(x, axis=1), tf.constant(0), sequence_length=lengths)
    assert session.run([looped, static]) == [steps, steps]
    assert_close(*session.run([outputs, tf.stack(each, 1)]))


def test_eager_sequences_may_all_be_empty():
    tf.enable_eager_execution()
    outputs, _ = tf.nn.dynamic_rnn(cells.GRUCell(3), normal(2, 4, 2), [0, 0], dtype=tf.float32)
    assert_close(outputs.numpy(), np.zeros((2, 4, 3), "float32"))


def test_a_state_can_be_fed_back(reference):
    x, cell = tf.placeholder(tf.float32, [None, None, 3]), cells.MultiRNNCell([cells.LSTMCell(2), cells.GRUCell(2)])
    initial, steps = cell.zero_state(2, tf.float32), normal(2, 4, 3)
    outputs, final = tf.nn.dynamic_rnn(cell, x, initial_state=initial)
    assert outputs.shape.as_list() == [2, None, 2]
    reference.initialize()
    halfway = reference.run(final, {x: steps[:, :2]})
    rest = reference.run(outputs, {x: steps[:, 2:], initial: halfway})
    assert_close(rest, reference.run(outputs, {x: steps})[:, 2:])


@pytest.mark.parametrize("is_variational", [False, True])
def test_dropout_draws_at_each_step_unless_variational(reference, is_variational):
    cell = cells.DropoutWrapper(cells.GRUCell(40), 1, 0.5, 1, is_variational, dtype=tf.float32, seed=1)
    outputs, _ = tf.nn.dynamic_rnn(cell, normal(1, 2, 3), dtype=tf.float32)
    reference.initialize()
    first, second = reference.run(outputs)[0] == 0
    assert 10 < first.sum() < 30
    assert (first == second).all() == is_variational


def test_dropout_spares_an_lstms_memory(reference):
    cell = cells.DropoutWrapper(cells.MultiRNNCell([cells.LSTMCell(40)]), state_keep_prob=0.5, seed=1)
    _, (state,) = cell(normal(1, 3), cell.zero_state(1, tf.float32))
    reference.initialize()
    memory, output = reference.run(state)
    assert memory.all()
    assert 10 < (output == 0).sum() < 30


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda x: tf.nn.dynamic_rnn(cells.GRUCell(2), x), ValueError, "needs an initial_state, or a dtype"),
        (lambda x: tf.nn.dynamic_rnn(cells.GRUCell, x, dtype="float32"), TypeError, "expected an RNNCell"),
        (lambda x: tf.nn.dynamic_rnn(cells.GRUCell(2), x[0], dtype="float32"), ValueError, "the batch and the time"),
        (lambda x: tf.nn.dynamic_rnn(cells.GRUCell(2), x, 3, dtype="float32"), ValueError, "for each example"),
        (lambda x: tf.nn.static_rnn(cells.GRUCell(2), x, dtype="float32"), TypeError, "as tf.unstack gives"),
        (lambda x: cells.MultiRNNCell([cells.GRUCell(2)])(x[0], x[0]), ValueError, "a tuple of 1 states"),
        (lambda x: cells.DropoutWrapper(cells.GRUCell(2), 1.5), ValueError, "input_keep_prob"),
    ],
)
def test_mistakes_are_named(build, error, message):
    with pytest.raises(error, match=message):
        build(tf.ones([2, 3, 2]))
