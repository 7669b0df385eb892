"""What programs import as `tensorflow.python.eager.context`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from ...graph.graph import Graph
from ...runtime.eager import enable_eager_execution, executing_eagerly
from .device_lib import list_local_devices

in_eager_mode = executing_eagerly


def in_graph_mode() -> bool:
    """The opposite of `executing_eagerly`."""
    return not executing_eagerly()


def num_gpus() -> int:
    """How many GPUs there are."""
    return sum(device.device_type == "GPU" for device in list_local_devices())


def context() -> Any:
    """What answers those questions, which is this module."""
    return sys.modules[__name__]


@contextmanager
def eager_mode() -> Iterator[None]:
    """A block that runs eagerly, in a new graph unless the default one already does."""
    with nullcontext() if executing_eagerly() else Graph().as_default():
        enable_eager_execution()
        yield


@contextmanager
def graph_mode() -> Iterator[None]:
    """A block that builds a graph, which is a new one if the default one runs eagerly."""
    with Graph().as_default() if executing_eagerly() else nullcontext():
        yield
