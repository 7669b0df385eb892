"""Random programs of reads, views, writes, conditionals and moves between devices, beside NumPy doing them in order."""

import numpy as np
import pytest

import tensor_stream as tf
from support import integers

VIEWS = [
    (lambda x: x + 0, np.array),
    (tf.identity, np.array),
    (tf.transpose, np.transpose),
    (lambda x: x[::-1], lambda x: x[::-1]),
    (lambda x: tf.broadcast_to(x[1], [4, 4]), lambda x: np.broadcast_to(x[1], [4, 4])),
    (lambda x: tf.reshape(tf.py_func(lambda a: a, [x], tf.int32), [4, 4]), np.array),
]


class Program:
    """Each step adds to the graph, and adds a function that does the same to NumPy arrays."""

    def __init__(self, random, devices):
        self.random, self.devices, self.steps, self.writes = random, devices, [], []
        self.initial = [integers(-9, 9, 4, 4, seed=seed) for seed in range(3)]
        self.variables = [self.somewhere(tf.Variable, each) for each in self.initial]
        self.tensors = []
        for kind in (0, *random.integers(0, 5, 11)):
            self.somewhere([self.read, self.read, self.write, self.write, self.branch][kind])

    def somewhere(self, function, *arguments):
        with tf.device(self.random.choice(self.devices)):
            return function(*arguments)

    def read(self):
        at, (view, model) = self.random.integers(3), VIEWS[self.random.integers(len(VIEWS))]
        self.tensors.append(view(self.variables[at]))
        self.steps.append(lambda state, values: values.append(model(state[at]).copy()))

    def some_write(self):
        at, source, kind = self.random.integers(3), self.random.integers(len(self.tensors)), self.random.integers(4)
        variable, value = self.variables[at], self.tensors[source]

        def model(state, values):
            if kind < 2:
                state[at] = values[source] + kind * state[at]
            else:
                state[at][1] += (kind - 1) * values[source][2]

        def rows(*_):
            return tf.scatter_add(variable, [1], value[2:3])

        def looped():
            return tf.while_loop(lambda i, _: i < 2, lambda i, _: (i + 1, rows()), [0, value])[1]

        return [lambda: variable.assign(value), lambda: variable.assign_add(value), rows, looped][kind], model

    def write(self):
        build, model = self.some_write()
        self.writes.append(build().op)
        self.steps.append(model)

    def branch(self):
        (build, model), tested = self.some_write(), self.random.integers(len(self.tensors))
        self.writes.append(tf.cond(tf.reduce_sum(self.tensors[tested]) % 2 > 0, lambda: tf.group(build()), tf.no_op))
        self.steps.append(lambda state, values: values[tested].sum() % 2 and model(state, values))

    def check(self, session):
        state = [each.copy() for each in self.initial]
        session.run(tf.global_variables_initializer())
        for _ in range(3):
            values = []
            for step in self.steps:
                step(state, values)
            np.testing.assert_array_equal(session.run([self.tensors, self.writes])[0], values)
            np.testing.assert_array_equal(session.run(self.variables), state)


@pytest.mark.parametrize("seed", range(60))
def test_on_the_host(seed):
    Program(np.random.default_rng(seed), [""]).check(tf.Session(evaluator="reference"))


@pytest.mark.parametrize("seed", range(6))
def test_between_the_host_and_a_device(seed):
    session = tf.Session(evaluator="opencl")
    Program(np.random.default_rng(seed), ["/ts:reference:0", "/ts:opencl:0"]).check(session)
    assert any(
        device and device.name == "/ts:opencl:0" for x in session._store.variables.values() for device in x.copies
    )
