"""A program that has the plugin, and never calls init."""

import sys

import tensor_stream as tf

assert tf.Session().run(tf.constant([1.0]) + 1) == 2
assert "ts_mpi.plugin" in sys.modules
assert "mpi4py" not in sys.modules
