"""The building blocks of neural networks."""

from ._namespaces import on_first_use
from .ops.activations import bias_add, relu, relu6, sigmoid, tanh
from .ops.convolution import conv2d, conv2d_backprop_filter, conv2d_backprop_input
from .ops.cross_entropy import (
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2,
    sparse_softmax_cross_entropy_with_logits,
)
from .ops.dropout import dropout
from .ops.embeddings import embedding_lookup
from .ops.norms import l2_normalize
from .ops.softmax import log_softmax, softmax
from .ops.sorting import top_k

__getattr__ = on_first_use(
    __name__,
    fused_batch_norm="ops.batch_norm:fused_batch_norm",
    fixed_unigram_candidate_sampler="ops.candidates:fixed_unigram_candidate_sampler",
    log_uniform_candidate_sampler="ops.candidates:log_uniform_candidate_sampler",
    uniform_candidate_sampler="ops.candidates:uniform_candidate_sampler",
    atrous_conv2d="ops.convolution_forms:atrous_conv2d",
    atrous_conv2d_transpose="ops.convolution_forms:atrous_conv2d_transpose",
    conv1d="ops.convolution_forms:conv1d",
    conv1d_transpose="ops.convolution_forms:conv1d_transpose",
    conv2d_transpose="ops.convolution_forms:conv2d_transpose",
    convolution="ops.convolution_forms:convolution",
    depthwise_conv2d="ops.depthwise:depthwise_conv2d",
    depthwise_conv2d_backprop_filter="ops.depthwise:depthwise_conv2d_backprop_filter",
    depthwise_conv2d_native_backprop_filter="ops.depthwise:depthwise_conv2d_backprop_filter",
    depthwise_conv2d_backprop_input="ops.depthwise:depthwise_conv2d_backprop_input",
    depthwise_conv2d_native_backprop_input="ops.depthwise:depthwise_conv2d_backprop_input",
    depthwise_conv2d_native="ops.depthwise:depthwise_conv2d_native",
    separable_conv2d="ops.depthwise:separable_conv2d",
    log_poisson_loss="ops.likelihoods:log_poisson_loss",
    weighted_cross_entropy_with_logits="ops.likelihoods:weighted_cross_entropy_with_logits",
    local_response_normalization="ops.local_response:local_response_normalization",
    lrn="ops.local_response:local_response_normalization",
    in_top_k="ops.network_parts:in_top_k",
    l2_loss="ops.network_parts:l2_loss",
    relu_layer="ops.network_parts:relu_layer",
    xw_plus_b="ops.network_parts:xw_plus_b",
    zero_fraction="ops.network_parts:zero_fraction",
    batch_norm_with_global_normalization="ops.normalization:batch_norm_with_global_normalization",
    batch_normalization="ops.normalization:batch_normalization",
    moments="ops.normalization:moments",
    avg_pool="ops.pooling:avg_pool",
    avg_pool2d="ops.pooling:avg_pool",
    max_pool="ops.pooling:max_pool",
    max_pool2d="ops.pooling:max_pool",
    avg_pool1d="ops.pooling_forms:avg_pool1d",
    max_pool1d="ops.pooling_forms:max_pool1d",
    pool="ops.pooling_forms:pool",
    crelu="ops.rectifiers:crelu",
    elu="ops.rectifiers:elu",
    leaky_relu="ops.rectifiers:leaky_relu",
    selu="ops.rectifiers:selu",
    softplus="ops.rectifiers:softplus",
    softsign="ops.rectifiers:softsign",
    silu="ops.rectifiers:swish",
    swish="ops.rectifiers:swish",
    nce_loss="ops.sampled_losses:nce_loss",
    sampled_softmax_loss="ops.sampled_losses:sampled_softmax_loss",
    rnn_cell="recurrent.rnn_cell",
    bidirectional_dynamic_rnn="recurrent:bidirectional_dynamic_rnn",
    dynamic_rnn="recurrent:dynamic_rnn",
    static_bidirectional_rnn="recurrent:static_bidirectional_rnn",
    static_rnn="recurrent:static_rnn",
)

__all__ = [
    "bias_add",
    "conv2d",
    "conv2d_backprop_filter",
    "conv2d_backprop_input",
    "dropout",
    "embedding_lookup",
    "l2_normalize",
    "log_softmax",
    "relu",
    "relu6",
    "sigmoid",
    "sigmoid_cross_entropy_with_logits",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softmax_cross_entropy_with_logits_v2",
    "sparse_softmax_cross_entropy_with_logits",
    "tanh",
    "top_k",
]
