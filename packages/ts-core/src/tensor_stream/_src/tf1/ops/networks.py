"""The rarer functions for networks."""

from typing import Any

import tensor_stream as tf

from ...graph.nesting import flatten, map_nested, pack_like
from ...graph.tensor import Tensor
from ...ops.random.candidate_sampling import Candidates
from ..batches import of_rank, size_along


def _of_rank(x: Tensor, data_format: str | None, *functions: Any) -> tuple[Any, str]:
    """One of the functions for one, two and three spatial axes, and its spelling of the data format."""
    if x.shape.ndims not in (3, 4, 5):
        raise ValueError(f"the input must have a known rank of 3, 4 or 5, but has the shape {x.shape}")
    axes = "DHW"[5 - len(x.shape) :]
    return functions[len(axes) - 1], f"NC{axes}" if (data_format or "").startswith("NC") else f"N{axes}C"


def conv_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: str = "SAME",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """The transposed convolution for the input's number of spatial axes."""
    x = tf.convert_to_tensor(input)
    function, layout = _of_rank(x, data_format, tf.nn.conv1d_transpose, tf.nn.conv2d_transpose, tf.nn.conv3d_transpose)
    return function(x, filters, output_shape, strides, padding, layout, dilations=dilations, name=name)


def max_pool_v2(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str | None = None, name: str | None = None
) -> Any:
    """Max pooling for the input's number of spatial axes."""
    x = tf.convert_to_tensor(input)
    function, layout = _of_rank(x, data_format, tf.nn.max_pool1d, tf.nn.max_pool, tf.nn.max_pool3d)
    return function(x, ksize, strides, padding, layout, name)


def avg_pool_v2(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str | None = None, name: str | None = None
) -> Any:
    """Average pooling for the input's number of spatial axes."""
    x = tf.convert_to_tensor(input)
    function, layout = _of_rank(x, data_format, tf.nn.avg_pool1d, tf.nn.avg_pool, tf.nn.avg_pool3d)
    return function(x, ksize, strides, padding, layout, name)


def dilation2d(input: Any, filter: Any, strides: Any, rates: Any, padding: str, name: str | None = None) -> Tensor:
    """Greyscale dilation: in each channel, the maximum of a window plus `filter` [rows, columns, channels]."""
    with tf.name_scope(name, "Dilation2D", [input, filter]) as scope:
        x = tf.convert_to_tensor(input)
        weights = tf.convert_to_tensor(filter, x.dtype)
        rows, columns, channels = map(int, weights.shape)

        def windows(images: Tensor) -> Tensor:
            patches = tf.extract_image_patches(images, [1, rows, columns, 1], strides, rates, padding)
            return tf.reshape(patches, tf.concat([tf.shape(patches)[:3], [rows * columns, channels]], 0))

        sums = windows(x) + tf.reshape(weights, [-1, channels])
        return tf.reduce_max(tf.where_v2(windows(tf.ones_like(x[:1])) > 0, sums, x.dtype.min), 3, name=scope)


def erosion2d(value: Any, kernel: Any, strides: Any, rates: Any, padding: str, name: str | None = None) -> Tensor:
    """Greyscale erosion: the negative of the dilation of `-value` by the reflected `kernel`."""
    with tf.name_scope(name, "erosion2d", [value, kernel]) as scope:
        return tf.negative(dilation2d(tf.negative(value), tf.reverse(kernel, [0, 1]), strides, rates, padding), scope)


def collapse_repeated(labels: Any, seq_length: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Each row's first `seq_length` labels with one left of each run, padded with zeros; and the new lengths."""
    with tf.name_scope(name, "collapse_repeated_labels", [labels, seq_length]):
        labels, lengths = tf.convert_to_tensor(labels), tf.convert_to_tensor(seq_length)
        is_new = tf.concat([tf.ones_like(labels[:, :1], tf.bool), tf.not_equal(labels[:, 1:], labels[:, :-1])], 1)
        kept = is_new & tf.sequence_mask(lengths, tf.shape(labels)[1])
        counts = tf.count_nonzero(kept, 1)
        places = tf.sequence_mask(counts)
        collapsed = tf.scatter_nd(tf.where(places), tf.boolean_mask(labels, kept), tf.shape(places, out_type=tf.int64))
        return collapsed, tf.cast(counts, lengths.dtype)


def extract_volume_patches(input: Any, ksizes: Any, strides: Any, padding: str, name: str | None = None) -> Tensor:
    """`extract_image_patches` of [batch, planes, rows, columns, channels]: first in each plane, then across them."""
    with tf.name_scope(name, "ExtractVolumePatches", [input]) as scope:
        x, ones = of_rank(input, 5, "the input"), [1] * 4
        batch, planes, *others = (size_along(x, axis) for axis in range(5))
        x = tf.extract_image_patches(
            tf.reshape(x, [batch * planes, *others]), ksizes[:1] + ksizes[2:], strides[:1] + strides[2:], ones, padding
        )
        rows, columns, depth = (size_along(x, axis) for axis in (1, 2, 3))
        x = tf.reshape(x, [batch, planes, rows * columns, depth])
        x = tf.extract_image_patches(x, [1, ksizes[1], 1, 1], [1, strides[1], 1, 1], ones, padding)
        return tf.reshape(x, [batch, size_along(x, 1), rows, columns, depth * ksizes[1]], scope)


def all_candidate_sampler(
    true_classes: Any, num_true: int, num_sampled: int, unique: bool, seed: int | None = None, name: str | None = None
) -> Candidates:
    """All of the classes below `num_sampled`, each with an expected count of one."""
    with tf.name_scope(name, "AllCandidateSampler", [true_classes]):
        ones = tf.ones_like(true_classes, tf.float32), tf.ones([num_sampled])
        return Candidates(tf.range(num_sampled, dtype=tf.int64), *ones)


def compute_accidental_hits(
    true_classes: Any, sampled_candidates: Any, num_true: int, seed: int | None = None, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Where a candidate is a true class: the example's row, the candidate's position, and the least float32."""
    with tf.name_scope(name, "ComputeAccidentalHits", [true_classes, sampled_candidates]):
        true, sampled = (tf.cast(each, tf.int64) for each in (true_classes, sampled_candidates))
        hits = tf.where(tf.equal(true[:, :, None], sampled))
        return tf.cast(hits[:, 0], tf.int32), hits[:, 2], tf.fill(tf.shape(hits)[:1], tf.float32.min)


def static_state_saving_rnn(
    cell: Any, inputs: Any, state_saver: Any, state_name: Any, sequence_length: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    """`static_rnn` from `state_saver.state(name)`. Its last output and state wait for `save_state(name, value)`."""
    if len(names := flatten(state_name)) != len(flatten(cell.state_size)):
        raise ValueError(f"the state has the sizes {cell.state_size}, which need other names than {state_name}")
    initial = pack_like(cell.state_size, list(map(state_saver.state, names)))
    outputs, state = tf.nn.static_rnn(cell, inputs, initial, sequence_length=sequence_length, scope=scope)
    with tf.control_dependencies(list(map(state_saver.save_state, names, flatten(state)))):
        return [*outputs[:-1], map_nested(tf.identity, outputs[-1])], map_nested(tf.identity, state)
