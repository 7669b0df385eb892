"""What the layers' own code uses: the names of their outputs, and the spellings of sizes."""

from typing import Any

import tensor_stream as tf

from ....graph.tensor import Tensor
from ....library.layers.arguments import as_sizes
from ...inner.smart_cond import smart_cond, smart_constant_value

__all__ = ["collect_named_outputs", "convert_collection_to_dict", "smart_cond"]

constant_value = smart_constant_value


def collect_named_outputs(collections: Any, alias: str, outputs: Tensor) -> Tensor:
    """Put a tensor in some collections, under an alias for `convert_collection_to_dict`."""
    if collections:
        vars(outputs).setdefault("aliases", []).append(alias.removesuffix("/"))
        outputs.graph.add_to_collections(collections, outputs)
    return outputs


def get_tensor_aliases(tensor: Tensor) -> list[str]:
    """The names that it was collected under, or else its own."""
    return list(vars(tensor).get("aliases") or [tensor.name.removesuffix(":0")])


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> dict[str, Tensor]:
    """A collection's tensors by alias: a network's end points."""
    found = {alias: tensor for tensor in tf.get_collection(collection) for alias in get_tensor_aliases(tensor)}
    if clear_collection:
        tf.get_default_graph().clear_collection(collection)
    return found


def get_variable_collections(variables_collections: Any, name: str) -> Any:
    """The collections for the variable `name`, from a list for all variables or a dict by their names."""
    return variables_collections.get(name) if isinstance(variables_collections, dict) else variables_collections


def last_dimension(shape: tf.TensorShape, min_rank: int = 1) -> int:
    """The size of the last axis, which must be known."""
    if (shape.ndims or 0) < min_rank or shape[-1].value is None:
        raise ValueError(f"expected at least {min_rank} axes, the last of a known size, but got {shape}")
    return int(shape[-1])


def n_positive_integers(n: int, value: Any) -> tuple[int, ...]:
    """A size for each of `n` axes, from one or from that many."""
    return as_sizes(value, n, "the value")


def two_element_tuple(int_or_tuple: Any) -> tuple[int, ...]:
    """A size for each of two axes."""
    return n_positive_integers(2, int_or_tuple)
