"""TF-Slim: all of `contrib.layers` and `contrib.framework` under one name, with its networks and training step."""

# ruff: noqa: F401, F403

from .... import namespaces as _namespaces
from .. import framework, layers, losses
from ..framework import *
from ..layers import *

# The modules that held these functions.
initializers = optimizers = regularizers = summaries = layers
variables = framework

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(
    __name__,
    evaluation="_src.tf1.contrib.slim.evaluation",
    learning="_src.tf1.contrib.slim.learning",
    metrics="_src.tf1.contrib.metrics",
    model_analyzer="_src.tf1.contrib.slim.model_analyzer",
    nets="_src.tf1.contrib.slim.nets",
    nn="nn",
    queues="_src.tf1.contrib.slim.queues",
    data="_src.tf1.contrib.slim.data",
    **_namespaces.names_in(
        "_src.tf1.contrib.slim.data", "dataset dataset_data_provider parallel_reader prefetch_queue tfexample_decoder"
    ),
    init_ops="compat.v1",
)
