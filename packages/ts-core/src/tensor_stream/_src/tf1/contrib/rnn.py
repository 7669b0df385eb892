"""The older home of the recurrent cells."""

from ...library.recurrent import static_bidirectional_rnn, static_rnn
from ...library.recurrent.base import LSTMStateTuple, RNNCell
from ...library.recurrent.cells import BasicLSTMCell, BasicRNNCell, GRUCell, LSTMCell
from ...library.recurrent.wrappers import DropoutWrapper, MultiRNNCell, ResidualWrapper
from ...namespaces import on_first_use
from .cells import OutputProjectionWrapper, stack_bidirectional_dynamic_rnn

__getattr__ = on_first_use(__name__)

__all__ = [
    "BasicLSTMCell",
    "BasicRNNCell",
    "DropoutWrapper",
    "GRUCell",
    "LSTMCell",
    "LSTMStateTuple",
    "MultiRNNCell",
    "OutputProjectionWrapper",
    "RNNCell",
    "ResidualWrapper",
    "stack_bidirectional_dynamic_rnn",
    "static_bidirectional_rnn",
    "static_rnn",
]
