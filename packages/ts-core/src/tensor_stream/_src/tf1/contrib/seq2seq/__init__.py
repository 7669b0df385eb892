"""Sequence-to-sequence models: decoders, attention, beam search and the loss."""

# ruff: noqa: F401

from .... import namespaces as _namespaces
from .attention import (
    AttentionMechanism,
    BahdanauAttention,
    BahdanauMonotonicAttention,
    LuongAttention,
    LuongMonotonicAttention,
    _BaseAttentionMechanism,
    hardmax,
    monotonic_attention,
    safe_cumprod,
)
from .attention_wrapper import AttentionWrapper, AttentionWrapperState, _compute_attention
from .beam_search import (
    BeamSearchDecoder,
    BeamSearchDecoderOutput,
    BeamSearchDecoderState,
    FinalBeamSearchDecoderOutput,
    gather_tree,
    tile_batch,
)
from .decoding import BasicDecoder, BasicDecoderOutput, Decoder, dynamic_decode
from .helpers import (
    CustomHelper,
    GreedyEmbeddingHelper,
    Helper,
    InferenceHelper,
    SampleEmbeddingHelper,
    ScheduledEmbeddingTrainingHelper,
    ScheduledOutputTrainingHelper,
    TrainingHelper,
)
from .losses import sequence_loss

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__)
