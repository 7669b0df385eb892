"""What is saved comes back, on any evaluator."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy

import tensor_stream as tf
from support import FLOATS, INTEGERS, ROOT, CheckedSession, normal

EVALUATORS = ["reference", "opencl"]


def assert_identical(got, expected):
    for one, other in zip(got, expected, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_every_dtype_comes_back(reference, tmp_path, shape):
    numbers = np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape)
    words = np.array([b"end\0", b"", "naïve".encode(), b"\xff", b"\n", b"x" * 300], object)
    values = [numbers.astype(dtype) for dtype in [*FLOATS, *INTEGERS, "bool"]] + [words[: numbers.size].reshape(shape)]
    variables = [tf.Variable(value) for value in values]
    reference.initialize()
    path = tf.train.Saver().save(reference, tmp_path / "model")
    with tf.Session() as other:
        tf.train.Saver().restore(other, path)
        assert_identical([np.asarray(got, v.dtype) for got, v in zip(other.run(variables), values)], values)
    assert_identical([tf.train.load_checkpoint(path)[variable.op.name] for variable in variables], values)


def training(seed=7):
    tf.set_random_seed(seed)
    weights = tf.Variable(normal(4, 3), name="weights")
    loss = tf.reduce_sum(tf.square(tf.matmul(tf.nn.dropout(normal(5, 4), 0.5), weights) - 1))
    return tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step())


def trained(evaluator, steps, restore=None, save=None, seed=7):
    """All the variables of a new graph after some steps."""
    with tf.Graph().as_default(), CheckedSession(evaluator) as session:
        step, saver = training(seed), tf.train.Saver()
        saver.restore(session, restore) if restore else session.initialize()
        for _ in range(steps):
            session.run(step)
        if save:
            saver.save(session, save, write_meta_graph=False)
        return session.run(tf.global_variables())


@pytest.mark.parametrize("evaluator", EVALUATORS)
def test_stopped_and_resumed_equals_straight_through(evaluator, tmp_path):
    trained(evaluator, 3, save=tmp_path / "model")
    assert_identical(trained(evaluator, 4, restore=tmp_path / "model"), trained(evaluator, 7))


@pytest.mark.parametrize(("first", "second"), [EVALUATORS, EVALUATORS[::-1]])
def test_training_resumes_on_another_evaluator(first, second, tmp_path):
    saved = trained(first, 3, save=tmp_path / "model")
    assert_identical(trained(second, 0, restore=tmp_path / "model"), saved)
    for got, expected in zip(trained(second, 4, restore=tmp_path / "model"), trained(first, 7), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-4)


@pytest.mark.parametrize("steps_before", [2, 0])
def test_restoring_rewinds_a_running_session(session, tmp_path, steps_before):
    step, saver = training(), tf.train.Saver()
    session.initialize()

    def after(steps):
        for _ in range(steps):
            session.run(step)
        return session.run(tf.global_variables())

    after(steps_before)
    path = saver.save(session, tmp_path / "model", write_meta_graph=False)
    first = after(3)
    saver.restore(session, path)
    assert_identical(after(3), first)


def test_only_seeded_ops_repeat_after_a_restore(reference, tmp_path):
    tf.Variable(1.0)
    unseeded = [tf.random_normal([4]), tf.nn.uniform_candidate_sampler([[0]], 1, 4, False, 10**9)[0]]
    seeded, saver = tf.random_normal([4], seed=0, name="seeded"), tf.train.Saver()
    reference.initialize()
    tf.Session.run(reference, [*unseeded, seeded])
    path = saver.save(reference, tmp_path / "model", write_meta_graph=False)
    samples = []
    for session in (reference, reference, tf.Session(evaluator="reference")):
        saver.restore(session, path)
        samples.append([array.tobytes() for array in tf.Session.run(session, [*unseeded, seeded])])
    assert [len(set(column)) for column in zip(*samples)] == [3, 3, 1]
    assert list(tf.train.load_checkpoint(path).draws.values()) == [1]


def test_a_saved_count_is_ignored_by_an_op_without_a_seed(reference):
    tf.Variable(np.int64(0), name="global_step")
    noise, samples = tf.random_uniform([4], name="noise"), set()
    assert reference.graph.get_operation_by_name("noise/RandomUniform")  # the op that the file counts
    for _ in range(3):
        tf.train.Saver().restore(reference, ROOT / "tests/fixtures/checkpoints/format-1")
        samples.add(reference.run(noise).tobytes())
    assert len(samples) == 3


def test_saving_takes_the_memory_of_the_largest_variable(session, tmp_path):
    sizes = [2**20, 2**19, 2**20, 2**20]
    variables = [tf.Variable(np.ones(size, np.float32)) for size in sizes]  # so the graph holds their values too
    session.initialize()
    tf.train.Saver(variables).save(session, tmp_path / "model")  # which imports what it needs
    tracemalloc.start()
    try:
        tf.train.Saver(variables).save(session, tmp_path / "model")
        assert tracemalloc.get_traced_memory()[1] < 1.1 * 4 * max(sizes)
    finally:
        tracemalloc.stop()


def test_the_safetensors_library_reads_what_is_saved(reference, tmp_path):
    values = {"a": np.int8([1, 2, 3]), "b": np.float64([[4.5], [6]]), "c": np.bool_([True]), "d": np.float16([7])}
    saver = tf.train.Saver({name: tf.Variable(value) for name, value in values.items()})
    reference.initialize()
    loaded = safetensors.numpy.load_file(saver.save(reference, tmp_path / "model") + ".safetensors")
    assert_identical([loaded[name] for name in values], values.values())


def test_restoring_part_of_a_model_leaves_the_random_state(reference, tmp_path):
    part, _, noise = tf.Variable(1.0), tf.Variable(2.0), tf.random_uniform([], seed=1)
    reference.initialize()
    saver = tf.train.Saver([part])
    path = saver.save(reference, tmp_path / "part")
    first = reference.run(noise)
    saver.restore(reference, path)
    assert reference.run(noise) != first


def test_saving_and_restoring_build_and_plan_nothing(session, graph, tmp_path, monkeypatch):
    training()
    session.initialize()
    ops = graph.get_operations()
    monkeypatch.delattr(tf.Session, "_prepared")
    saver = tf.train.Saver()
    saver.restore(session, saver.save(session, tmp_path / "model"))
    assert graph.get_operations() == ops


def test_only_a_checkpoint_with_bfloat16_has_format_2(reference, tmp_path):
    values = np.array([[1.5, -3e38], [np.inf, 1e-38]], tf.bfloat16.numpy)
    brain, scalar, plain = tf.Variable(values), tf.Variable(values[0, 0]), tf.Variable(1.0)
    reference.initialize()
    for variables, version in [([plain], "1"), ([plain, brain, scalar], "2")]:
        prefix = tf.train.Saver(variables).save(reference, tmp_path / "model")
        assert safetensors.safe_open(f"{prefix}.safetensors", "numpy").metadata()["format_version"] == version
    reference.run([tf.assign(each, -each) for each in (brain, scalar)])
    tf.train.Saver().restore(reference, prefix)
    assert_identical(reference.run([brain, scalar]), [values, values[0, 0]])


def test_format_2_still_opens_in_a_process_that_has_not_met_bfloat16():
    program = "import sys, tensor_stream as tf; x = tf.train.load_variable(sys.argv[1], 'brain'); print(x.dtype, *x)"
    command = [sys.executable, "-c", program, ROOT / "tests/fixtures/checkpoints/format-2"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split() == ["bfloat16", "1.5", "-2", "256"]


def test_format_1_still_opens():
    """These files are never written again: every later version must read them."""
    checkpoint = tf.train.load_checkpoint(ROOT / "tests/fixtures/checkpoints/format-1")
    expected = {
        "empty": np.zeros((0, 2)),
        "flags": np.array([True, False]),
        "global_step": np.int64(7),
        "half": np.float16([0.5]),
        "layer/weights": np.float32([[1.5, -2, 0], [4, 5, 6]]),
        "words": np.array(["naïve".encode(), b""], object),
    }
    assert sorted(checkpoint) == list(expected)
    assert_identical([checkpoint[name] for name in expected], expected.values())
    assert checkpoint.draws == {"noise/RandomUniform": 2}
