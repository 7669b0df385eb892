"""Graphs with the op types that the gradient cases lack. Each gives the fetches of some runs."""

import numpy as np

import tensor_stream as tf
from support import FLOATS, INTEGERS, ROOT, integers, normal
from tensor_stream._src.ops.basic.arithmetic import RIGHT_SHIFT


def fed(value, shape=None):
    """Planning knows nothing of it, not even its rank."""
    return tf.placeholder_with_default(value, shape)


def constants():
    arrays = [(normal(2, 3) * 50).astype("int64").astype(dtype) for dtype in [*FLOATS, *INTEGERS, "bool"]]
    odd = [np.nan, -np.inf, -0.0, 2**63 - 1, b"\0\xff", ["", "naïve"], np.zeros((0, 2)), np.float64(0.1)]
    return [[tf.constant(value) for value in (*arrays, *(array[0, 0] for array in arrays), *odd)]]


def logic():
    x, y, bits = fed(integers(-4, 4, 6)), fed(integers(1, 4, 6)), fed(integers(0, 99, 3, dtype="uint32"))
    a, b = x < y, x >= 0
    tests = [tf.equal(x, y), tf.not_equal(x, y), x <= y, x > y, a & b, a | b, a ^ b, ~a]
    floats = fed([0.5, np.nan, -np.inf, 2.5])
    rounded = [f(floats) for f in (tf.is_nan, tf.is_inf, tf.is_finite, tf.floor, tf.ceil, tf.round)]
    return [[*tests, *rounded, tf.reduce_all(a), tf.reduce_any(a), x // y, RIGHT_SHIFT.build(bits, bits % 3)]]


def positions():
    x, labels = fed(normal(3, 4)), fed(integers(0, 4, 3))
    ordered = tf.sort(x)
    return [
        [
            *(tf.argmax(x, 1), tf.argmin(x, output_type=tf.int32), tf.where(x > 0), tf.nn.in_top_k(x, labels, 2)),
            *(tf.argsort(tf.round(x), direction=direction) for direction in ("ASCENDING", "DESCENDING")),
            *(tf.searchsorted(ordered, x, side) for side in ("left", "right")),
            *(*tf.unique(labels), tf.one_hot(labels, 4), tf.invert_permutation(fed([2, 0, 1])), tf.size(x)),
            *(tf.transpose(x), tf.nn.softmax(x, 0), tf.reduce_sum(x), tf.range(fed(0.5), 3), tf.stop_gradient(x)),
            tf.slice(x, tf.constant([1, 1], tf.int64), [1, 2]),
            tf.gather(x, tf.expand_dims(labels, 1), batch_dims=1),
            tf.orthogonal_initializer()([3, 2]),
            *tf.linalg.slogdet(fed(normal(2, 2))),
        ]
    ]


def draws():
    labels = tf.constant([[1]], tf.int64)
    fetches = [
        *(draw([4]) for draw in (tf.random_uniform, tf.random_normal, tf.truncated_normal)),
        *(tf.random_uniform([4], 0, 99, tf.int64, seed=2**40), tf.random_shuffle(tf.range(9))),
        tf.multinomial([[0.0, 1.0]], 5),
        *tf.nn.uniform_candidate_sampler(labels, 1, 3, False, 9),
        *tf.nn.log_uniform_candidate_sampler(labels, 1, 3, True, 9),
        *tf.nn.fixed_unigram_candidate_sampler(labels, 1, 3, False, 4, unigrams=[1, 2, 3, 4]),
    ]
    return [fetches, fetches]


def state():
    v = tf.Variable(normal(4, 2))
    before, copy = v.read_value(), tf.Variable(v * 2)
    writes = [v.assign_add(v), v.assign_sub(copy), v.assign(v * v), before + v]
    writes += [write(v, [1, 3], normal(2, 2)) for write in (tf.scatter_update, tf.scatter_add, tf.scatter_sub)]
    return [[*writes, tf.is_variable_initialized(v), v + 0], writes[::2]]


def optimizers():
    train, runs = tf.train, []
    for make in (
        *(train.GradientDescentOptimizer, train.AdamOptimizer, train.AdagradOptimizer, train.AdadeltaOptimizer),
        *(train.RMSPropOptimizer, lambda rate: train.RMSPropOptimizer(rate, centered=True)),
        lambda rate: train.MomentumOptimizer(rate, 0.9, use_nesterov=True),
    ):
        dense, table = tf.Variable(normal(2, dtype="float64")), tf.Variable(normal(4, 2, dtype="float64"))
        loss = tf.reduce_sum(tf.square(tf.gather(table, [1, 1, 3]) * dense))
        runs += [[loss, make(0.1).minimize(loss, var_list=[dense, table]), dense, table]] * 2
    return runs


def conditionals():
    v, runs = tf.Variable(1.0), []
    never = tf.placeholder(tf.float32, [])
    for side in (True, False):
        pred, inside = fed(side), []

        def reads_then_writes(inside=inside):
            old = v + 0
            inside.append(v.assign_add(10.0))
            return v.assign(old * 2), old

        results = tf.cond(pred, reads_then_writes, lambda: (v * 3, -v))
        lazy = tf.cond(pred, v * 5, never) if side else tf.case([(pred, never)], v + 7)
        runs += [[*results, lazy, v], [tf.group(inside), tf.identity(v)]]
    return runs


def loops():
    v, x = tf.Variable(0.5), fed(normal(3), [3])

    def body(i, y):
        with tf.control_dependencies([v.assign_add(0.1)]):
            inner = tf.while_loop(lambda j, z: j < i, lambda j, z: (j + 1, tf.tanh(z) * v), (0, y))[1]
        return i + 1, tf.cond(i % 2 > 0, lambda: inner * x, lambda: inner + tf.random_normal([3]))

    _, last = tf.while_loop(lambda i, y: i < 4, body, (0, x))
    return [[last, *tf.gradients(last, [x, v]), v]] * 2


def loss_scaling():
    table, x = tf.Variable(normal(4, 2)), tf.Variable([1.0, np.inf, 2.0], trainable=False)
    count = tf.Variable(0)
    loss = tf.reduce_sum(tf.gather(table, [3, 0, 3])) * x[count]
    optimizer = tf.mixed_precision.MixedPrecisionLossScaleOptimizer(tf.train.MomentumOptimizer(0.1, 0.9), "dynamic")
    step = optimizer.minimize(loss, tf.train.get_or_create_global_step())
    return [[step, count.assign_add(1)], tf.global_variables()] * 3


def half_types():
    constants = [tf.constant(value, dtype) for dtype in (tf.bfloat16, tf.float16) for value in (1.5, [1, -2.5], [])]
    return [[*constants, *(tf.cast(tf.tanh(each), tf.float32) for each in constants)]]


def checks():
    x = fed(normal(3))
    with tf.control_dependencies([tf.assert_equal(x, x), tf.print("x is", {"x": x}, end="!\n")]):
        return [[tf.Print(tf.ensure_shape(tf.check_numerics(x, "x"), [3]), [x], "again", first_n=1)]]


def texts_and_images():
    png = tf.image.encode_png(fed(integers(0, 255, 4, 6, 3, dtype="uint8")))
    images = [tf.image.decode_png(png), tf.image.decode_jpeg(png, 1), tf.image.decode_png(png, 1, new_shape=(2, 2))]
    parsed = [*tf.decode_csv(fed("1,a"), [[0], [""]]), tf.decode_raw(fed("ab"), tf.uint8), tf.string_to_number("1.5")]
    tf.summary.scalar("s", parsed[0])
    tf.summary.histogram("h", parsed[2])
    tf.summary.image("i", tf.expand_dims(images[0], 0))
    floats = tf.cast(images[0], tf.float32)
    resized = [tf.image.resize_images(floats, [3, 5], method) for method in range(4)]
    resized += tf.gradients([tf.sin(image) for image in resized], floats)
    return [[*images, *resized, *parsed, tf.read_file(str(ROOT / "LICENSE")), tf.summary.merge_all()]]


def boxes_and_media():
    kept = tf.image.non_max_suppression(fed(np.abs(normal(9, 4))), fed(normal(9)), 4, 0.2)
    file = tf.image.encode_jpeg(fed(integers(0, 256, 4, 4, 3, dtype="uint8")), quality=80)
    return [[kept, file, tf.summary.text("words", fed(["a"])), tf.summary.audio("sound", fed(normal(1, 4)), 8000)]]


def datasets():
    scale, data = tf.placeholder_with_default(np.int64(3), []), tf.data.Dataset
    pairs = data.zip((data.range(20), data.from_tensor_slices(normal(20, 2)))).filter(lambda i, row: i % 3 > 0)
    batches = pairs.map(lambda i, row: (i * scale, row)).skip(1).cache().shuffle(5).take(6).batch(2)
    iterator = tf.data.make_initializable_iterator(batches)
    fetches = [*iterator.get_next(), tf.data.make_one_shot_iterator(data.from_tensors(4).repeat()).get_next()]
    ragged = data.from_tensors([1]).concatenate(data.from_tensors([2, 3])).repeat().padded_batch(2, [None], 9)
    fetches.append(tf.data.make_one_shot_iterator(ragged).get_next())
    return [[iterator.initializer], fetches, fetches]


CASES = {
    case.__name__: case
    for case in (
        *(constants, logic, positions, draws, state, optimizers, loss_scaling, half_types),
        *(conditionals, loops, checks, texts_and_images, boxes_and_media, datasets),
    )
}
