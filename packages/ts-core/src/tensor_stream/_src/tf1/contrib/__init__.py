"""The parts of TensorFlow 1's `tf.contrib` that programs use most."""

from ...namespaces import on_first_use

__getattr__ = on_first_use(
    __name__,
    distributions="_src.tf1.contrib.distributions",
    framework="_src.tf1.contrib.framework",
    layers="_src.tf1.contrib.layers",
    legacy_seq2seq="_src.tf1.contrib.legacy_seq2seq",
    lookup="_src.tf1.contrib.lookup",
    metrics="_src.tf1.contrib.metrics",
    opt="_src.tf1.contrib.opt",
    rnn="_src.tf1.contrib.rnn",
    seq2seq="_src.tf1.contrib.seq2seq",
    training="_src.tf1.contrib.training",
)

__all__: list[str] = []
