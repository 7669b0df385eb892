"""Datasets and iterators."""

import collections
import itertools

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal

Dataset, Iterator = tf.data.Dataset, tf.data.Iterator
Pair = collections.namedtuple("Pair", "left right")
SPARSE = tf.SparseTensorValue([[0, 1], [2, 0], [2, 2]], [1.0, 2.0, 3.0], [4, 3])


def at_run_time(value):
    return tf.placeholder_with_default(value, None)


def drained(session, tensors):
    """The elements up to the end, with the class of its error in the place of each bad one."""
    found = []
    while len(found) < 1000:
        try:
            found.append(session.run(tensors))
        except tf.errors.OutOfRangeError:
            return found
        except tf.errors.OpError as error:
            found.append(type(error))
    raise AssertionError("the dataset does not end")


def elements(dataset):
    return drained(tf.Session(evaluator="reference"), dataset.make_one_shot_iterator().get_next())


def listed(dataset):
    return [item.tolist() if isinstance(item, np.ndarray) else item for item in elements(dataset)]


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: Dataset.range(3), [0, 1, 2]),
        (lambda: Dataset.range(2, 4), [2, 3]),
        (lambda: Dataset.range(5, 0, -2), [5, 3, 1]),
        (lambda: Dataset.range(2**62).take(2), [0, 1]),
        (lambda: Dataset.range(3).take(-1), [0, 1, 2]),
        (lambda: Dataset.range(3).take(0), []),
        (lambda: Dataset.range(3).skip(2), [2]),
        (lambda: Dataset.range(3).skip(-1), []),
        (lambda: Dataset.range(2).repeat(2), [0, 1, 0, 1]),
        (lambda: Dataset.range(2).repeat(0), []),
        (lambda: Dataset.range(0).repeat(), []),
        (lambda: Dataset.range(3).repeat().batch(2).take(2), [[0, 1], [2, 0]]),
        (lambda: Dataset.range(3).batch(2).repeat(2), [[0, 1], [2], [0, 1], [2]]),
        (lambda: Dataset.range(3).batch(2, drop_remainder=True).prefetch(tf.data.experimental.AUTOTUNE), [[0, 1]]),
        (lambda: Dataset.range(4).batch(2).batch(2), [[[0, 1], [2, 3]]]),
        (lambda: Dataset.range(5).filter(lambda x: tf.equal(x % 2, 0)), [0, 2, 4]),
        (lambda: Dataset.range(3).map(tf.range), [[], [0], [0, 1]]),
        (lambda: Dataset.range(3).map(lambda x: tf.cond(x > 1, lambda: x * 10, lambda: -x)), [0, -1, 20]),
        (lambda: Dataset.range(2).map(lambda x: [x, 7]), [(0, 7), (1, 7)]),
        (lambda: Dataset.range(3).apply(lambda dataset: dataset.skip(1)), [1, 2]),
        (lambda: Dataset.from_tensors([1, 2]).repeat(2).batch(2), [[[1, 2], [1, 2]]]),
        (lambda: Dataset.from_tensor_slices([[1, 2], [3, 4]]), [[1, 2], [3, 4]]),
        (lambda: Dataset.from_tensor_slices(np.zeros((0, 2))).batch(2), []),
        (lambda: Dataset.from_tensor_slices(["a", "é\0"]), [b"a", "é\0".encode()]),
        (lambda: Dataset.from_tensor_slices(["a", "b\0"]).map(tf.identity).batch(2), [[b"a", b"b\0"]]),
        (lambda: Dataset.zip((Dataset.range(5), Dataset.range(7, 9))), [(0, 7), (1, 8)]),
    ],
)
def test_elements(make, expected):
    assert listed(make()) == expected


def test_tuples_and_dicts_keep_their_nesting_dtypes_and_shapes():
    images = normal(5, 2, 3)
    features = Dataset.from_tensor_slices({"name": list("abcde"), "image": images})
    dataset = Dataset.zip((features, Dataset.range(5).map(lambda x: Pair(x, [x, x])))).batch(2, drop_remainder=True)
    assert dataset.output_types == ({"name": tf.string, "image": tf.float32}, (tf.int64, tf.int64))
    assert tf.data.get_output_shapes(dataset) == ({"name": [2], "image": [2, 2, 3]}, ([2], [2, 2]))
    assert dataset.batch(3).output_shapes[1].right.as_list() == [None, 2, 2]
    _, (batch, pair) = elements(dataset)
    assert_close(batch["image"], images[2:4])
    assert (batch["name"].tolist(), pair.right.tolist()) == ([b"c", b"d"], [[2, 2], [3, 3]])
    assert listed(dataset.map(lambda _, pair: pair).map(lambda pair: pair.left)) == [[0, 1], [2, 3]]


def test_shuffling_keeps_components_together_and_differs_at_each_pass():
    dataset = Dataset.zip((Dataset.from_tensor_slices((np.arange(50), -np.arange(50))), Dataset.range(50)))
    ((first, negated), again), ((second, _), _) = elements(dataset.shuffle(50).batch(50).repeat(2))
    assert sorted(first) == sorted(second) == list(range(50))
    assert first.tolist() == (-negated).tolist() == again.tolist() != second.tolist()
    first, second = listed(Dataset.range(50).shuffle(50, reshuffle_each_iteration=False).batch(50).repeat(2))
    assert first == second != sorted(first)


def test_shuffling_is_even_and_looks_no_further_than_its_buffer():
    orders = collections.Counter(map(tuple, listed(Dataset.range(3).shuffle(3, seed=1).batch(3).repeat(600))))
    assert len(orders) == 6
    assert min(orders.values()) > 70
    assert max(number - at for at, number in enumerate(listed(Dataset.range(200).shuffle(4, seed=1)))) == 3


@pytest.mark.parametrize("graph_seed", [None, 3])
def test_a_seed_repeats_shuffles_and_random_ops_at_each_initialisation(reference, graph_seed):
    tf.set_random_seed(graph_seed)
    dataset = Dataset.range(20).shuffle(20).map(lambda x: (x, tf.random_uniform([], dtype=tf.float64))).repeat(2)
    iterator = dataset.batch(40).make_initializable_iterator()
    batch, runs = iterator.get_next(), []
    for _ in range(2):
        reference.run(iterator.initializer)
        runs.append(reference.run(batch))
    assert len(set(runs[0][1])) == 40
    assert [np.array_equal(*pair) for pair in zip(*runs)] == [graph_seed is not None] * 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: Dataset.range(20).shuffle(20, seed=3),
        lambda: Dataset.range(20).shuffle(5, seed=3).cache(),
        lambda: Dataset.range(10).shuffle(10, seed=3).repeat(2),
        lambda: tf.set_random_seed(1) or Dataset.range(20).shuffle(20),
        lambda: Dataset.range(20).map(lambda _: tf.random_uniform([], seed=3)),
        lambda: Dataset.range(20).filter(lambda _: tf.random_uniform([], seed=3) < 0.5),
    ],
)
def test_each_use_of_a_seeded_dataset_is_as_if_it_were_alone(reference, make):
    dataset = make()
    first, alone = listed(dataset), listed(dataset.repeat(3))
    assert listed(Dataset.zip((dataset, dataset.map(tf.identity))).repeat(3)) == list(zip(alone, alone))
    assert listed(Dataset.zip((dataset.repeat(3), Dataset.zip((dataset.repeat(),))))) == list(zip(alone, zip(alone)))
    assert listed(dataset.concatenate(dataset)) == first * 2
    assert listed(dataset.take(4).concatenate(dataset.skip(4))) == first
    iterators = [dataset.make_initializable_iterator() for _ in range(2)]
    reference.run([iterator.initializer for iterator in iterators])
    assert [drained(reference, iterator.get_next()) for iterator in iterators] == [first] * 2


def test_a_seeded_split_is_whole_at_every_pass_and_unseeded_uses_are_independent():
    seeded, unseeded = Dataset.range(30).shuffle(30, seed=1), Dataset.range(30).shuffle(30)
    assert listed(seeded.take(9).concatenate(seeded.skip(9)).repeat(3)) == listed(seeded.repeat(3))
    assert any(a != b for a, b in listed(Dataset.zip((unseeded, unseeded))))


def test_an_initializer_takes_feeds_for_data_sizes_and_captured_tensors(reference):
    data, scale = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [])
    size, variable = tf.placeholder(tf.int64, []), tf.Variable(0.5)
    offset = variable.read_value()
    dataset = Dataset.from_tensor_slices(data).map(lambda x: x * scale + offset).batch(size)
    iterator = tf.data.make_initializable_iterator(dataset)
    batch, fed = iterator.get_next(), np.float32([1, 2, 3])
    with pytest.raises(tf.errors.FailedPreconditionError, match="run its initializer"):
        reference.run(batch)
    reference.initialize()
    reference.run(iterator.initializer, {data: fed, scale: 10, size: 2})
    fed[:] = 0
    assert [item.tolist() for item in drained(reference, batch)] == [[10.5, 20.5], [30.5]]
    assert drained(reference, batch) == []
    reference.run(iterator.initializer, {data: [4], scale: 1, size: 5})
    assert reference.run(batch).tolist() == [4.5]


def test_each_session_has_its_own_place_and_a_run_takes_one_element():
    x, y = Dataset.from_tensor_slices(([1, 2, 3], [4, 5, 6])).make_one_shot_iterator().get_next()
    one, other = tf.Session(), tf.Session()
    assert [one.run([x, y, x + y]), other.run(x), one.run(y)] == [[1, 4, 5], 1, 5]
    assert one.run(x + y, {x: 0, y: 0}) == 0
    assert one.run(x) == 3


def test_changing_a_fetched_element_leaves_the_dataset_alone(reference):
    row = Dataset.from_tensor_slices([[1, 2]]).repeat().make_one_shot_iterator().get_next()
    reference.run(row)[:] = 0
    assert reference.run(row).tolist() == [1, 2]


def test_one_iterator_switches_between_datasets(reference):
    iterator = Iterator.from_structure(tf.int64, [None])
    batch = iterator.get_next()
    for size in (2, 3):
        reference.run(iterator.make_initializer(Dataset.range(9).batch(size, drop_remainder=True)))
        assert reference.run(batch).tolist() == list(range(size))


def test_a_fed_handle_chooses_an_iterator_and_each_keeps_its_place(reference):
    handle = tf.placeholder(tf.string, [])
    number = Iterator.from_string_handle(handle, tf.int64, []).get_next()
    low, high = Dataset.range(5).make_one_shot_iterator(), Dataset.range(10, 15).make_initializable_iterator()
    a, b, _ = reference.run([low.string_handle(), high.string_handle(), high.initializer])
    assert [reference.run(number, {handle: each}) for each in (a, b, a, b)] == [0, 10, 1, 11]


def test_a_generator_gets_its_arguments_at_each_pass_and_may_reuse_its_buffer():
    def generate(count, word):
        buffer = np.zeros(2)
        for number in range(count):
            buffer[:] = number
            yield {"row": buffer}, word

    dataset = Dataset.from_generator(generate, ({"row": tf.float32}, tf.string), ({"row": [2]}, ()), args=(2, "x"))
    [(features, words)] = elements(dataset.repeat(2).batch(4))
    assert_close(features["row"], np.float32([[0, 0], [1, 1], [0, 0], [1, 1]]))
    assert words.tolist() == [b"x"] * 4


def test_python_runs_only_for_the_elements_that_are_needed_and_not_cached():
    calls = []
    numbers = Dataset.from_generator(itertools.count, tf.int64)
    doubled = numbers.map(lambda x: tf.py_func(lambda x: calls.append(x) or x * 2, [x], tf.int64))
    assert listed(doubled.take(3).cache().repeat(2)) == [0, 2, 4] * 2
    assert calls == [0, 1, 2]
    assert listed(Dataset.zip((Dataset.range(1), numbers.take(3).cache())).repeat(2)) == [(0, 0)] * 2


def test_a_pipeline_goes_on_after_a_bad_element():
    bad = tf.errors.InvalidArgumentError
    quotients = Dataset.range(4).map(lambda x: 6 // (x - 1))
    assert listed(quotients.skip(0).take(9).shuffle(1).cache().repeat(1).batch(1)) == [[-6], bad, [6], [3]]
    assert listed(quotients.take(2)) == [-6, bad, 6]
    assert listed(Dataset.zip((quotients, Dataset.range(4)))) == [(-6, 0), bad, (6, 2), (3, 3)]
    assert listed(Dataset.from_generator(lambda: [1, [2, 3], "a", 4], tf.int32, [])) == [1, bad, bad, 4]
    assert listed(Dataset.from_generator(lambda: (1 // x for x in (1, 0)), tf.int32)) == [1, tf.errors.UnknownError]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Dataset.from_tensor_slices(([1], [2, 3])), ValueError, r"\(1,\), \(2,\)"),
        (lambda: Dataset.from_tensor_slices(1), ValueError, "first axis"),
        (lambda: Dataset.from_generator(iter([1]), tf.int32), TypeError, "needs a function"),
        (lambda: Dataset.from_generator(list, (tf.int32, tf.int32), [[]]), ValueError, "not nested like"),
        (lambda: Dataset.zip([Dataset.range(1)]), TypeError, "a tuple or a dict"),
        (lambda: Dataset.range(2).filter(lambda x: x), ValueError, "scalar bool"),
        (lambda: Dataset.range(2).map(lambda x: None), ValueError, "must return"),
        (lambda: Dataset.range(2).map(lambda x: tf.Variable(1, name="v")), ValueError, "the variable '.*v'"),
        (lambda: Dataset.range(2).cache("file"), ValueError, "memory only"),
        (lambda: elements(Dataset.range(tf.placeholder(tf.int64, name="n"))), ValueError, "Placeholder 'n'"),
        (lambda: Dataset.range(2).make_one_shot_iterator().initializer, ValueError, "make_initializable_iterator"),
        (lambda: Iterator.from_structure(tf.int32).make_initializer(Dataset.range(2)), TypeError, "does not fit"),
        (lambda: Iterator.from_structure(tf.int64, [2]).make_initializer(Dataset.range(2)), TypeError, "does not fit"),
        (lambda: Iterator.from_structure((tf.int64,)).make_initializer(Dataset.range(2)), ValueError, "nested"),
        (lambda: Dataset.from_tensors([1, 2]).padded_batch(2, [1]), ValueError, r"cannot be padded to \(1,\)"),
        (lambda: Dataset.from_tensors([1]).padded_batch(2, tf.constant([2, 2])), ValueError, "cannot be padded"),
        (lambda: Dataset.from_tensors([1]).padded_batch(2, [tf.constant(2.0)]), TypeError, "made of integers"),
        (lambda: Dataset.from_tensors([1]).padded_batch(2, [2], [7, 8]), ValueError, "must be a scalar"),
        (lambda: Dataset.from_tensors(SPARSE).padded_batch(2), TypeError, "cannot be padded"),
        (lambda: Dataset.from_tensors(SPARSE).concatenate(Dataset.from_tensors(1.0)), TypeError, "concatenate"),
        (lambda: Iterator.from_structure(tf.float32).make_initializer(Dataset.from_tensors(SPARSE)), TypeError, "fit"),
        (lambda: Iterator.from_structure(tf.int64, output_classes=list), TypeError, "tf.SparseTensor"),
        (lambda: tf.enable_eager_execution() or Dataset.range(2), RuntimeError, "eager"),
    ],
)
def test_mistakes_that_building_finds(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Dataset.range(2).batch(0), "batch_size must be at least 1"),
        (lambda: Dataset.range(2).shuffle(0), "buffer_size must be at least 1"),
        (lambda: Dataset.range(2).take([1, 2]), "count must be a scalar"),
        (lambda: Dataset.range(0, 2, 0), "must not be zero"),
        (lambda: Dataset.from_tensors([1]).padded_batch(2, at_run_time([-2])), "a vector of sizes or -1"),
        (lambda: Dataset.from_tensors([1]).padded_batch(2, [2], at_run_time([7, 8])), "must be a scalar"),
        (lambda: Dataset.from_tensor_slices(SPARSE._replace(dense_shape=[2, 3])), r"\[2, 0\] is outside"),
        (lambda: Dataset.from_tensor_slices((SPARSE._replace(dense_shape=at_run_time(np.int64([4, 3]))), [1])), "size"),
        (lambda: Dataset.range(3).map(tf.range).batch(2), r"one shape, but these have \[\(0,\), \(1,\)\]"),
    ],
)
def test_mistakes_that_running_finds(reference, make, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        reference.run(make().make_one_shot_iterator().get_next())


def test_training_from_a_dataset_equals_training_from_feeds(session):
    session.on_host |= {"OneShotIterator", "IteratorGetNext"}
    inputs, targets = normal(7, 3), normal(7, 1)
    with tf.device("/cpu:0"):
        x, y = Dataset.from_tensor_slices((inputs, targets)).batch(4).make_one_shot_iterator().get_next()
    weights = tf.Variable(tf.zeros([3, 1]))
    train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.square(tf.matmul(x, weights) - y)))
    session.initialize()
    assert len(drained(session, train)) == 2
    expected = np.zeros((3, 1), np.float32)
    for a, b in ((inputs[:4], targets[:4]), (inputs[4:], targets[4:])):
        expected -= 0.2 * a.T @ (a @ expected - b) / len(a)
    assert_close(session.run(weights), expected)


def test_loops_may_hold_an_iterator_and_be_in_a_function(reference):
    def triangle(n):
        return tf.while_loop(lambda i, _: i <= n, lambda i, total: (i + 1, total + i), [n * 0, n * 0])[1]

    iterator = Dataset.range(1, 9).map(triangle).make_one_shot_iterator()
    _, total = tf.while_loop(
        lambda i, _: i < 2, lambda i, total: (i + 1, total + iterator.get_next()), [0, np.int64(0)]
    )
    assert [reference.run(total), reference.run(total)] == [1 + 3, 6 + 10]


def test_a_pipeline_comes_back_with_its_graph(graph, reference):
    scale = tf.placeholder(tf.int64, [], "scale")
    rows = Dataset.zip((Dataset.from_tensor_slices({"a": normal(9, 2)}), Dataset.range(9))).shuffle(9, seed=1)
    rows = rows.filter(lambda _, n: n > 1).skip(1).take(5).cache().repeat(2)
    rows.batch(3).make_one_shot_iterator().get_next("once")
    iterator = rows.map(lambda _, n: n * scale).batch(4, drop_remainder=True).make_initializable_iterator()
    iterator.get_next("scaled")
    Dataset.from_tensor_slices(SPARSE).batch(3).make_one_shot_iterator().get_next("sparse")

    def results(session):
        session.run(iterator.initializer.name, {"scale:0": 10})
        return [batch.tolist() for name in ("once:0", "scaled:0", "sparse:0") for batch in drained(session, name)]

    with tf.Graph().as_default():
        tf.import_graph_def(graph.as_graph_def(), name="")
        assert results(tf.Session()) == results(reference) != []


def test_padded_batches(reference):
    rows = tf.data.Dataset.range(1, 4).map(lambda n: (tf.fill([n], n), "text"))
    longest, fixed, short = (
        rows.padded_batch(2),
        rows.padded_batch(2, ([3], []), (-1, "")),
        rows.padded_batch(2, ([1], [])),
    )
    assert fixed.output_shapes[0].as_list() == [None, 3]
    (first, texts), (second, _) = reference.run([x.make_one_shot_iterator().get_next() for x in (longest, fixed)])
    assert (first.tolist(), second.tolist()) == ([[1, 0], [2, 2]], [[1, -1, -1], [2, 2, -1]])
    assert list(map(repr, texts)) == ["b'text'"] * 2
    with pytest.raises(tf.errors.OpError, match=r"\[2\] cannot be padded to \[1\]"):
        reference.run(short.make_one_shot_iterator().get_next())


@pytest.mark.parametrize(
    ("shape", "static", "width"),
    [
        (lambda: 4, [None, 4], 4),
        (lambda: np.array([-1]), [None, None], 2),
        (lambda: tf.TensorShape([None]), [None, None], 2),
        (lambda: [tf.Dimension(4)], [None, 4], 4),
        (lambda: [tf.constant(4)], [None, 4], 4),
        (lambda: tf.constant(4, tf.int64), [None, 4], 4),
        (lambda: tf.constant([-1], tf.int64), [None, None], 2),
        (lambda: [tf.placeholder_with_default(3, [])], [None, None], 3),
        (lambda: tf.placeholder_with_default(np.int64([3]), [1]), [None, None], 3),
        (lambda: at_run_time(np.int64([-1])), None, 2),
    ],
)
def test_the_forms_of_a_padded_shape(shape, static, width):
    dataset = Dataset.range(1, 3).map(lambda n: tf.fill([n], n)).padded_batch(2, shape())
    assert (None if dataset.output_shapes.ndims is None else dataset.output_shapes.as_list()) == static
    assert listed(dataset) == [[[1, 0, 0, 0][:width], [2, 2, 0, 0][:width]]]


def parts(sparse):
    assert isinstance(sparse, tf.SparseTensorValue)
    return tuple(part.tolist() for part in sparse)


def test_a_sparse_tensor_is_one_component():
    rows = Dataset.from_tensor_slices((SPARSE, list("abcd"), {"again": tf.SparseTensor(*SPARSE)}))
    assert rows.output_types == (tf.float32, tf.string, {"again": tf.float32})
    assert rows.output_shapes == ([3], [], {"again": [3]})
    assert tf.data.get_output_classes(rows) == (tf.SparseTensor, tf.Tensor, {"again": tf.SparseTensor})
    assert [parts(row) for row, _, _ in elements(rows.take(2))] == [([[1]], [1], [3]), ([], [], [3])]
    [(batch, names, more)] = elements(rows.batch(4))
    assert parts(batch) == parts(more["again"]) == parts(*elements(Dataset.from_tensors(SPARSE))) == SPARSE
    assert names.tolist() == [b"a", b"b", b"c", b"d"]
    [(nested, _, _)] = elements(rows.batch(2).batch(2))
    assert parts(nested) == ([[0, 0, 1], [1, 0, 0], [1, 0, 2]], [1, 2, 3], [2, 2, 3])
    dense = rows.filter(lambda row, *_: tf.size(row.values) > 0).map(lambda row, *_: tf.sparse_tensor_to_dense(row))
    assert (dense.output_shapes, listed(dense)) == ([3], [[0, 1, 0], [2, 0, 3]])


def test_a_sparse_batch_has_the_greatest_dense_shape(reference):
    batches = Dataset.range(1, 4).map(lambda n: tf.SparseTensorValue([[n - 1]], ["x"], [n])).batch(3)
    iterator = Iterator.from_structure(tf.string, [None, None], output_classes=batches.output_classes)
    reference.run(iterator.make_initializer(batches.concatenate(batches)))
    assert parts(reference.run(iterator.get_next())) == ([[0, 0], [1, 1], [2, 2]], [b"x"] * 3, [3, 3])


def test_concatenation(reference):
    both = tf.data.Dataset.range(2).concatenate(tf.data.Dataset.range(5, 7)).batch(9)
    assert reference.run(both.make_one_shot_iterator().get_next()).tolist() == [0, 1, 5, 6]
    with pytest.raises(TypeError, match="cannot concatenate"):
        both.concatenate(tf.data.Dataset.from_tensors(1.0))
