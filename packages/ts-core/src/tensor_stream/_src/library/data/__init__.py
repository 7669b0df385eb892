"""The implementation of `tf.data`."""
