"""The implementation of `tf.layers`."""
