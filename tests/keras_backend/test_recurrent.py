import numpy as np
import pytest

import tensor_stream as tf
from keras_support import keras, layers, ops
from support import normal

MASK = np.array([[0, 1, 0, 1, 0], [0, 0, 0, 0, 0], [1, 1, 1, 1, 1]], bool)


@pytest.mark.parametrize("return_sequences", [False, True])
@pytest.mark.parametrize("gives_zeros", [False, True])
@pytest.mark.parametrize("kind", [layers.SimpleRNN, layers.GRU, layers.LSTM])
def test_a_masked_step_gives_zeros_or_the_state_even_the_initial_one(kind, gives_zeros, return_sequences):
    layer = kind(2, return_sequences=return_sequences, zero_output_for_mask=gives_zeros)
    x, initial = normal(3, 5, 2), list(normal(1 + (kind is layers.LSTM), 3, 2))
    inputs = keras.tree.map_structure(lambda a: keras.Input(a.shape[1:], dtype=a.dtype.name), [x, MASK, *initial])
    model = keras.Model(inputs, layer(inputs[0], mask=inputs[1], initial_state=inputs[2:]))
    states, expected = initial, []
    for row, kept in zip(x.swapaxes(0, 1), MASK.T[..., None]):
        states = [np.where(kept, new, old) for new, old in zip(layer.cell(row, states)[1], states)]
        expected.append(states[0] * (kept | (not gives_zeros)))
    expected = np.stack(expected, 1) if return_sequences else expected[-1]
    np.testing.assert_allclose(model.predict_on_batch([x, MASK, *initial]), expected, atol=1e-6)


def test_a_cell_whose_output_is_not_its_state_repeats_the_output():
    class Counter(layers.Layer):
        state_size = 1

        def call(self, x, states):
            return states[0] + 10, [states[0] + 1]

    outputs = layers.RNN(Counter(), return_sequences=True)(normal(3, 5, 1), mask=ops.array(MASK))
    assert outputs[..., 0].tolist() == [[0, 10, 10, 11, 11], [0] * 5, [10, 11, 12, 13, 14]]


def test_mixed_precision_casts_a_cells_weights_outside_the_loop(graph):
    """Planning could not otherwise make one product of their gradient."""
    layers.LSTM(2, dtype="mixed_bfloat16")(tf.placeholder(tf.float32, [None, None, 3]))
    casts = [op for op in graph.get_operations() if op.type == "Cast" and op.inputs[0].shape[-1:].as_list() == [8]]
    assert casts
    assert not any("while" in op.name for op in casts)
