import gzip
import itertools
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensor_stream as tf


@pytest.fixture
def session():
    with tf.Session(config=tf.ConfigProto(operation_timeout_in_ms=20_000)) as session:
        yield session


def drained(session, fetches):
    """The results of all runs until the input ends, with the queue runners going."""
    session.run(tf.local_variables_initializer())
    coordinator, found = tf.train.Coordinator(), []
    threads = tf.train.start_queue_runners(session, coordinator)
    with coordinator.stop_on_exception():
        while True:
            found.append(session.run(fetches))
    coordinator.join(threads, 10)
    return found


def lists(batches):
    return [batch.tolist() for batch in batches]


def test_a_batch_may_be_larger_than_the_queue(session):
    queue = tf.FIFOQueue(2, [tf.int32, tf.string], [(), ()], names=["n", "s"])
    fill, batch = queue.enqueue_many({"n": [1, 2, 3, 4, 5], "s": list("abcde")}), queue.dequeue_many(4)
    assert batch["n"].shape.as_list() == [4]
    with ThreadPoolExecutor() as pool:
        filling = pool.submit(session.run, fill)
        assert session.run(batch)["n"].tolist() == [1, 2, 3, 4]
        filling.result()
    session.run(queue.close())
    with pytest.raises(tf.errors.OutOfRangeError, match=r"requested 4, current size 1"):
        session.run(batch)
    with pytest.raises(tf.errors.CancelledError, match="is closed"):
        session.run(fill)
    assert session.run(queue.dequeue_up_to(4))["s"].tolist() == [b"e"]


@pytest.mark.parametrize("cancels", [False, True])
def test_closing_spares_a_waiting_enqueue_unless_told_not_to(session, cancels):
    queue = tf.FIFOQueue(1, tf.int32, [()])
    fill, size, rest = queue.enqueue_many([[1, 2]]), queue.size(), queue.dequeue_up_to(5)
    with ThreadPoolExecutor() as pool:
        filling = pool.submit(session.run, fill)
        while not session.run(size):
            time.sleep(0.001)
        session.run(queue.close(cancels))
        assert session.run(rest).tolist() == ([1] if cancels else [1, 2])
        assert isinstance(filling.exception(), tf.errors.CancelledError) == cancels


def test_a_timeout_loses_no_element_and_closing_the_session_ends_a_wait(session):
    queue = tf.FIFOQueue(5, tf.int32, [()])
    session.run(queue.enqueue(7))
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(queue.dequeue_many(2), options=tf.RunOptions(timeout_in_ms=200))
    assert session.run(queue.dequeue()) == 7
    fill, size = queue.enqueue_many([list(range(6))]), queue.size()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(session.run, fill)
        while not session.run(size):
            time.sleep(0.001)
        session.close()
        assert isinstance(waiting.exception(10), tf.errors.CancelledError)


def test_a_refused_run_enqueues_nothing(session):
    queue, x = tf.FIFOQueue(5, tf.float32, [(2,)]), tf.placeholder(tf.float32)
    for bad in ([1, np.nan], [1, 2, 3]):
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(queue.enqueue(tf.check_numerics(x, "x")), {x: bad})
    assert session.run(queue.size()) == 0


def test_padding_priorities_and_a_choice_of_queues(session):
    padding, ranked = tf.PaddingFIFOQueue(5, tf.string, [[None]]), tf.PriorityQueue(5, [tf.float32], [()])
    for row in (["a"], ["b", "c"]):
        session.run(padding.enqueue([row]))
    assert session.run(padding.dequeue_many(2)).tolist() == [[b"a", b""], [b"b", b"c"]]
    session.run(ranked.enqueue_many([[3, 1, 2], [0.5, 1.5, 2.5]]))
    assert session.run(ranked.dequeue_many(3))[1].tolist() == [1.5, 2.5, 0.5]
    queues = [tf.FIFOQueue(5, tf.int32) for _ in range(2)]
    session.run(tf.QueueBase.from_list(1, queues).enqueue(4))
    assert session.run([queue.size() for queue in queues]) == [0, 1]


def test_a_shuffling_queue_keeps_a_reserve_until_it_is_closed(session):
    queue = tf.RandomShuffleQueue(30, 15, tf.int32, [()], seed=1)
    session.run(queue.enqueue_many([list(range(20))]))
    first = session.run(queue.dequeue_many(5)).tolist()
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(queue.dequeue(), options=tf.RunOptions(timeout_in_ms=50))
    session.run(queue.close())
    order = first + session.run(queue.dequeue_many(15)).tolist()
    assert sorted(order) == list(range(20)) != order


@pytest.mark.parametrize(
    ("reader", "data", "expected"),
    [
        (lambda: tf.TextLineReader(1), b"head\r\na\r\n\r\nb", [(":2", b"a"), (":3", b""), (":4", b"b")]),
        (tf.WholeFileReader, b"a\r\n\0", [("", b"a\r\n\0")]),
        (lambda: tf.FixedLengthRecordReader(2, 1, 1), b"HabcdF", [(":0", b"ab"), (":1", b"cd")]),
        (lambda: tf.FixedLengthRecordReader(3, hop_bytes=1), b"abcd", [(":0", b"abc"), (":1", b"bcd")]),
        (
            lambda: tf.FixedLengthRecordReader(1, hop_bytes=3, encoding="GZIP"),
            gzip.compress(b"abcde", mtime=0),
            [(":0", b"a"), (":1", b"d")],
        ),
        (
            tf.TFRecordReader,
            bytes.fromhex("0300000000000000b099490e6162636e57f121" * 2),
            [(":0", b"abc"), (":19", b"abc")],
        ),
    ],
    ids=range(6),
)
def test_readers(session, tmp_path, reader, data, expected):
    (path := tmp_path / "file").write_bytes(data)
    names = tf.train.string_input_producer(tf.train.match_filenames_once(str(tmp_path / "*")), num_epochs=2)
    reader = reader()
    records = drained(session, tuple(reader.read(names)))
    assert records == [(f"{path}{suffix}".encode(), value) for suffix, value in expected] * 2
    assert session.run([reader.num_records_produced(), reader.num_work_units_completed()]) == [len(records), 2]


def test_a_damaged_record_reaches_the_coordinator_after_the_whole_ones(session, tmp_path):
    (path := tmp_path / "file").write_bytes(bytes.fromhex("0300000000000000b099490e6162636e57f121" * 3)[:-2])
    _, values = tf.TFRecordReader().read_up_to(tf.train.string_input_producer([path]), 10)
    batch, coordinator = tf.train.batch([values], 2, enqueue_many=True), tf.train.Coordinator()
    threads = tf.train.start_queue_runners(session, coordinator)
    assert session.run(batch).tolist() == [b"abc"] * 2
    with pytest.raises(tf.errors.DataLossError, match="file: record 2, at byte 38, is truncated"):
        coordinator.join(threads, 10)


@pytest.mark.parametrize("seed", [None, 1])
def test_many_threads_deliver_each_example_once_in_each_epoch(session, seed):
    number, text = tf.train.slice_input_producer([np.arange(25), [str(n) for n in range(25)]], num_epochs=2)
    example = {"n": number, "text": text, "noise": tf.random_uniform([], dtype=tf.float64, seed=seed)}
    batches = drained(session, tf.train.shuffle_batch(example, 8, 20, 5, num_threads=3, allow_smaller_final_batch=True))
    numbers, texts, noise = (np.concatenate([batch[key] for batch in batches]).tolist() for key in example)
    assert sorted(numbers) == sorted([*range(25)] * 2)
    assert numbers == list(map(int, texts))
    assert len(set(noise)) == 50


def test_batches_are_padded_filtered_joined_and_sparse(session):
    def line():
        return tf.train.string_input_producer(["a b", "c", "d e f"], 1, shuffle=False).dequeue()

    words = tf.string_split([line()])
    dense, sparse = drained(session, tf.train.batch([words.values, words], 2, dynamic_pad=True))[0]
    assert dense.tolist() == [[b"a", b"b"], [b"c", b""]]
    assert lists(sparse) == [[[0, 0, 0], [0, 0, 1], [1, 0, 0]], [b"a", b"b", b"c"], [2, 1, 2]]
    with tf.Session(graph=tf.Graph()) as other:
        kept = line()
        assert lists(drained(other, tf.train.maybe_batch([kept], tf.not_equal(kept, "c"), 2))) == [[b"a b", b"d e f"]]
    with tf.Session(graph=tf.Graph()) as other:
        (joined,) = drained(other, tf.train.batch_join([[line()], [line()]], 6))
        assert sorted(joined) == sorted([b"a b", b"c", b"d e f"] * 2)


def test_a_runner_may_read_variables_and_the_graph_may_be_saved(session, tmp_path):
    scale = tf.Variable(3)
    batch = tf.train.batch([tf.train.range_input_producer(4, 1, shuffle=False).dequeue() * scale], 2)
    session.run(scale.initializer)
    assert lists(drained(session, batch)) == [[0, 3], [6, 9]]
    assert tf.train.load_variable(tf.train.Saver().save(session, str(tmp_path / "model")), "Variable") == 3


def test_a_runner_works_while_the_session_is_busy(session):
    started, made = threading.Event(), threading.Event()
    number = tf.py_func(lambda: (started.wait(10), np.int32(1))[1], [], tf.int32)
    noted = tf.py_func(lambda n: (made.set(), n)[1], [number + 1], tf.int32)
    batch = tf.train.batch([noted], 1, shapes=[()])
    threads = tf.train.start_queue_runners(session)
    with session._turns.lock:  # as a step on a device holds it
        started.set()
        assert made.wait(10)
    assert session.run(batch).tolist() == [2]
    session.close()
    for thread in threads:
        thread.join(10)
        assert not thread.is_alive()


def test_a_program_that_never_stops_its_runners_exits_quietly():
    program = """
import tensor_stream as tf
import itertools
batch = tf.train.batch([tf.train.range_input_producer(9, shuffle=False).dequeue()], 3)
tf.train.start_queue_runners(session := tf.Session(), tf.train.Coordinator())
print(session.run(batch))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "[0 1 2]\n", "")


def test_threads_count_up_to_a_limit_without_losing_a_number(session):
    counter = tf.Variable(0)
    batch = tf.train.batch([counter.count_up_to(30)], 10, num_threads=3, capacity=4)
    session.run(counter.initializer)
    assert sorted(np.concatenate(drained(session, batch))) == list(range(30))
    assert session.run(counter) == 30


def test_queues_of_one_shared_name_are_one_if_they_are_alike(session):
    first, second, other = (tf.FIFOQueue(size, tf.int32, shared_name="both") for size in (2, 2, 3))
    session.run(first.enqueue(1))
    assert session.run(second.dequeue()) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="'both' is already used"):
        session.run(other.size())


def test_joined_sources_of_other_lengths_are_padded(session):
    sources = [[tf.train.limit_epochs(tf.fill([size], size), 1)] for size in (1, 2)]
    (batch,) = drained(session, tf.train.batch_join(sources, 2, dynamic_pad=True))
    assert sorted(batch.tolist()) == [[1, 0], [2, 2]]


@pytest.fixture
def hasty():
    with tf.Session(config=tf.ConfigProto(operation_timeout_in_ms=5000), evaluator="reference") as session:
        yield session


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_one_run_fills_and_drains_empty_queues_in_any_order(hasty, order):
    first, second = tf.FIFOQueue(1, tf.int32, []), tf.FIFOQueue(1, tf.int32, [])
    steps = [second.dequeue, lambda: second.enqueue(first.dequeue() + 1), lambda: first.enqueue(tf.constant(3) * 2)]
    built = {at: steps[at]() for at in order}
    assert hasty.run(built)[0] == 7


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_one_run_drains_and_fills_a_full_queue(hasty, order):
    queue = tf.FIFOQueue(1, tf.int32, [])
    hasty.run(queue.enqueue(1))
    built = {at: [queue.dequeue, lambda: queue.enqueue(2)][at]() for at in order}
    assert [hasty.run(built)[0] for _ in range(3)] == [1, 2, 2]
    assert hasty.run(queue.size()) == 1


def test_an_enqueue_keeps_its_place_among_reads_and_writes(hasty):
    queue, total = tf.FIFOQueue(2, tf.int32, []), tf.Variable(0)
    hasty.run([total.initializer, queue.enqueue(5)])
    hasty.run([total.assign_add(queue.dequeue()), queue.enqueue(total + 1)])
    assert hasty.run(queue.dequeue()) == 6
