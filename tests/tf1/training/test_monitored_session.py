"""Monitored sessions, their hooks, and the Supervisor."""

import json
import logging
import time

import pytest

import tensor_stream as tf


def counter():
    return tf.assign_add(tf.train.get_or_create_global_step(), 1)


def summaries(folder, tag):
    events = (x for file in sorted(folder.glob("events.*")) for x in tf.train.summary_iterator(file))
    return {x.step: value.simple_value for x in events for value in x.summary.value if value.tag == tag}


def saved_steps(folder):
    return sorted(int(file.stem.rpartition("-")[2]) for file in folder.glob("*.safetensors"))


class Recorder(tf.train.SessionRunHook):
    def __init__(self, request=None):
        self.request, self.calls = request, []

    def begin(self):
        self.calls.append("begin")

    def before_run(self, run_context):
        return self.request

    def after_run(self, run_context, run_values):
        self.calls.append(run_values.results)

    def end(self, session):
        self.calls.append("end")


def test_a_job_saves_summarises_and_resumes(tmp_path):
    for last_step, first in [(7, 1), (13, 8)]:
        with tf.Graph().as_default():
            step, seen = counter(), []
            tf.summary.scalar("step", step)
            options = {"save_checkpoint_steps": 3, "save_summaries_steps": 4}
            hooks = [tf.train.StopAtStepHook(last_step=last_step)]
            with tf.train.MonitoredTrainingSession(checkpoint_dir=tmp_path, hooks=hooks, **options) as session:
                while not session.should_stop():
                    seen.append(session.run(step))
        assert seen == list(range(first, last_step + 1))
    assert saved_steps(tmp_path) == [3, 6, 7, 10, 13]
    assert summaries(tmp_path, "step") == {1: 1, 5: 5, 8: 8, 12: 12}
    assert tf.load_graph(tmp_path / "graph.pbtxt").get_tensor_by_name("global_step:0").dtype == tf.int64


def test_a_lost_checkpoint_is_no_new_start(tmp_path):
    counter()
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "model.ckpt-5"')
    with pytest.raises(ValueError, match=r"model\.ckpt-5"):
        tf.train.MonitoredTrainingSession(checkpoint_dir=tmp_path)


def test_hooks_share_the_run_and_the_end_of_the_input_is_quiet(graph):
    item, scale = tf.data.Dataset.range(3).make_one_shot_iterator().get_next(), tf.placeholder(tf.int64)
    hook, seen = Recorder(tf.train.SessionRunArgs(item * scale, {scale: 10})), []
    with tf.train.MonitoredSession(hooks=[hook]) as session:
        assert graph.finalized
        with pytest.raises(RuntimeError, match="Same tensor is fed"):
            session.run(item, {scale: 1})
        while True:
            seen.append(session.run(item))
    assert (seen, hook.calls, graph.finalized) == ([0, 1, 2], ["begin", 0, 10, 20, "end"], False)


def test_a_nan_stops_the_job_without_a_last_save(tmp_path):
    loss = tf.sqrt(2 - tf.cast(counter(), tf.float32))
    with (
        pytest.raises(tf.train.NanLossDuringTrainingError),
        tf.train.MonitoredTrainingSession(checkpoint_dir=tmp_path, hooks=[tf.train.NanTensorHook(loss)]) as session,
    ):
        while True:
            session.run([])
    assert saved_steps(tmp_path) == [0]


def test_queues_and_tables_are_started_and_a_threads_error_is_raised():
    table = tf.contrib.lookup.index_table_from_tensor(["a", "b"])
    words = iter([b"b", b"a"])
    queue = tf.FIFOQueue(2, tf.string, [()])
    word = tf.py_func(lambda: next(words, None) or 1 / 0, [], tf.string)
    tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(word)]))
    index, seen = table.lookup(queue.dequeue()), []
    with pytest.raises(tf.errors.OpError, match="division"), tf.train.MonitoredSession() as session:
        while True:
            seen.append(session.run(index))
    assert seen == [1, 0]


def test_the_scaffold_sets_the_model_up():
    v, local = tf.Variable(1, name="v"), tf.Variable(2, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    scaffold = tf.train.Scaffold(init_fn=lambda scaffold, session: v.load(5, session))
    with tf.train.SingularMonitoredSession(scaffold=scaffold) as session:
        assert session.run_step_fn(lambda step_context: step_context.run_with_hooks([v, local])) == [5, 2]
    with pytest.raises(RuntimeError, match="Variables not initialized: v"):
        tf.train.SingularMonitoredSession(scaffold=tf.train.Scaffold(init_op=tf.no_op()))
    with pytest.raises(NotImplementedError, match="ts-mpi"):
        tf.train.MonitoredTrainingSession(is_chief=False)


def test_values_are_logged_and_runs_traced(tmp_path, caplog):
    step = counter()
    final = tf.train.FinalOpsHook(tf.train.get_global_step())
    hooks = [
        tf.train.LoggingTensorHook({"n": step}, every_n_iter=2, formatter=lambda values: f"n is {values['n']}"),
        tf.train.ProfilerHook(save_steps=3, output_dir=tmp_path),
        tf.train.StopAtStepHook(num_steps=5),
    ]
    with caplog.at_level(logging.INFO, "tensorflow"), tf.train.MonitoredSession(hooks=[*hooks, final]) as session:
        while not session.should_stop():
            session.run(step)
    assert caplog.messages == ["n is 1", "n is 3", "n is 5"]
    assert final.final_ops_values == 5
    assert json.loads((tmp_path / "timeline-3.json").read_text())["traceEvents"]


def test_a_supervisor_saves_from_its_threads_and_resumes(tmp_path):
    for expected in (1, 2):
        with tf.Graph().as_default():
            step = counter()
            tf.summary.scalar("step", tf.train.get_global_step())
            supervisor = tf.train.Supervisor(logdir=tmp_path, save_model_secs=0.02, save_summaries_secs=0.02)
            with supervisor.managed_session() as session:
                assert session.run(step) == expected
                deadline = time.monotonic() + 30
                while expected not in saved_steps(tmp_path) and time.monotonic() < deadline:
                    supervisor.wait_for_stop(0.02)
                supervisor.summary_computed(session, session.run(supervisor.summary_op))
            assert supervisor.should_stop()
            assert summaries(tmp_path, "step")[expected] == expected


def test_a_supervisor_raises_what_its_loop_raised():
    supervisor = tf.train.Supervisor()
    with pytest.raises(ZeroDivisionError), supervisor.managed_session():
        supervisor.loop(1, lambda: 1 / 0)
        supervisor.wait_for_stop(30)


def test_a_warm_start_renames_and_follows_vocabularies(tmp_path):
    (tmp_path / "old.txt").write_bytes(b"\xef\xbb\xbfa\r\nb\r\nc\r\n\r\n")
    (tmp_path / "new.txt").write_text("c\nz\na\n")
    with tf.Session(graph=tf.Graph()) as session:
        tf.Variable([[1.0], [2], [3]], name="words"), tf.Variable(7.0, name="old"), tf.Variable(8.0, name="head")
        session.run(tf.global_variables_initializer())
        prefix = tf.train.Saver().save(session, tmp_path / "model")
    words = tf.get_variable("words", [4, 1], partitioner=tf.fixed_size_partitioner(2))
    variables = [tf.identity(words), tf.Variable(0.0, name="new"), tf.Variable(0.0, name="head")]
    info = tf.train.VocabInfo(tmp_path / "new.txt", 3, 1, tmp_path / "old.txt", -1, tf.constant_initializer(9))
    with pytest.raises(ValueError, match="'absent'"):
        tf.train.warm_start(prefix, var_name_to_prev_var_name={"absent": "old"})
    tf.train.warm_start(prefix, "words|new", {"words": info}, {"new": "old"})
    with tf.train.MonitoredSession() as session:
        assert [x.tolist() for x in session.run(variables)] == [[[3], [9], [1], [9]], 7, 0]


def test_an_aborted_run_goes_back_to_the_latest_checkpoint(tmp_path):
    class AbortsOnce(tf.train.SessionRunHook):
        runs = 0

        def before_run(self, run_context):
            self.runs += 1
            if self.runs == 4:
                raise tf.errors.AbortedError(None, None, "go back")

    step = counter()
    with tf.train.MonitoredTrainingSession(
        "", True, tmp_path, hooks=[AbortsOnce()], save_checkpoint_steps=2
    ) as session:
        assert [session.run(step) for _ in range(5)] == [1, 2, 3, 3, 4]
    with pytest.raises(tf.errors.AbortedError), tf.train.SingularMonitoredSession([AbortsOnce()]) as session:
        [session.run(step) for _ in range(5)]


def test_a_basic_loop_and_an_earlier_checkpoint_made_the_latest(tmp_path):
    step, supervisor = counter(), tf.train.Supervisor(summary_op=None)

    def train(session, last):
        supervisor.saver.save(session, tmp_path / "model", reached := session.run(step))
        if reached == last:
            supervisor.request_stop()

    tf.train.basic_train_loop(supervisor, train, [3])
    tf.train.update_checkpoint_state(tmp_path, tmp_path / "model-2", [tmp_path / "model-3"])
    paths = tf.train.get_checkpoint_state(tmp_path).all_model_checkpoint_paths
    assert paths == [str(tmp_path / "model-3"), tf.train.latest_checkpoint(tmp_path)]
    assert len(tf.train.get_checkpoint_mtimes([*paths, tmp_path / "model-4"])) == 2
