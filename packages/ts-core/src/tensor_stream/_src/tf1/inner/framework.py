"""What programs import as `tensorflow.contrib.framework.python.ops`: the functions, and the modules that held them."""

from functools import partial

from ..contrib import framework

checkpoint_utils = variables = framework

__getattr__ = partial(getattr, framework)
