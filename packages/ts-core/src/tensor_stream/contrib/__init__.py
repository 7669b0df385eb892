"""The parts of TensorFlow 1's `tf.contrib` that programs use most."""

from .._namespaces import on_first_use

__getattr__ = on_first_use(
    __name__,
    distributions="contrib.distributions",
    framework="contrib.framework",
    layers="contrib.layers",
    legacy_seq2seq="contrib.legacy_seq2seq",
    metrics="contrib.metrics",
    opt="contrib.opt",
    rnn="contrib.rnn",
    seq2seq="contrib.seq2seq",
    training="contrib.training",
)

__all__: list[str] = []
