"""The expected values are TensorFlow's."""

import pickle

import numpy as np
import pytest

import tensor_stream as tf

FIXED, VARIABLE, SEQUENCE = tf.FixedLenFeature, tf.VarLenFeature, tf.FixedLenSequenceFeature


def feature(values):
    kind = {int: "int64_list", float: "float_list", bytes: "bytes_list"}[type(values[0])] if values else None
    return tf.train.Feature(**{kind: {"value": values}} if kind else {})


def features(**lists):
    return tf.train.Features(feature={key: feature(values) for key, values in lists.items()})


def example(**lists):
    return tf.train.Example(features=features(**lists)).SerializeToString()


def sequence_example(**lists):
    steps = {key: tf.train.FeatureList(feature=list(map(feature, each))) for key, each in lists.items()}
    message = tf.train.SequenceExample(context=features(n=[7]), feature_lists=tf.train.FeatureLists(feature_list=steps))
    return message.SerializeToString()


def plain(value):
    return tuple(part.tolist() for part in value) if isinstance(value, tuple) else np.asarray(value, object).tolist()


BATCH = [example(n=[1, 2], s=[b"a\0"], at=[3, 0], x=[0.5, 1.5]), example(n=[], s=[b"b"]), example(n=[3, 4], s=[b""])]


@pytest.mark.parametrize(
    ("key", "description", "shape", "batch", "first"),
    [
        ("s", FIXED([], tf.string), [], [b"a\0", b"b", b""], b"a\0"),
        ("n", FIXED([2, 1], tf.int64, [8, 9]), [2, 1], [[[1], [2]], [[8], [9]], [[3], [4]]], [[1], [2]]),
        ("absent", FIXED((), tf.float32, 2), [], [2, 2, 2], 2),
        ("n", SEQUENCE([], tf.int64, True, -1), [None], [[1, 2], [-1, -1], [3, 4]], [1, 2]),
        ("absent", SEQUENCE([2], tf.string, True), [None, 2], [[], [], []], []),
        (
            "n",
            VARIABLE(tf.int64),
            None,
            ([[0, 0], [0, 1], [2, 0], [2, 1]], [1, 2, 3, 4], [3, 2]),
            ([[0], [1]], [1, 2], [2]),
        ),
        ("absent", VARIABLE(tf.string), None, ([], [], [3, 0]), ([], [], [0])),
        (
            "new",
            tf.SparseFeature("at", "x", tf.float32, 5),
            None,
            ([[0, 0], [0, 3]], [1.5, 0.5], [3, 5]),
            ([[0], [3]], [1.5, 0.5], [5]),
        ),
    ],
)
def test_a_feature_of_a_batch_and_of_one_example(reference, key, description, shape, batch, first):
    serialized = tf.placeholder(tf.string, [None])
    parsed = [tf.parse_example(serialized, {key: description}), tf.parse_single_example(BATCH[0], {key: description})]
    if shape is not None:
        assert [each[key].shape.as_list() for each in parsed] == [[None, *shape], shape]
    assert [plain(each[key]) for each in reference.run(parsed, {serialized: np.array(BATCH, object)})] == [batch, first]


@pytest.mark.parametrize(
    ("serialized", "description", "message"),
    [
        (example(other=[1]), FIXED([], tf.int64), "'n' is required, but example 0 has only .'other'"),
        (example(n=[1, 2]), FIXED([3], tf.int64), "'n' has 2 values"),
        (example(n=[1, 2, 3]), SEQUENCE([2], tf.int64, True), "'n' has 3 values"),
        (example(n=[1.5]), VARIABLE(tf.int64), "asked for as int64, but it has a float_list"),
        (b"not a message", VARIABLE(tf.int64), "are no Example"),
    ],
)
def test_a_feature_that_does_not_fit_is_named(reference, serialized, description, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        reference.run(tf.parse_single_example(serialized, {"n": description}))


def test_sequence_examples(reference):
    batch = [sequence_example(x=[[1, 2], [3, 4]], w=[[b"a"], [], [b"b", b"c"]]), sequence_example(x=[[5, 6]])]
    described = {"n": FIXED([], tf.int64)}, {"x": SEQUENCE([2], tf.int64), "w": VARIABLE(tf.string)}
    context, lists = reference.run(tf.parse_single_sequence_example(batch[0], *described))
    assert (context["n"], plain(lists["x"])) == (7, [[1, 2], [3, 4]])
    assert plain(lists["w"]) == ([[0, 0], [2, 0], [2, 1]], [b"a", b"b", b"c"], [3, 2])
    context, lists, lengths = reference.run(tf.io.parse_sequence_example(batch[::-1], *described))
    assert (plain(context["n"]), plain(lengths["x"])) == ([7, 7], [1, 2])
    assert plain(lists["x"]) == [[[5, 6], [0, 0]], [[1, 2], [3, 4]]]
    assert plain(lists["w"]) == ([[1, 0, 0], [1, 2, 0], [1, 2, 1]], [b"a", b"b", b"c"], [2, 3, 2])
    optional, required = (
        tf.parse_single_sequence_example(batch[1], None, {"y": SEQUENCE([3], tf.float32, allows)})[1]["y"]
        for allows in (True, False)
    )
    assert reference.run(optional).shape == (0, 3)
    with pytest.raises(tf.errors.InvalidArgumentError):
        reference.run(required)


def test_an_example_can_go_to_another_process():
    message = tf.train.Example(features=features(n=[1]))
    assert pickle.loads(pickle.dumps(message)) == message


def test_parsed_records_train_a_model(session, tmp_path):
    with tf.io.TFRecordWriter(str(tmp_path / "data")) as writer:
        for x in np.linspace(-1, 1, 16).tolist():
            writer.write(example(x=[x], y=[3 * x]))
    described = {"x": FIXED([], tf.float32), "y": FIXED([], tf.float32)}
    records = tf.data.TFRecordDataset(str(tmp_path / "data")).repeat().batch(16)
    batch = tf.data.make_one_shot_iterator(records.map(lambda x: tf.parse_example(x, described)).prefetch(1)).get_next()
    weight = tf.Variable(0.0)
    train = tf.train.GradientDescentOptimizer(1).minimize(tf.reduce_mean(tf.square(weight * batch["x"] - batch["y"])))
    for fetch in [weight.initializer] + [train] * 10:
        tf.Session.run(session, fetch)
    assert session.run(weight) == pytest.approx(3, 1e-4)
