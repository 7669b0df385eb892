"""What the recorded programs cannot show: random choices, files, edges and errors."""

import io
import itertools
import wave
from types import SimpleNamespace

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal

seq2seq, slim = tf.contrib.seq2seq, tf.contrib.slim


@pytest.fixture
def run():
    def run(fetches, feeds=None):
        with tf.Session(evaluator="reference") as session:
            session.run(tf.global_variables_initializer())
            return session.run(fetches, feeds)

    return run


def decoded(helper, **options):
    cell = tf.nn.rnn_cell.GRUCell(3)
    decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(helper.batch_size, tf.float32))
    return seq2seq.dynamic_decode(decoder, **options)


def test_a_decoder_may_take_no_steps(run):
    inputs, lengths = tf.placeholder(tf.float32, [None, None, 2]), tf.placeholder(tf.int32, [None])
    outputs, _, taken = decoded(seq2seq.TrainingHelper(inputs, lengths))
    got = run([*outputs, taken], {inputs: np.zeros((2, 0, 2)), lengths: [0, 0]})
    assert [each.shape for each in got] == [(2, 0, 3), (2, 0), (2,)]


def test_a_length_beyond_the_inputs_fails(run):
    with pytest.raises(tf.errors.InvalidArgumentError):
        run(decoded(seq2seq.TrainingHelper(tf.ones([1, 2, 2]), [3])))


def test_sampled_ids_follow_the_outputs(run):
    tf.set_random_seed(0)
    logits = tf.tile(tf.log([[0.1, 0.9]]), [2000, 1])
    sampler = seq2seq.SampleEmbeddingHelper(tf.eye(2), [0] * 2000, 1, softmax_temperature=2.0)
    mixer = seq2seq.ScheduledEmbeddingTrainingHelper(tf.ones([2000, 1, 2]), [1] * 2000, tf.eye(2), 0.5)
    sampled, mixed = run([each.sample(0, logits, None) for each in (sampler, mixer)])
    np.testing.assert_allclose([sampled.mean(), *np.bincount(mixed + 1) / 2000], [0.75, 0.5, 0.05, 0.45], atol=0.04)


def test_a_memory_that_was_not_tiled_is_named(run):
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(3), seq2seq.LuongAttention(3, tf.ones([2, 4, 3])))
    with pytest.raises(tf.errors.InvalidArgumentError, match="tile_batch"):
        run(cell.zero_state(6, tf.float32).attention)


def test_a_crf_against_all_its_paths(run):
    scores, transitions, paths = normal(3, 2), normal(2, 2), list(itertools.product(range(2), repeat=3))
    totals = [scores[range(3), path].sum() + transitions[path[:-1], path[1:]].sum() for path in paths]
    likelihoods = run(tf.contrib.crf.crf_log_likelihood([scores] * 8, paths, [3] * 8, transitions)[0])
    assert_close(likelihoods, totals - np.logaddexp.reduce(totals))
    assert tuple(tf.contrib.crf.viterbi_decode(scores, transitions)[0]) == paths[np.argmax(totals)]


def test_fine_tuning_restores_what_the_checkpoint_has(reference, tmp_path, caplog):
    kept = slim.model_variable("kept", initializer=[1.0, 2.0])
    reference.initialize()
    prefix = tf.train.Saver().save(reference, tmp_path / "model")
    new = slim.model_variable("new", initializer=5.0)
    slim.assign_from_values_fn({"kept": [0, 0], "new": 7})(reference)
    slim.assign_from_checkpoint_fn(prefix, slim.get_model_variables(), ignore_missing_vars=True)(reference)
    assert (reference.run(kept).tolist(), reference.run(new)) == ([1, 2], 7)
    assert "lacks the variables new" in caplog.text
    assert slim.model_analyzer.analyze_vars(slim.get_model_variables()) == (3, 12)
    with pytest.raises(ValueError, match="Key new not found"):
        slim.assign_from_checkpoint(prefix, [kept, new])


def test_slim_has_the_modules_that_held_its_functions():
    assert slim.initializers.xavier_initializer is slim.xavier_initializer is tf.contrib.layers.xavier_initializer
    assert slim.variables.model_variable is slim.model_variable is tf.contrib.framework.model_variable


def test_a_vocabulary_is_numbered_by_frequency_and_saved(tmp_path):
    kind = tf.contrib.learn.preprocessing.VocabularyProcessor
    documents = ["it's a well-known fact, a FACT", "a fact it's"]
    assert next(kind(7).fit_transform(iter(documents))).tolist() == [1, 2, 3, 4, 2, 5, 0]
    kind(4, min_frequency=1).fit(documents).save(tmp_path / "words")
    processor = kind.restore(tmp_path / "words")
    assert [row.tolist() for row in processor.transform(documents)] == [[3, 1, 0, 2], [1, 2, 3, 0]]
    assert (len(processor.vocabulary_), *processor.reverse([[1, 0]])) == (4, "a <UNK>")


def test_distorted_boxes_keep_to_their_limits(reference):
    tf.set_random_seed(0)
    options = {"min_object_covered": 0.5, "aspect_ratio_range": [0.5, 2], "area_range": [0.1, 0.4]}
    crop = tf.image.sample_distorted_bounding_box([40, 60, 3], [[[0.5, 0.5, 1, 1]]], **options)
    crops = [reference.run(crop) for _ in range(20)]
    for (top, left, first), (height, width, channels), box in crops:
        assert (first, channels) == (0, -1) and top + height <= 40 and left + width <= 60
        assert 240 <= height * width <= 960 and 0.47 < width / height < 2.05
        assert (top + height - max(top, 20)) * (left + width - max(left, 30)) >= 300
        np.testing.assert_allclose(box.ravel() * [40, 60, 40, 60], [top, left, top + height, left + width], 1e-6)
    assert len({tuple(begin) for begin, *_ in crops}) > 10
    with pytest.raises(tf.errors.InvalidArgumentError, match="no bounding boxes"):
        reference.run(tf.image.sample_distorted_bounding_box([4, 4, 3], tf.zeros([1, 0, 4])))


def test_a_jpeg_file_is_written_and_read(run):
    ramp = np.broadcast_to(np.arange(0, 160, 10, dtype="uint8")[:, None], (8, 16, 3))
    file = tf.image.encode_jpeg(ramp, quality=100)
    whole, part = run(
        [tf.image.decode_image(file, dtype=tf.float32), tf.image.decode_and_crop_jpeg(file, [1, 2, 3, 4])]
    )
    np.testing.assert_allclose(whole * 255, ramp, atol=3)
    np.testing.assert_allclose(part, ramp[1:4, 2:6], atol=3)


def test_summaries_of_text_and_sound(run):
    tf.summary.text("note", tf.constant(["a", "é"])), tf.summary.audio("tone", [[0.5, -2.0]], 8000)
    text, sound = tf.Summary.FromString(run(tf.summary.merge_all())).value
    assert (text.tag, text.metadata.plugin_data.plugin_name, text.tensor.string_val) == (
        "note",
        "text",
        [b"a", "é".encode()],
    )
    with wave.open(io.BytesIO(sound.audio.encoded_audio_string)) as file:
        assert (sound.tag, file.getframerate()) == ("tone/audio/0", 8000)
        assert np.frombuffer(file.readframes(9), np.int16).tolist() == [16384, -32768]


def test_without_parameter_servers_nothing_is_pinned():
    assert tf.train.replica_device_setter(0) is None
    with pytest.raises(NotImplementedError, match="ts-mpi"):
        tf.train.replica_device_setter(1)


def test_a_local_device_can_stand_for_a_parameter_server():
    with tf.device(tf.train.replica_device_setter(1, "/cpu:0", "/gpu:1")):
        weight = tf.Variable(1.0)
        assert (weight.device, (2 * weight).device) == ("/device:CPU:0", "/device:GPU:1")


def test_a_state_saver_carries_an_rnn_from_run_to_run(reference):
    kept, cell, inputs = tf.Variable(tf.zeros([1, 2])), tf.nn.rnn_cell.GRUCell(2), [tf.ones([1, 3])]
    saver = SimpleNamespace(state=lambda name: kept.read_value(), save_state=lambda name, value: kept.assign(value))
    [output], _ = tf.nn.static_state_saving_rnn(cell, inputs, saver, "state")
    both = tf.nn.static_rnn(cell, inputs * 2, dtype=tf.float32)[0]
    reference.initialize()
    np.testing.assert_allclose([reference.run(output), reference.run(output)], reference.run(both), rtol=1e-6)


def test_signatures_that_a_server_would_take():
    text, scores = tf.placeholder(tf.string), tf.placeholder(tf.float32)
    is_valid, regression = tf.saved_model.is_valid_signature, tf.saved_model.regression_signature_def
    assert is_valid(regression(text, scores))
    assert is_valid(tf.saved_model.classification_signature_def(text, None, scores))
    assert not is_valid(regression(text, text))


def test_a_summary_of_any_tensor(reference):
    [value] = tf.Summary.FromString(reference.run(tf.summary.tensor_summary("t", [[1, 2]], "about"))).value
    assert (tf.make_ndarray(value.tensor).tolist(), value.metadata.summary_description) == ([[1, 2]], "about")
