"""How these layers differ from `tf.layers`: in the names of variables and layouts, and in their collections."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ....graph.graph import GraphKeys
from ....graph.tensor import Tensor
from ....variable_scopes import VariableScope, variable_scope

_NAMES = {"kernel": "weights", "bias": "biases"}


@contextmanager
def layer_scope(scope: Any, default_name: str, inputs: Any, reuse: Any, collections: Any) -> Iterator[VariableScope]:
    """A layer's variable scope. `collections` is a list of keys for all its variables, or a dict of lists by name."""

    def getter(get: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        prefix, slash, kind = name.rpartition("/")
        kind = _NAMES.get(kind, kind)
        own = collections.get(kind) if isinstance(collections, dict) else collections
        keys = [*(kwargs.get("collections") or [GraphKeys.GLOBAL_VARIABLES]), GraphKeys.MODEL_VARIABLES, *(own or ())]
        return get(f"{prefix}{slash}{kind}", *args, **kwargs | {"collections": keys})

    with variable_scope(scope, default_name, [inputs], reuse=reuse, custom_getter=getter) as opened:
        yield opened


def finished(outputs: Tensor, activation: Any, collections: Any) -> Tensor:
    outputs = outputs if activation is None else activation(outputs)
    for key in [collections] if isinstance(collections, str) else collections or ():
        outputs.graph.add_to_collection(key, outputs)
    return outputs


def data_format_of(layout: str | None) -> str:
    if layout not in (None, "NHWC", "NCHW"):
        raise ValueError(f"data_format must be 'NHWC' or 'NCHW', not {layout!r}")
    return "channels_first" if layout == "NCHW" else "channels_last"
