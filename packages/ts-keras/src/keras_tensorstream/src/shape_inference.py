"""The shapes and dtypes of a function's results, from a trace that never runs."""

from collections.abc import Callable
from typing import Any

from keras.src import tree
from keras.src.backend.common import KerasTensor, KerasVariable, StatelessScope, SymbolicScope

from .conversion import supported
from .graph_ops import all_adopted
from .tensor import Tensor
from .tracing import Trace, tracing

# Two stand-ins for each open size. They halve evenly five times, as the skip connections of a U-Net need.
_TRIAL_SIZES = (96, 160)


class _ShapeTrace(Trace):
    """Variables keep their values, since a layer's `build` may compute with them."""

    def _foreign(self, tensor: Tensor) -> Any:
        return self.placeholder(tensor.dtype, tensor.shape).node

    def _capture(self, tensor: Tensor) -> Any:
        return self._foreign(tensor) if tensor.kind == "f" and tensor.shape else super()._capture(tensor)

    def read(self, variable: Any) -> Tensor:
        value: Tensor = variable.stored
        return value


def compute_output_spec(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """A size of the result is open if it differs between two trials, so `fn` may use any size as a Python number."""

    def trial(open_size: int | None) -> Any:
        trace = _ShapeTrace()

        def placeholder(x: Any) -> Any:
            if not isinstance(x, KerasTensor):
                return x
            return trace.placeholder(supported(x.dtype), [open_size if size is None else size for size in x.shape])

        given_args, given_kwargs = tree.map_structure(placeholder, (args, kwargs))
        with tracing(trace):
            return all_adopted(fn(*given_args, **given_kwargs))

    with StatelessScope(), SymbolicScope():
        if not any(isinstance(x, KerasTensor) and None in x.shape for x in tree.flatten((args, kwargs))):
            return tree.map_structure(_spec, trial(None))
        try:
            trials = list(map(trial, _TRIAL_SIZES))
        except ValueError:  # the function needs some other size
            trials = [trial(None)]
        return tree.map_structure(_spec, *trials)


def _spec(first: Any, *others: Any) -> Any:
    if not isinstance(first, Tensor | KerasVariable):
        return first
    sizes = zip(first.shape, *(other.shape for other in others))
    return KerasTensor([each[0] if len(set(each)) == 1 else None for each in sizes], supported(first.dtype))
