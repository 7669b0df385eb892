"""CTC and WAV files. tests/tf1/test_recorded.py compares their values with TensorFlow's."""

import itertools
from collections import Counter

import numpy as np
import pytest

import tensor_stream as tf

LOGITS = np.random.default_rng(0).normal(size=(4, 1, 3)).astype(np.float32)


def row(*labels):
    return tf.SparseTensor(np.reshape([[0, at] for at in range(len(labels))], (-1, 2)), np.int32(labels), [1, 4])


def test_the_loss_and_the_beams_sum_over_every_alignment(reference):
    probabilities, totals = reference.run(tf.nn.softmax(LOGITS[:, 0])), Counter()
    for path in itertools.product(range(3), repeat=4):
        totals[tuple(x for x, _ in itertools.groupby(path) if x != 2)] += probabilities[range(4), path].prod()
    labels, expected = zip(*totals.most_common())
    losses = reference.run([tf.nn.ctc_loss(row(*each), LOGITS, [4])[0] for each in labels])
    np.testing.assert_allclose(losses, -np.log(expected), rtol=1e-5)
    decoded, scores = reference.run(tf.nn.ctc_beam_search_decoder_v2(LOGITS, [4], top_paths=len(labels)))
    assert tuple(tuple(each.values) for each in decoded) == labels
    np.testing.assert_allclose(scores[0], np.log(expected), rtol=1e-5)


@pytest.mark.parametrize(
    ("labels", "length", "message"),
    [((0, 1, 0), 2, "Not enough time"), ((2, 0), 4, "from 0 to 1"), ((-1,), 4, "from 0 to 1"), ((0,), 5, "0 to 4")],
)
def test_impossible_labels_and_lengths_are_errors(reference, labels, length, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        reference.run(tf.nn.ctc_loss(row(*labels), LOGITS, [length]))


def test_the_loss_refuses_a_second_derivative():
    logits = tf.constant(LOGITS)
    with pytest.raises(LookupError, match="second derivative"):
        tf.gradients(tf.gradients(tf.nn.ctc_loss(row(0), logits, [4]), logits), logits)


@pytest.mark.parametrize(("kept", "message"), [(0, "not a WAV"), (30, "not a WAV"), (-2, "ends before")])
def test_a_truncated_wav_file_is_an_error(reference, kept, message):
    contents = reference.run(tf.audio.encode_wav(np.zeros((4, 1), np.float32), 8000))
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        reference.run(tf.audio.decode_wav(contents[:kept]))
