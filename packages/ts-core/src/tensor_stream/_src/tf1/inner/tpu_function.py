"""What programs import as `tensorflow.python.tpu.tpu_function`, to ask whether they run on a TPU."""

from types import SimpleNamespace


def get_tpu_context() -> SimpleNamespace:
    return SimpleNamespace(number_of_shards=None)
