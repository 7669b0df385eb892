"""`tf.keras`: Keras 3, with a function of Keras 2's backend that TensorFlow 1's input pipelines call."""

import keras

import tensor_stream as tf

vars(keras.backend).setdefault("is_sparse", lambda tensor: isinstance(tensor, tf.SparseTensor))
