"""Random chains of operations, where faults of fusion hide. The evaluators must agree on values and gradients."""

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import tensor_stream as tf
from support import CheckedSession, normal

SIZES = st.sampled_from([1, 2, 3, 4, 8, 11])


class Chain:
    """Each step makes a tensor from the latest one. Shapes are tracked here, as the graph leaves some sizes open."""

    def __init__(self, draw):
        self.draw, self.feeds, self.variables, self.writes = draw, {}, [], []
        self.shape = tuple(draw(st.lists(SIZES, min_size=1, max_size=3)))
        self.x = self.source(self.shape)
        self.earlier = [(self.x, self.shape)]

    def source(self, shape):
        value = normal(*shape, seed=len(self.feeds) + len(self.variables))
        if self.draw(st.booleans()):
            self.variables.append(tf.Variable(value))
            return self.variables[-1].read_value()
        placeholder = tf.placeholder(tf.float32, [self.draw(st.sampled_from([size, None])) for size in shape])
        self.feeds[placeholder] = value
        return placeholder

    def axis(self):
        return self.draw(st.integers(0, len(self.shape) - 1))

    def unary(self):
        return self.draw(st.sampled_from([tf.tanh, tf.sigmoid, tf.sin, tf.nn.relu, tf.negative]))(self.x), self.shape

    def broadcast(self):
        shape = tuple(self.draw(st.sampled_from([size, 1])) for size in self.shape[self.axis() :])
        return self.draw(st.sampled_from([tf.add, tf.multiply, tf.maximum]))(self.x, self.source(shape)), self.shape

    def reuse(self):
        fitting = [tensor for tensor, shape in self.earlier if shape == self.shape[len(self.shape) - len(shape) :]]
        return tf.cos(self.x) * self.draw(st.sampled_from(fitting)), self.shape

    def transpose(self):
        order = self.draw(st.permutations(range(len(self.shape))))
        return tf.transpose(self.x, order), tuple(self.shape[axis] for axis in order)

    def reshape(self):
        size = int(np.prod(self.shape))
        last = self.draw(st.sampled_from([n for n in range(1, 23) if size % n == 0]))
        return tf.reshape(self.x, [-1, last]), (size // last, last)

    def reduce(self):
        axis, op = self.axis(), self.draw(st.sampled_from([tf.reduce_sum, tf.reduce_mean]))
        return op(self.x, axis, keepdims=True), (*self.shape[:axis], 1, *self.shape[axis + 1 :])

    def centre(self):
        return self.x - tf.reduce_mean(tf.sin(self.x), self.axis(), keepdims=True), self.shape

    def softmax(self):
        return tf.nn.softmax(self.x, self.axis()), self.shape

    def matmul(self):
        columns, flip = self.draw(SIZES), self.draw(st.booleans())
        x, shape = (self.x, self.shape) if len(self.shape) > 1 else (tf.expand_dims(self.x, 0), (1, *self.shape))
        weights = self.source((columns, shape[-1]) if flip else (shape[-1], columns))
        return tf.matmul(x, weights, transpose_b=flip) / 2, (*shape[:-1], columns)

    def concat(self):
        axis, extra = self.axis(), self.draw(SIZES)
        other = self.source((*self.shape[:axis], extra, *self.shape[axis + 1 :]))
        return tf.concat([self.x, other], axis), (*self.shape[:axis], self.shape[axis] + extra, *self.shape[axis + 1 :])

    def crop(self):
        axis = self.axis()
        part = slice(self.draw(st.integers(0, self.shape[axis] - 1)), None, self.draw(st.sampled_from([1, 2, -1])))
        key = (slice(None),) * axis + (part,)
        return self.x[key], np.empty(self.shape)[key].shape

    def pad(self):
        paddings = [[self.draw(st.integers(0, 1)) for _ in "ab"] for _ in self.shape]
        padded = tf.pad(self.x, paddings, self.draw(st.sampled_from(["CONSTANT", "SYMMETRIC"])))
        return padded, tuple(size + sum(pair) for size, pair in zip(self.shape, paddings))

    def gather(self):
        axis = self.axis()
        indices = self.draw(st.lists(st.integers(0, self.shape[axis] - 1), min_size=1, max_size=9))
        return tf.gather(self.x, indices, axis=axis), (*self.shape[:axis], len(indices), *self.shape[axis + 1 :])

    def cumsum(self):
        return tf.cumsum(self.x, self.axis(), reverse=self.draw(st.booleans())) / 2, self.shape

    def assign(self):
        """A write whose value reads the same variable, at the same positions or at others."""
        variable = tf.Variable(normal(*self.shape))
        self.variables.append(variable)
        old = variable.read_value()
        scrambled = tf.reshape(tf.transpose(old), self.shape) if self.draw(st.booleans()) else old
        self.writes.append(variable.assign(tf.tanh(self.x + scrambled)))
        return self.x * old + variable, self.shape

    STEPS = (unary, broadcast, reuse, transpose, reshape, reduce, centre, softmax, matmul, concat, assign)
    STEPS += (crop, pad, gather, cumsum)

    def grow(self):
        self.x, self.shape = self.draw(st.sampled_from(self.STEPS))(self)
        self.earlier.append((self.x, self.shape))


@settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.data())
def test_opencl_agrees_with_the_reference(data):
    with tf.Graph().as_default():
        chain = Chain(data.draw)
        for _ in range(data.draw(st.integers(4, 10))):
            chain.grow()
        grads = tf.gradients(chain.x, [*chain.feeds, *chain.variables], normal(*chain.shape))
        grads = map(tf.convert_to_tensor, grads)
        fetches = [chain.x, data.draw(st.sampled_from(chain.earlier))[0], *grads, *chain.writes]
        results = []
        for evaluator in ("opencl", "reference"):
            with CheckedSession(evaluator) as session:
                session.initialize()
                runs = [session.run(fetches, chain.feeds) for _ in range(2)]
                results.append([*runs[0], *runs[1], *session.run(chain.variables)])
    for got, expected in zip(*results):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=2e-5 * max(np.abs(expected).max(), 1), strict=True)
