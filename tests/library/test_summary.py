"""Summaries and event files. The expected tags, buckets and pixels are those that TensorFlow gave."""

import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tensor_stream as tf
from support import assert_close, normal

BELOW_ONE, ABOVE_ONE, LAST, LARGEST = 0.917246389039776, 1.0089710279437536, 9.9207756218597835e19, sys.float_info.max


def values(summary, feed_dict=None):
    return list(tf.Summary.FromString(tf.Session(evaluator="reference").run(summary, feed_dict)).value)


def pixels(value):
    return np.array(Image.open(io.BytesIO(value.image.encoded_image_string))).ravel().tolist()


def test_tags_are_unique_names_in_the_scope():
    with tf.name_scope("a"):
        first = tf.summary.scalar("x y", 1)
        tf.summary.scalar("x y", 2.5)
        tf.summary.scalar("/l:0", np.float16(2), family="f")
        aside = tf.summary.scalar("aside", 4, collections=["other"])
    tf.summary.scalar("b", np.nan)
    merged = tf.summary.merge_all()
    assert [value.tag for value in values(merged)] == ["a/x_y", "a/x_y_1", "f/a/f/l_0", "b"]
    assert [value.simple_value for value in values(tf.summary.merge_all(scope="a"))] == [1, 2.5, 2]
    assert (first.name, first.op.inputs[0].name, merged.name) == ("a/x_y:0", "a/x_y/tags:0", "Merge/MergeSummary:0")
    assert tf.summary.merge_all("other").op.inputs == (aside,)
    assert tf.summary.merge_all("empty") is None


@pytest.mark.parametrize(
    ("numbers", "limits", "counts"),
    [
        (
            [-1, 0, 0, 1, 1.05],
            [-ABOVE_ONE, -BELOW_ONE, 0, 1e-12, BELOW_ONE, ABOVE_ONE, 1.1098681307381291, LARGEST],
            [0, 1, 0, 2, 0, 1, 1, 0],
        ),
        (
            [1e-12, -1e-12, -1e30, 1e20],
            [-LARGEST, -LAST, -1e-12, 0, 1e-12, 1.1000000000000002e-12, LAST, LARGEST],
            [0, 1, 0, 1, 0, 1, 0, 1],
        ),
        ([], [LARGEST], [0]),
    ],
)
def test_histogram(numbers, limits, counts):
    [value] = values(tf.summary.histogram("h", np.float64(numbers)))
    found = value.histo
    assert (list(found.bucket_limit), list(found.bucket)) == (limits, counts)
    assert (found.min, found.max) == (min(numbers, default=LARGEST), max(numbers, default=-LARGEST))
    assert [found.num, found.sum, found.sum_squares] == pytest.approx(
        [len(numbers), sum(numbers), sum(x * x for x in numbers)]
    )


def test_each_image_is_scaled_by_its_own_finite_pixels():
    rows = [[0, 0.3, 0.7, 2], [-1, 0, 0.3, 0.5], [np.nan, 0, 1, np.inf], [1e-7, 0, 0, 0], [-1e-7, 0, 0, 0], [0] * 4]
    found = values(tf.summary.image("i", np.float32(rows).reshape(6, 1, 4, 1), max_outputs=9))
    assert [value.tag for value in found] == [f"i/image/{at}" for at in range(6)]
    expected = [[0, 38, 89, 255], [1, 128, 166, 191], [255, 0, 255, 255], [0] * 4, [128] * 4, [0] * 4]
    assert list(map(pixels, found)) == expected
    [value] = values(tf.summary.image("one", np.float32([[[[0, 0.3, np.nan, 2], [1, 1, 1, 0.5]]]] * 2), 1))
    assert (value.tag, value.image.height, value.image.width, value.image.colorspace) == ("one/image", 1, 2, 4)
    assert pixels(value) == [255, 0, 0, 255, 255, 255, 255, 127]


@pytest.mark.parametrize("count", [0, 2, 5])
def test_bytes_are_not_scaled_and_three_images_are_kept(count):
    batch = tf.placeholder(tf.uint8)
    found = values(tf.summary.image("i", batch), {batch: np.full((count, 1, 1, 3), 7)})
    assert list(map(pixels, found)) == [[7, 7, 7]] * min(count, 3)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: tf.summary.scalar("s", [1.0]), tf.errors.InvalidArgumentError, "must have rank 0"),
        (lambda: tf.summary.scalar("s", True), TypeError, "cannot summarise bool"),
        (lambda: tf.summary.scalar("/", 1), ValueError, "needs a name"),
        (lambda: tf.summary.histogram("h", [1, np.nan]), tf.errors.InvalidArgumentError, "'h' was given a NaN"),
        (lambda: tf.summary.image("i", tf.zeros([1, 1, 1, 2])), tf.errors.InvalidArgumentError, "1, 3 or 4"),
        (lambda: tf.summary.image("i", tf.zeros([1, 0, 1, 1])), tf.errors.InvalidArgumentError, "a height"),
        (lambda: tf.summary.image("i", tf.zeros([1, 1, 1, 1]), 0), ValueError, "max_outputs"),
        (lambda: tf.summary.merge([]), ValueError, "at least one"),
        (lambda: tf.summary.merge([b"junk"]), tf.errors.InvalidArgumentError, "not a serialized summary"),
        (lambda: tf.summary.merge([tf.summary.scalar("s", 1)] * 2), tf.errors.InvalidArgumentError, "the tag 's'"),
    ],
)
def test_mistakes(make, error, message):
    with pytest.raises(error, match=message):
        values(make())


def test_tensorboard_reads_a_training_run_that_stays_on_the_device(session, tmp_path):
    session.on_host |= {"ScalarSummary", "HistogramSummary", "ImageSummary", "MergeSummary"}
    start = normal(1, 2, 2, 1)
    weights = tf.Variable(start, name="weights")
    loss = tf.reduce_sum(weights * weights)
    tf.summary.scalar("loss", loss)
    tf.summary.histogram("spread", weights)
    tf.summary.image("picture", weights)
    train, merged = tf.train.GradientDescentOptimizer(0.25).minimize(loss), tf.summary.merge_all()
    session.initialize()
    with tf.summary.FileWriter(tmp_path / "lög s" / "train", session.graph) as writer:
        for step in np.arange(3):
            writer.add_summary(session.run([merged, train])[0], step)
        writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="<by & hand>", simple_value=7)]))
        writer.add_run_metadata(tf.RunMetadata(step_stats={"dev_stats": [{"device": "d"}]}), "step 2", 2)
    assert_close(session.run(weights), start / 8)

    board = EventAccumulator(writer.get_logdir(), {"histograms": 0}).Reload()
    assert [event.step for event in board.Scalars("loss")] == [0, 1, 2]
    assert_close([event.value for event in board.Scalars("loss")], np.sum(start**2) / np.float32([1, 4, 16]), "float64")
    assert [event.histogram_value.max for event in board.Histograms("spread")] == [start.max() / n for n in (1, 2, 4)]
    assert board.Images("picture/image/0")[0].width == 2
    assert board.Scalars("<by & hand>")[0].value == 7
    assert board.RunMetadata("step 2").step_stats.dev_stats[0].device == "d"
    types = {node.name: node.op for node in board.Graph().node}
    assert (types["weights"], types["loss"]) == ("VariableV2", "ScalarSummary")


def test_a_graph_is_shown_without_its_python_functions_and_its_data(graph, tmp_path):
    tf.constant([1, 2], name="small")
    rows = tf.data.Dataset.from_tensor_slices(tf.constant(np.ones((500, 100)), name="large"))
    rows.map(lambda x: tf.py_func(abs, [x], tf.float64)).make_one_shot_iterator().get_next()
    tf.summary.FileWriter(tmp_path, graph)
    shown = EventAccumulator(str(tmp_path)).Reload().Graph()
    assert {node.name for node in shown.node} == {op.name for op in graph.get_operations()}
    small, large = (node.attr["value"].tensor for node in shown.node[:2])
    assert (len(small.tensor_content), len(large.tensor_content), large.tensor_shape.dim[0].size) == (8, 0, 500)


def test_writers_have_their_own_files_and_need_no_closing(tmp_path):
    graph_def = tf.GraphDef(node=[{"name": "n", "op": "NoOp"}])
    tf.summary.FileWriter(tmp_path, graph_def=graph_def, filename_suffix=".a")
    tf.summary.FileWriter(tmp_path).add_event(tf.Event(step=5))
    first, second = sorted(tmp_path.iterdir())
    version, shown = tf.train.summary_iterator(first)
    assert (first.suffix, version.file_version) == (".a", "brain.Event:2")
    assert tf.GraphDef.FromString(shown.graph_def) == graph_def
    assert [event.step for event in tf.summary.summary_iterator(second)] == [0, 5]


def test_a_writer_refuses_what_is_not_an_event(graph, tmp_path):
    writer = tf.summary.FileWriter(tmp_path)
    with pytest.raises(TypeError, match=r"what Session\.run gives"):
        writer.add_summary(tf.summary.scalar("s", 1))
    with pytest.raises(TypeError, match="a Graph or a GraphDef, but got Session"):
        writer.add_graph(tf.Session())
    with pytest.raises(ValueError, match="not both"):
        writer.add_graph(graph, graph_def=tf.GraphDef())
    writer.add_run_metadata(tf.RunMetadata(), "run")
    with pytest.raises(ValueError, match="already run metadata"):
        writer.add_run_metadata(tf.RunMetadata(), "run")
    assert len(list(tf.summary.summary_iterator(*tmp_path.iterdir()))) == 2


def test_a_file_cut_short_gives_its_whole_events_and_then_an_error(tmp_path):
    tf.summary.FileWriter(tmp_path).add_event(tf.Event(step=5))
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-2])
    events = tf.summary.summary_iterator(path)
    assert next(events).file_version
    with pytest.raises(tf.errors.DataLossError, match="truncated"):
        next(events)
    with pytest.raises(tf.errors.NotFoundError, match="no event file"):
        tf.summary.summary_iterator(tmp_path)


@pytest.mark.parametrize("room", [0, 5, 20])
def test_an_event_cut_short_by_a_full_disk_hides_no_other(tmp_path, room):
    resource = pytest.importorskip("resource")
    writer, limits = tf.summary.FileWriter(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    [path] = tmp_path.iterdir()

    def add_to_a_full_disk(step):
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + room, limits[1]))
        try:
            with pytest.raises(tf.errors.ResourceExhaustedError, match="cannot write"):
                writer.add_event(tf.Event(step=step, graph_def=bytes(100)))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    add_to_a_full_disk(1)
    add_to_a_full_disk(2)
    writer.add_event(tf.Event(step=3))
    add_to_a_full_disk(4)
    writer.close()
    assert [event.step for event in tf.summary.summary_iterator(path)] == ([0, 1, 3, 4] if room else [0, 3])


def test_only_running_needs_the_extra():
    program = """
import sys
sys.modules["tensorboard"] = sys.modules["google"] = None
import tensor_stream as tf
tf.summary.scalar("s", 1), tf.summary.histogram("h", 1), tf.summary.image("i", tf.zeros([1, 1, 1, 1]))
merged = tf.summary.merge_all()
print("built")
tf.Session(evaluator="reference").run(merged)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "built\n"
    assert "ImportError: this needs ts-core's `exchange` extra" in result.stderr


def test_summaries_come_back_with_a_saved_graph(tmp_path):
    weights = tf.Variable(normal(2, 2, 2, 1))
    tf.summary.scalar("count", tf.size(weights)), tf.summary.histogram("h", weights), tf.summary.image("i", weights, 1)
    with tf.Session(evaluator="reference") as session:
        session.run(tf.global_variables_initializer())
        expected = session.run(tf.summary.merge_all())
        path = tf.train.Saver().save(session, tmp_path / "model")
    with tf.Session(graph=tf.Graph(), evaluator="reference") as session:
        tf.train.import_meta_graph(f"{path}.meta").restore(session, path)
        assert session.run([tf.summary.merge_all(), "Merge/MergeSummary:0"]) == [expected] * 2
