"""Branches chosen by number, broadcast shapes, and the settings that mean something only on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import tensor_stream as tf

from ...graph.device_names import merged
from ...graph.shapes import as_dims
from ...graph.tensor import Tensor
from ...ops.basic.shape_rules import broadcast
from ...ops.state.variables import VARIABLE


def switch_case(branch_index: Any, branch_fns: Any, default: Any = None, name: str = "switch_case") -> Any:
    """The result of one of a list or a dict of functions. For any other index it is `default`'s, or else the last's."""
    pairs = list(branch_fns.items() if isinstance(branch_fns, dict) else branch_fns)
    pairs = sorted(enumerate(pairs) if all(map(callable, pairs)) else pairs, key=lambda pair: pair[0])
    if not pairs or [index for index, _ in pairs] != list(range(len(pairs))):
        raise ValueError(f"the branches must be numbered from 0 without gaps, not {[index for index, _ in pairs]}")
    if not (index := tf.convert_to_tensor(branch_index)).dtype.is_integer:
        raise TypeError(f"branch_index must be an integer, but is {index.dtype.name}")
    default = default or pairs.pop()[1]
    cases = [(tf.equal(index, number), function) for number, function in pairs]
    return tf.case(cases, default, name=name) if cases else default()


def broadcast_dynamic_shape(shape_x: Any, shape_y: Any) -> Tensor:
    """The shape that tensors of two shapes broadcast to."""
    x = tf.convert_to_tensor(shape_x, dtype_hint=tf.int32)
    y = tf.convert_to_tensor(shape_y, x.dtype)
    rank = tf.maximum(tf.size(x), tf.size(y))
    x, y = (tf.pad(each, [[rank - tf.size(each), 0]], constant_values=1) for each in (x, y))
    fit = tf.reduce_all(tf.equal(x, y) | tf.equal(x, 1) | tf.equal(y, 1))
    with tf.control_dependencies([tf.Assert(fit, ["the shapes cannot be broadcast together:", shape_x, shape_y])]):
        return tf.where(tf.equal(x, 1), y, x)


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> tf.TensorShape:
    """`broadcast_dynamic_shape` of static shapes."""
    return tf.TensorShape(broadcast(as_dims(shape_x), as_dims(shape_y)))


@contextmanager
def container(container_name: str) -> Iterator[str]:
    """A block that changes nothing, as each session has variables of its own."""
    yield container_name


def replica_device_setter(
    ps_tasks: int = 0,
    ps_device: str = "/job:ps",
    worker_device: str = "/job:worker",
    merge_devices: bool = True,
    cluster: Any = None,
    ps_ops: Any = None,
    ps_strategy: Any = None,
) -> Callable[..., str] | None:
    """A device function that puts variables on `ps_device`, which must be local. Without `ps_tasks` it is None."""
    if (ps_tasks and "job:" in ps_device) or (cluster and "ps" in cluster):
        raise NotImplementedError("parameter servers are not supported; to train in several processes, use ts-mpi")

    def device(op: Any) -> str:
        default = ps_device if op.type in (ps_ops or [VARIABLE.type]) else worker_device
        return op.device if op.device and not merge_devices else merged(default or "", op.device)

    return device if ps_tasks else None
