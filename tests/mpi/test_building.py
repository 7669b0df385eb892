"""What needs no job. Nothing here calls init, which would start MPI in the tests' own process."""

import pytest

import tensor_stream as tf
import ts_mpi as hvd


def test_init_comes_first(reference):
    assert not hvd.is_initialized()
    with pytest.raises(ValueError, match=r"call ts_mpi.init\(\) first"):
        hvd.rank()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"call ts_mpi.init\(\) first"):
        reference.run(hvd.allreduce(1.0))


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: hvd.allreduce("text"), TypeError, "cannot take string"),
        (lambda: hvd.allreduce(1.0, average=True, op=hvd.Sum), ValueError, "not both"),
        (lambda: hvd.allreduce(1.0, op="max"), ValueError, "Average or ts_mpi.Sum"),
        (lambda: hvd.allgather(1.0), ValueError, "a scalar has no first axis"),
        (lambda: hvd.broadcast(1.0, 0.5), TypeError, "integer"),
        (lambda: hvd.broadcast_global_variables(0), ValueError, "build the model first"),
        (lambda: hvd.DistributedOptimizer(tf.train.AdamOptimizer), TypeError, "must be a tf.train.Optimizer"),
    ],
)
def test_bad_arguments(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_a_sum_that_is_entangled_with_a_local_gradient_is_refused():
    weight, optimizer = tf.Variable([1.0, 2.0]), hvd.DistributedOptimizer(tf.train.AdamOptimizer(), op=hvd.Sum)
    [(summed, _)], [local] = optimizer.compute_gradients(weight * weight), tf.gradients(weight * weight, weight)
    with pytest.raises(ValueError, match="mixes a sum over the ranks"):
        optimizer.apply_gradients([(tf.maximum(summed, local), weight)])


def test_the_optimizer_shows_the_state_of_the_one_that_it_wraps():
    weight, inner = tf.Variable(1.0), tf.train.MomentumOptimizer(0.1, 0.9)
    optimizer = hvd.DistributedOptimizer(inner)
    optimizer.minimize(weight * weight)
    assert optimizer.get_slot_names() == ["momentum"]
    assert optimizer.variables() == [optimizer.get_slot(weight, "momentum")] == inner.variables()
