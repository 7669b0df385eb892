import numpy as np

import tensor_stream as tf
from support import assert_close


def test_a_subclass_may_replace_apply_gradients(reference):
    class Signs(tf.train.Optimizer):
        def apply_gradients(self, grads_and_vars, global_step=None, name=None):
            return tf.group([variable.assign_sub(tf.sign(grad)) for grad, variable in grads_and_vars])

    w = tf.Variable([3.0, -3.0])
    train = Signs(False, "Signs").minimize(w * w, colocate_gradients_with_ops=True)
    reference.initialize()
    reference.run(train)
    assert_close(reference.run(w), np.float32([2, -2]))


def test_a_subclass_may_fill_in_tensorflows_hooks(reference):
    class Squares(tf.train.Optimizer):
        def _create_slots(self, var_list):
            for variable in var_list:
                self._zeros_slot(variable, "total", self._name)

        def _prepare(self):
            self.power = tf.constant(2.0)

        def _apply_dense(self, grad, var):
            return self.get_slot(var, "total").assign_add(grad**self.power)

        def _apply_sparse(self, grad, var):
            return tf.scatter_add(self.get_slot(var, "total"), grad.indices, grad.values**self.power)

    dense, sparse, optimizer = tf.Variable(1.0, name="a"), tf.Variable(tf.ones([3]), name="b"), Squares(False, "S")
    train = optimizer.minimize(dense * tf.gather(sparse, [2, 0, 2]))
    assert [variable.op.name for variable in optimizer.variables()] == ["a/S", "b/S"]
    reference.initialize()
    reference.run(train)
    assert_close(np.hstack(reference.run(optimizer.variables())), np.float32([9, 1, 0, 4]))


def test_constraints_follow_each_update(reference):
    with tf.variable_scope("a", constraint=tf.nn.relu):
        w, unused = tf.get_variable("w", initializer=[0.5, 2.0]), tf.get_variable("unused", initializer=-1.0)
    train = tf.train.GradientDescentOptimizer(1.0).minimize(w)
    reference.initialize()
    reference.run(train)
    assert_close(np.hstack(reference.run([w, unused])), np.float32([0, 1, -1]))


def test_the_learning_rate_has_tensorflows_private_names(reference):
    optimizer = tf.train.AdamOptimizer(0.5)
    optimizer.minimize(tf.Variable(1.0))
    assert optimizer._lr == reference.run(optimizer._lr_t) == 0.5
