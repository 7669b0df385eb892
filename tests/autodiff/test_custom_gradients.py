import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal


@tf.RegisterGradient("Reversed")
def reversed_gradient(op, grad):
    return [-grad]


@tf.RegisterGradient("OfCube")
def of_cube_gradient(op, grad):
    return 3 * op.inputs[0] ** 2 * grad


@tf.RegisterGradient("TooMany")
def too_many_gradient(op, grad):
    return grad, grad


@tf.custom_gradient
def softplus(x):
    """Its own gradient would be NaN where `exp` overflows."""
    grown = tf.exp(x)
    return tf.log(1 + grown), lambda grad: grad * (1 - 1 / (1 + grown))


def test_overrides_hold_for_operations_built_in_their_scope(session, graph):
    x, v = session.feed([-1, 2], "float32"), tf.Variable([3.0, 4.0])
    with graph.gradient_override_map({"Identity": "Reversed"}):
        with graph.gradient_override_map({"Sign": "Identity", "Mul": "Add"}):
            signs, product = tf.sign(x), x * v
        reversed_ = tf.identity(v)  # the read of a variable is an Identity too, and must not reverse it again
    pairs = [(signs * 5, x), (product, v), (reversed_, v), (tf.identity(x), x)]
    session.initialize()
    grads = [tf.gradients(y, source)[0] for y, source in pairs]
    assert np.array(session.run(grads)).tolist() == [[5, 5], [1, 1], [-1, -1], [1, 1]]


def test_a_python_function_can_be_given_a_gradient(reference, graph):
    x = reference.feed(normal(3))
    with graph.gradient_override_map({"PyFunc": "OfCube"}):
        y = tf.numpy_function(lambda x: x**3, [x], tf.float32)
    assert_close(reference.run(tf.gradients(y, x)[0]), 3 * normal(3) ** 2)


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [("Absent", LookupError, "no gradient is registered as 'Absent'"), ("TooMany", ValueError, "gave 2 gradients")],
)
def test_a_bad_override_is_named(graph, name, error, message):
    x = tf.constant(1.0)
    with graph.gradient_override_map({"Neg": name}):
        y = -x
    with pytest.raises(error, match=message):
        tf.gradients(y, x)


@pytest.mark.parametrize("name", ["Reversed", "MatMul"])
def test_a_name_is_registered_once(name):
    with pytest.raises(KeyError, match=name):
        tf.RegisterGradient(name)(lambda op, grad: grad)


def test_a_custom_gradient_replaces_the_functions_own(session):
    x = session.feed([0, 100], "float32")
    (first,) = tf.gradients(softplus(x), x)
    got, second = session.run([first, tf.gradients(first, x)[0][0]])
    assert_all_close([got, second], [np.float32([0.5, 1]), np.float32(0.25)])


def test_a_custom_gradient_within_control_flow(reference):
    x = reference.feed(0, "float32")
    looped = tf.while_loop(lambda n, y: n < 2, lambda n, y: (n + 1, softplus(y)), [0, x])[1]
    chosen = tf.cond(x < 1, lambda: softplus(x), lambda: x)
    assert_all_close(reference.run(tf.gradients(looped, x) + tf.gradients(chosen, x)), np.float32([1 / 3, 1 / 2]))


def test_a_custom_gradient_of_several_results_and_of_variables(reference):
    a, b, weight = tf.constant(2.0), tf.Variable(3.0), tf.Variable(5.0)

    @tf.custom_gradient
    def pair(a, b):
        def grad(first, second, variables):
            assert variables == [weight]
            return (first + second + 10, None), [first * 7]

        return (a * weight, b), grad

    used, _ = pair(a, b)
    of_a, of_b, of_weight = tf.gradients(used, [a, b, weight])
    reference.initialize()
    assert (reference.run([used, of_a, of_weight]), of_b) == ([10, 11, 7], None)
    with pytest.raises(TypeError, match="needs the keyword `variables`"):
        tf.custom_gradient(lambda x: (x * weight, lambda grad: grad))(a)
    with pytest.raises(ValueError, match="gave 1 gradients for 2 arguments"):
        tf.gradients(tf.custom_gradient(lambda x, y: (x * y, lambda grad: grad))(a, a), a)


def test_hessians(reference):
    matrix, x, v = normal(3, 3), reference.feed(normal(3, 1)), tf.Variable([1.0, 2.0])
    y = tf.reduce_sum(x * (matrix @ x)) + tf.reduce_sum(v**3)
    of_x, of_v = tf.hessians(y, [x, v])
    assert of_v.shape == [2, 2]
    reference.initialize()
    assert_all_close(
        reference.run([of_x, of_v]), [(matrix + matrix.T).reshape(3, 1, 3, 1), np.diag(np.float32([6, 12]))]
    )


def test_an_override_may_use_tensorflow_1s_name_for_an_op(reference, graph):
    x, y = tf.constant(2.5), tf.constant(3.0)
    with graph.gradient_override_map({"Rint": "Identity", "Add": "Mul"}):
        z = tf.add(tf.rint(x), y)
    assert reference.run(tf.gradients(z, [x, y])) == [3, 2]
