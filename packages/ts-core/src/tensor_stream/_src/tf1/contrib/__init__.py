"""The parts of TensorFlow 1's `tf.contrib` that programs use most."""

from ...namespaces import on_first_use

__getattr__ = on_first_use(
    __name__,
    crf="_src.tf1.contrib.crf",
    data="_src.tf1.contrib.data",
    distributions="_src.tf1.contrib.distributions",
    eager="_src.tf1.contrib.eager",
    estimator="_src.tf1.estimator.experimental",
    framework="_src.tf1.contrib.framework",
    image="_src.tf1.contrib.image",
    layers="_src.tf1.contrib.layers",
    learn="_src.tf1.contrib.learn",
    legacy_seq2seq="_src.tf1.contrib.legacy_seq2seq",
    lookup="_src.tf1.contrib.lookup",
    losses="_src.tf1.contrib.losses",
    metrics="_src.tf1.contrib.metrics",
    nccl="_src.tf1.contrib.nccl",
    opt="_src.tf1.contrib.opt",
    predictor="_src.tf1.saved_model.predictor",
    rnn="_src.tf1.contrib.rnn",
    seq2seq="_src.tf1.contrib.seq2seq",
    slim="_src.tf1.contrib.slim",
    staging="_src.tf1.contrib.staging",
    summary="_src.tf1.contrib.summary",
    util="_src.tf1.spellings.util",
    keras="compat.v1:keras",
    tpu="_src.tf1.estimator.tpu",
    training="_src.tf1.contrib.training",
)

__all__: list[str] = []
