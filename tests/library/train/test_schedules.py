"""Learning-rate schedules and moving averages."""

import math

import pytest

import tensor_stream as tf
from tensor_stream._src.library.train.moving_averages import assign_moving_average

SCHEDULES = {
    "natural": (lambda step: tf.train.natural_exp_decay(2.0, step, 10, 0.5, True), {9: 2, 25: 2 / math.e}),
    "inverse": (lambda step: tf.train.inverse_time_decay(2.0, step, 10, 0.5), {0: 2, 20: 1}),
    "polynomial": (lambda step: tf.train.polynomial_decay(5.0, step, 10, 1, 2), {0: 5, 5: 2, 99: 1}),
    "cycle": (lambda step: tf.train.polynomial_decay(5.0, step, 10, 1, cycle=True), {0: 5, 10: 1, 15: 2}),
    "cosine": (lambda step: tf.train.cosine_decay(2.0, step, 10, 0.5), {0: 2, 5: 1.5, 99: 1}),
    "restarts": (lambda step: tf.train.cosine_decay_restarts(2.0, step, 10, 2, 0.5), {5: 1, 10: 1, 20: 0.5}),
    "even restarts": (lambda step: tf.train.cosine_decay_restarts(2.0, step, 10, 1), {10: 2, 25: 1}),
    "piecewise": (lambda step: tf.train.piecewise_constant(step, [2, 2**40], [3.0, 2, 1]), {2: 3, 3: 2, 2**40 + 1: 1}),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_schedules(reference, name):
    schedule, expected = SCHEDULES[name]
    step = tf.placeholder(tf.int64, [])
    rate = schedule(step)
    assert {at: reference.run(rate, {step: at}) for at in expected} == pytest.approx(expected)


def test_a_variable_s_average_starts_at_its_value(reference):
    variable, ema = tf.Variable(8.0), tf.train.ExponentialMovingAverage(0.75, num_updates=tf.constant(8))
    with tf.control_dependencies([variable.assign(0.0)]):
        update = ema.apply()
    reference.initialize()
    reference.run(update)
    assert reference.run(ema.average(variable)) == 4  # the decay is 9 / 18


@pytest.mark.parametrize(("zero_debias", "expected"), [(False, 3), (True, 4)])
def test_an_average_of_a_tensor_moves_only_in_its_branch(reference, zero_debias, expected):
    mean, training = tf.reduce_mean(reference.feed([3.0, 5.0])), tf.placeholder(tf.bool, [])
    ema = tf.train.ExponentialMovingAverage(0.5, zero_debias=zero_debias)

    def update():
        with tf.control_dependencies([ema.apply([mean])]):
            return tf.identity(mean)

    result = tf.cond(training, update, lambda: ema.average(mean))
    reference.initialize()
    assert [reference.run(result, {training: flag}) for flag in (True, False, True, False)][-1] == expected


def test_assign_moving_average(reference):
    updates = [assign_moving_average(tf.Variable(2.0), 6.0, 0.75, zero_debias) for zero_debias in (False, True)]
    reference.initialize()
    assert reference.run(updates) == [3, 6]


def test_averages_are_restored_in_place_of_their_variables():
    weights, step = tf.get_variable("layer/w", [2]), tf.train.get_or_create_global_step()
    names = tf.train.ExponentialMovingAverage(0.9).variables_to_restore()
    assert names == {"layer/w/ExponentialMovingAverage": weights, "global_step": step}
    ema = tf.train.ExponentialMovingAverage(0.9)
    with tf.name_scope("training"):
        ema.apply([weights])
    assert names[ema.average(weights).op.name] is weights
    assert tf.trainable_variables() == tf.moving_average_variables() == [weights]
