"""Summaries of many tensors at once."""

import re
from collections.abc import Iterable
from typing import Any

import tensor_stream as tf


def summarize_tensor(tensor: Any, tag: str | None = None) -> Any:
    """A scalar summary of a scalar, and a histogram of anything else."""
    summary = tf.summary.scalar if tensor.shape.ndims == 0 else tf.summary.histogram
    return summary(tag or f"{tensor.op.name}_summary", tensor)


def summarize_activation(op: Any) -> Any:
    """A histogram of a layer's outputs. For a ReLU, also how many are at its limits."""
    if op.op.type in ("Relu", "Relu6", "Softplus"):
        tf.summary.scalar(f"{op.op.name}/zeros", tf.reduce_mean(tf.cast(op <= 0, tf.float32)))
    if op.op.type == "Relu6":
        tf.summary.scalar(f"{op.op.name}/sixes", tf.reduce_mean(tf.cast(op >= 6, tf.float32)))
    return tf.summary.histogram(f"{op.op.name}/activation", op)


def summarize_tensors(tensors: Iterable[Any], summarizer: Any = summarize_tensor) -> list[Any]:
    """A summary of each."""
    return [summarizer(tensor) for tensor in tensors]


def summarize_collection(collection: str, name_filter: str | None = None, summarizer: Any = summarize_tensor) -> Any:
    """A summary of each tensor of a collection whose name begins with the pattern `name_filter`."""
    found = (each for each in tf.get_collection(collection) if re.match(name_filter or "", each.op.name))
    return summarize_tensors(found, summarizer)


def summarize_variables(name_filter: str | None = None, summarizer: Any = summarize_tensor) -> Any:
    """`summarize_collection` of the global variables."""
    return summarize_collection(tf.GraphKeys.GLOBAL_VARIABLES, name_filter, summarizer)


def summarize_activations(name_filter: str | None = None, summarizer: Any = summarize_activation) -> Any:
    """`summarize_collection` of the ACTIVATIONS collection."""
    return summarize_collection(tf.GraphKeys.ACTIVATIONS, name_filter, summarizer)
