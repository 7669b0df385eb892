"""The implementation of `tf.datasets`."""
