"""The expected elements are TensorFlow's."""

import gc
import itertools
import threading
import time

import numpy as np
import pytest

import tensor_stream as tf

Dataset, experimental = tf.data.Dataset, tf.data.experimental


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return tuple(map(plain, value)) if isinstance(value, tuple) else np.asarray(value).tolist()


def elements(session, dataset):
    iterator = tf.data.make_initializable_iterator(dataset)
    element, found = iterator.get_next(), []
    session.run(tf.tables_initializer())
    session.run(iterator.initializer)
    while len(found) < 100:
        try:
            found.append(plain(session.run(element)))
        except tf.errors.OutOfRangeError:
            return found
        except tf.errors.InvalidArgumentError:
            found.append("error")
    return found


def runs_of(*lengths):
    return Dataset.from_tensor_slices(np.int64(lengths)).map(lambda n: tf.fill([n], n))


def repeated(n):
    return Dataset.from_tensors(n).repeat(n)


def inverse(n):
    return tf.check_numerics(1 / tf.cast(n, tf.float32), "zero")


def through_python(n):
    return tf.py_func(lambda n: n + int("0" if n != 2 else "bad"), [n], tf.int64)


def captured_dataset():
    outer = Dataset.range(2).map(lambda n: n + 5)
    return Dataset.range(2).flat_map(lambda n: outer.map(lambda m: m * (n + 1)))


def looked_up():
    table = tf.contrib.lookup.index_table_from_tensor(["a", "b"])
    lines = Dataset.from_tensor_slices(["b a", "c"]).map(lambda line: tf.string_split([line]).values)
    return Dataset.zip(
        (lines.map(table.lookup), Dataset.range(table.size()).flat_map(lambda _: lines.map(table.lookup)))
    )


def bucketed(**options):
    return runs_of(1, 3, 2, 4, 1).apply(experimental.bucket_by_sequence_length(tf.size, [3, 6], [2, 2, 2], **options))


CASES = [
    (lambda: Dataset.range(10).shard(3, 1), [1, 4, 7]),
    (lambda: Dataset.range(4).flat_map(Dataset.range), [0, 0, 1, 0, 1, 2]),
    (lambda: Dataset.range(5).interleave(repeated, 2), [1, 2, 2, 3, 3, 4, 3, 4, 4, 4]),
    (lambda: Dataset.range(1, 6).interleave(repeated, 3, 2), [1, 2, 2, 3, 3, 4, 4, 3, 4, 4, 5, 5, 5, 5, 5]),
    (lambda: Dataset.range(3).map(inverse).flat_map(Dataset.from_tensors), ["error", 1, 0.5]),
    (
        lambda: (
            Dataset.from_tensors(tf.SparseTensor([[0, 1], [2, 0]], [5, 6], [3, 2]))
            .unbatch()
            .window(2)
            .flat_map(lambda window: window.batch(2))
            .map(tf.sparse_tensor_to_dense)
        ),
        [[[0, 5], [0, 0]], [[6, 0]]],
    ),
    (captured_dataset, [5, 6, 10, 12]),
    (looked_up, [([1, 0], [1, 0]), ([-1], [-1])]),
    (lambda: Dataset.from_tensors(([1, 2], {"a": ["x", "y"]})).unbatch(), [(1, {"a": b"x"}), (2, {"a": b"y"})]),
    (lambda: Dataset.range(7, 9).enumerate(3), [(3, 7), (4, 8)]),
    (lambda: Dataset.range(7).window(3, 2).flat_map(lambda w: w.batch(3)), [[0, 1, 2], [2, 3, 4], [4, 5, 6], [6]]),
    (lambda: Dataset.range(9).window(2, 4, 2, True).flat_map(lambda w: w.batch(3)), [[0, 2], [4, 6]]),
    (
        lambda: Dataset.range(3).enumerate(5).window(2).flat_map(lambda a, b: Dataset.zip((b, a)).batch(2)),
        [([0, 1], [5, 6]), ([2], [7])],
    ),
    (lambda: Dataset.range(5).window(2).map(lambda w: w.reduce(np.int64(0), tf.add)), [1, 5, 4]),
    (lambda: Dataset.from_tensors(Dataset.range(0).reduce(np.int64(3), tf.add)), [3]),
    (lambda: Dataset.from_tensors(experimental.get_single_element(Dataset.range(3).batch(3))), [[0, 1, 2]]),
    (
        lambda: Dataset.range(3).apply(experimental.scan(np.int64([9]), lambda s, n: (tf.concat([s, [n]], 0), s))),
        [[9], [9, 0], [9, 0, 1]],
    ),
    (lambda: Dataset.range(9).apply(experimental.take_while(lambda n: tf.not_equal(n, 2))), [0, 1]),
    (lambda: Dataset.range(9).map(lambda n: n * n % 5).apply(experimental.unique()), [0, 1, 4]),
    (lambda: Dataset.range(3).map(inverse).apply(experimental.ignore_errors()), [1, 0.5]),
    (lambda: Dataset.range(3).map(inverse).prefetch(2), ["error", 1, 0.5]),
    (lambda: Dataset.range(9).map(through_python, 3).prefetch(-1), [0, 1, "error", 3, 4, 5, 6, 7, 8]),
    (
        lambda: Dataset.range(5).apply(experimental.map_and_batch(lambda n: -n, 2, drop_remainder=True)),
        [[0, -1], [-2, -3]],
    ),
    (lambda: experimental.Counter(3, -2).take(3), [3, 1, -1]),
    (
        lambda: Dataset.range(9, 0, -1).apply(
            experimental.group_by_window(lambda n: n % 4, lambda _, w: w.batch(9), 3)
        ),
        [[9, 5, 1], [8, 4], [6, 2], [7, 3]],
    ),
    (bucketed, [[[1, 0], [2, 2]], [[3, 3, 3, 0], [4, 4, 4, 4]], [[1]]]),
    (
        lambda: bucketed(pad_to_bucket_boundary=True, drop_remainder=True),
        [[[1, 0], [2, 2]], [[3, 3, 3, 0, 0], [4, 4, 4, 4, 0]]],
    ),
    (
        lambda: experimental.choose_from_datasets([Dataset.range(1), Dataset.range(5, 8)], Dataset.range(2).repeat()),
        [0, 5, 6, 7],
    ),
    (lambda: experimental.sample_from_datasets([Dataset.range(2), Dataset.range(5, 7)], [0.0, 1.0]), [5, 6]),
]


@pytest.mark.parametrize(("build", "expected"), CASES, ids=range(len(CASES)))
def test_elements(reference, build, expected):
    assert elements(reference, build()) == expected


def test_datasets_are_sampled_by_their_weights(reference):
    mixed = experimental.sample_from_datasets([Dataset.from_tensors(n).repeat() for n in (0, 1)], [0.2, 0.8], seed=1)
    assert 0.75 < np.mean(elements(reference, mixed.batch(1000).take(1))) < 0.85


def test_prefetching_goes_on_between_runs_up_to_its_size_and_ends_with_the_session():
    made, third, before = [], threading.Event(), set(threading.enumerate())

    def numbers():
        for number in itertools.count():
            made.append(number)
            if number == 2:
                third.set()
            yield number

    with tf.Session() as session:
        assert (
            session.run(Dataset.from_generator(numbers, tf.int64).prefetch(2).make_one_shot_iterator().get_next()) == 0
        )
        assert third.wait(10)
        time.sleep(0.05)
        assert made == [0, 1, 2]
    gc.collect()
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_parallel_calls_run_at_once_and_keep_their_order(reference):
    barrier = threading.Barrier(3)

    def meet(number):
        barrier.wait(10)
        time.sleep(0.01 * (2 - number % 3))
        return number

    assert elements(reference, Dataset.range(6).map(lambda n: tf.py_func(meet, [n], tf.int64), 3)) == list(range(6))


def test_seeded_random_numbers_do_not_depend_on_the_threads(reference):
    def noisy(number):
        return tf.random_uniform([], seed=4) + tf.py_func(np.float32, [number], tf.float32)

    assert elements(reference, Dataset.range(20).map(noisy, 4)) == elements(reference, Dataset.range(20).map(noisy))


def test_a_prefetched_generator_may_use_the_session(reference):
    seven = tf.constant(7)
    dataset = Dataset.from_generator(lambda: (reference.run(seven) for _ in range(3)), tf.int32)
    assert elements(reference, dataset.prefetch(1)) == [7, 7, 7]
