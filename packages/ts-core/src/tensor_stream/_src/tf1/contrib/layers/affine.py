"""Layers with weights: a linear map, then biases or a normalizer, and then an activation, which is ReLU by default."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..... import layers
from ....graph.tensor import Tensor
from ....initializers import glorot_uniform_initializer, zeros_initializer
from ....ops.array.gathering import dense_gather
from ....ops.basic.shapes import reshape, shape
from ....ops.basic.sources import convert_to_tensor
from ....ops.math import counting
from ....ops.nn import relu
from ....ops.nn.embeddings import embedding_lookup
from ....variable_scopes import get_variable
from ..framework.arg_scopes import add_arg_scope
from .conventions import data_format_of, finished, layer_scope


def apply_layer(
    layer: Callable[..., layers.Layer],
    default_name: str,
    inputs: Any,
    activation_fn: Any = relu.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = glorot_uniform_initializer,
    weights_regularizer: Any = None,
    biases_initializer: Any = zeros_initializer,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    with layer_scope(scope, default_name, inputs, reuse, variables_collections) as opened:
        outputs = layer(
            use_bias=normalizer_fn is None and biases_initializer is not None,
            kernel_initializer=weights_initializer,
            kernel_regularizer=weights_regularizer,
            bias_initializer=biases_initializer,
            bias_regularizer=biases_regularizer,
            trainable=trainable,
            _scope=opened,
        )(convert_to_tensor(inputs))
        if normalizer_fn is not None:
            outputs = normalizer_fn(outputs, **(normalizer_params or {}))
        return finished(outputs, activation_fn, outputs_collections)


@add_arg_scope
def fully_connected(inputs: Any, num_outputs: int, *args: Any, **kwargs: Any) -> Tensor:
    """`relu(inputs @ weights + biases)`.

    The other arguments are `activation_fn`, `normalizer_fn` (in place of biases), `normalizer_params`,
    `weights_initializer`, `weights_regularizer`, `biases_initializer` (None for no biases), `biases_regularizer`,
    `reuse`, `variables_collections`, `outputs_collections`, `trainable` and `scope`.
    """
    return apply_layer(partial(layers.Dense, num_outputs), "fully_connected", inputs, *args, **kwargs)


linear = partial(fully_connected, activation_fn=None)


@add_arg_scope
def bias_add(
    inputs: Any,
    activation_fn: Any = None,
    initializer: Any = zeros_initializer,
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    """Add a variable, "biases", with a number for each channel."""
    axis = 1 if data_format_of(data_format) == "channels_first" else -1
    with layer_scope(scope, "BiasAdd", inputs, reuse, variables_collections):
        x = convert_to_tensor(inputs)
        biases = get_variable("biases", [x.shape[axis]], x.dtype, initializer, regularizer, trainable)
        return finished(relu.bias_add(x, biases, data_format), activation_fn, outputs_collections)


def embed_sequence(
    ids: Any,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Tensor:
    """The rows for `ids` of a table called "embeddings". Its sizes may be left out if it is reused.

    With `unique`, each row is looked up once, so the table's gradient repeats none.
    """
    sizes = [vocab_size, embed_dim] if vocab_size and embed_dim else None
    with layer_scope(scope, "EmbedSequence", ids, reuse, None):
        table = get_variable("embeddings", sizes, initializer=initializer, regularizer=regularizer, trainable=trainable)
        if not unique:
            return embedding_lookup(table, ids)
        distinct, places = counting.unique(reshape(ids, [-1]))
        rows = dense_gather(embedding_lookup(table, distinct), reshape(places, shape(ids)))
        rows.set_shape(convert_to_tensor(ids).shape.concatenate(table.shape[1:]))
        return rows
