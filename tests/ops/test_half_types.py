"""What goes wrong if a count, a setting or a step on the way is held in 16 bits."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal

pytestmark = pytest.mark.parametrize("dtype", [tf.bfloat16, tf.float16], ids=lambda dtype: dtype.name)

OPTIMIZERS = [
    lambda: tf.train.GradientDescentOptimizer(0.1),
    lambda: tf.train.MomentumOptimizer(0.1, 0.9),
    lambda: tf.train.AdamOptimizer(0.1),
    lambda: tf.train.AdamWOptimizer(0.1, weight_decay=0.5),
    lambda: tf.train.AdagradOptimizer(0.1),
    lambda: tf.train.AdadeltaOptimizer(10, epsilon=1e-4),
    lambda: tf.train.RMSPropOptimizer(0.1, centered=True),
    lambda: tf.train.FtrlOptimizer(0.1),
]


def test_optimizers_take_the_steps_of_float32_also_from_a_graph_file(graph, dtype):
    """One gradient is zero, which is where Adam needs its epsilon."""
    results = {dtype: [], tf.float32: []}
    for kind, variables in results.items():
        for optimizer in OPTIMIZERS:
            dense, sparse = (tf.Variable([1, -0.5, 0], dtype=kind) for _ in range(2))
            optimizer().minimize(tf.nn.l2_loss(dense) + tf.nn.l2_loss(tf.gather(sparse, [1, 2, 1])))
            variables += [dense.name, sparse.name]
    tf.group(tf.get_collection(tf.GraphKeys.TRAIN_OP), name="step")
    tf.global_variables_initializer()
    with tf.Graph().as_default() as imported:
        tf.import_graph_def(graph.as_graph_def(), name="")
    for each in (graph, imported):
        with tf.Session(graph=each, evaluator="reference") as session:
            for name in ("init", "step", "step", "step"):
                session.run(name)
            assert_close(*map(np.array, session.run(list(results.values()))), dtype.numpy)


def test_random_numbers_and_initializers(reference, dtype):
    initializers = [tf.glorot_uniform_initializer, tf.variance_scaling_initializer, tf.orthogonal_initializer]
    draws = [draw([200, 200], dtype=dtype, seed=1) for draw in (tf.random_uniform, tf.random_normal)]
    draws += [tf.get_variable(f"v{at}", [200, 200], dtype, kind(seed=1)) for at, kind in enumerate(initializers)]
    reference.initialize()
    values = reference.run(draws)
    assert {each.dtype for each in values} == {dtype.numpy}
    assert (values[0].min(), values[0].max() < 1) == (0, True)
    np.testing.assert_allclose(np.array(values, float).std((1, 2)), [12**-0.5, 1, *[200**-0.5] * 3], rtol=0.02)


def test_dropout_keeps_its_rate(reference, dtype):
    drops = [tf.nn.dropout(tf.ones([50_000], kind), rate=0.001, seed=1) for kind in (dtype, tf.float32)]
    np.testing.assert_array_equal(*(each == 0 for each in reference.run(drops)))
    assert reference.run(tf.nn.dropout(tf.ones([], dtype), rate=tf.constant(0, dtype))) == 1


def test_counts_beyond_its_whole_numbers(reference, dtype):
    ones, steps = reference.feed(np.ones([1, 50, 50, 1]), dtype.numpy), tf.range(1, 4096, 1, dtype)
    patches = tf.extract_image_patches(ones[:, :18, :18], [1, 35, 35, 1], [1] * 4, [1] * 4, "SAME")
    sums = [tf.add_n([ones[0, 0, 0, 0]] * 2304), tf.gradients(patches, ones)[0][0, 0, 0, 0]]
    assert reference.run(sums) == [2304, 324]
    np.testing.assert_array_equal(reference.run(steps), np.arange(1, 4096).astype(dtype.numpy), strict=True)
    assert reference.run(tf.histogram_fixed_width(ones, [0, 1], 3000))[-1] == 2500


def test_images(reference, dtype):
    white = reference.feed([1], dtype.numpy)
    assert reference.run([tf.image.convert_image_dtype(white, kind)[0] for kind in (tf.uint8, tf.int16)]) == [
        255,
        32767,
    ]
    assert reference.run(tf.image.convert_image_dtype(np.uint16(65535), dtype)) == 1
    pixels = np.abs(normal(4, 4, 3) / 4).astype(dtype.numpy)
    assert_close(*reference.run([tf.image.adjust_hue(x, 0.1) for x in (pixels, np.float32(pixels))]), dtype.numpy)
    boxes, scores = tf.constant([[0, 0, 1, 1], [0, 0, 1, 1.1], [2, 2, 3, 3]], dtype), tf.constant([1, 3, 2], dtype)
    assert reference.run(tf.image.non_max_suppression(boxes, scores, 3)).tolist() == [1, 2]


def test_saturating_casts(reference, dtype):
    assert reference.run(tf.saturate_cast([-3.4e38, 1, 3.4e38], dtype)).tolist() == [dtype.min, 1, dtype.max]
    huge = tf.constant([-6e4, 6e4], dtype)
    assert reference.run(tf.saturate_cast(huge, tf.int8)).tolist() == [-128, 127]
    assert reference.run(tf.saturate_cast(huge, tf.int16))[1] > 32_000
