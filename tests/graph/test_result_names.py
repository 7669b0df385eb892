"""A function that is built from several ops gives its result the name that TensorFlow does."""

import pytest

import tensor_stream as tf

CASES = [
    (lambda x: tf.nn.sigmoid_cross_entropy_with_logits(labels=x, logits=x, name="a"), ["a:0"]),
    (lambda x: tf.clip_by_norm(x, 1, name="a"), ["a:0"]),
    (lambda x: tf.nn.max_pool3d(x[None], 1, 1, "SAME", name="a"), ["a:0"]),
    (lambda x: tf.nn.avg_pool3d(x[None], 1, 1, "SAME", name="a"), ["a:0"]),
    (lambda x: tf.nn.fused_batch_norm(x, [1, 1], [0, 0], data_format="NCHW", name="a"), ["a:0", "a:1", "a:2"]),
    (lambda x: tf.unique_with_counts(x[0, 0, 0], name="a"), ["a:0", "a:1", "a:2"]),
    (lambda x: tf.nn.embedding_lookup(x, [0], name="a"), ["a/Identity:0"]),
    (lambda x: tf.nn.in_top_k(x[0, 0], [0] * 3, 1, name="a"), ["a/a:0"]),
    (lambda x: tf.tuple([x, x], name="a"), ["a/control_dependency:0", "a/control_dependency_1:0"]),
    (lambda x: tf.clip_by_global_norm([None, x], 1)[0][1:], ["clip_by_global_norm/clip_by_global_norm/_1:0"]),
]


@pytest.mark.parametrize(("build", "names"), CASES)
def test_names(build, names):
    results = build(tf.ones([1, 2, 3, 4]))
    assert [each.name for each in ([results] if isinstance(results, tf.Tensor) else results)] == names
