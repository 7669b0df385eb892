"""Recurrent cells."""

from .._src.library.recurrent.base import LSTMStateTuple, RNNCell
from .._src.library.recurrent.cells import BasicLSTMCell, BasicRNNCell, GRUCell, LSTMCell
from .._src.library.recurrent.wrappers import DropoutWrapper, MultiRNNCell, ResidualWrapper
from .._src.namespaces import on_first_use

__getattr__ = on_first_use(__name__, DeviceWrapper="_src.tf1.contrib.rnn.wrappers:DeviceWrapper")

__all__ = [
    "BasicLSTMCell",
    "BasicRNNCell",
    "DropoutWrapper",
    "GRUCell",
    "LSTMCell",
    "LSTMStateTuple",
    "MultiRNNCell",
    "RNNCell",
    "ResidualWrapper",
]
