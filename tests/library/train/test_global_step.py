import pytest

import tensor_stream as tf


def test_the_global_step_counts_updates(reference):
    assert tf.train.get_global_step() is None
    with tf.name_scope("training"):
        step = tf.train.get_or_create_global_step()
    assert (step.name, step.dtype, tf.trainable_variables()) == ("global_step:0", tf.int64, [])
    assert tf.train.get_or_create_global_step() is step
    update = tf.train.GradientDescentOptimizer(0.1).minimize(tf.square(tf.Variable(1.0)), step)
    reference.initialize()
    reference.run(update)
    assert tf.train.global_step(reference, step) == 1


def test_a_graph_has_one_global_step():
    other = tf.Graph()
    assert tf.train.create_global_step(other).graph is other
    with pytest.raises(ValueError, match="already has"):
        tf.train.create_global_step(other)
    for _ in range(2):
        tf.add_to_collection(tf.GraphKeys.GLOBAL_STEP, tf.Variable(0))
    with pytest.raises(ValueError, match="Variable:0, Variable_1:0"):
        tf.train.get_global_step()


def test_a_variable_is_found_by_its_name():
    step = tf.Variable(0, name="global_step")
    assert tf.train.get_global_step() is step


@pytest.mark.parametrize("value", [0.0, [0, 0]])
def test_it_must_be_an_integer_scalar(value):
    tf.Variable(value, name="global_step")
    with pytest.raises(TypeError, match="integer scalar"):
        tf.train.get_global_step()
