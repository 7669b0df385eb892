import numpy as np

import tensor_stream as tf


class Wrapper:
    def __init__(self, value):
        self.value = value

    def __tf_tensor__(self):
        return self.value


def test_an_object_can_stand_for_a_tensor_or_an_array(reference):
    x = tf.placeholder(tf.float64, [2])
    wrapped = Wrapper(x * 2)
    fetches = [wrapped, tf.add(1, wrapped), tf.stack([wrapped, wrapped])[1], x * Wrapper(np.array([3, 4]))]
    assert np.array(reference.run(fetches, {x: [1, 2]})).tolist() == [[2, 4], [3, 5], [2, 4], [3, 8]]
