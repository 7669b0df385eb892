"""How these layers differ from `tf.layers`: in the names of variables and layouts, and in their collections."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ....graph.graph import GraphKeys
from ....graph.tensor import Tensor
from ....variable_scopes import VariableScope, get_variable_scope, variable_scope
from .utils import collect_named_outputs

_NAMES = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}


@contextmanager
def layer_scope(scope: Any, default_name: str, inputs: Any, reuse: Any, collections: Any) -> Iterator[VariableScope]:
    """A layer's variable scope. `collections` is a list of keys for all its variables, or a dict of lists by name."""

    def getter(get: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        prefix, slash, kind = name.rpartition("/")
        kind = _NAMES.get(kind, kind)
        own = (
            collections.get("weights" if kind.endswith("weights") else kind)
            if isinstance(collections, dict)
            else collections
        )
        keys = [*(kwargs.get("collections") or [GraphKeys.GLOBAL_VARIABLES]), GraphKeys.MODEL_VARIABLES, *(own or ())]
        return get(f"{prefix}{slash}{kind}", *args, **kwargs | {"collections": keys})

    with variable_scope(scope, default_name, [inputs], reuse=reuse, custom_getter=getter) as opened:
        yield opened


def finished(outputs: Tensor, activation: Any, collections: Any) -> Tensor:
    """The outputs of a layer with variables, which are collected under the name of its variable scope."""
    outputs = outputs if activation is None else activation(outputs)
    return collect_named_outputs(collections, get_variable_scope().name, outputs)


def data_format_of(layout: str | None, rank: int = 2) -> str:
    axes = "DHW"[-rank:]
    if layout not in (None, f"N{axes}C", f"NC{axes}"):
        raise ValueError(f"data_format must be 'N{axes}C' or 'NC{axes}', not {layout!r}")
    return "channels_first" if layout == f"NC{axes}" else "channels_last"
