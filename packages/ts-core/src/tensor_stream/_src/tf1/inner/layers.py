"""What programs import as `tensorflow.contrib.layers.python.layers`: the layers, and the modules that held them."""

from functools import partial

from ..contrib import layers

initializers = normalization = optimizers = regularizers = summaries = layers

__getattr__ = partial(getattr, layers)
