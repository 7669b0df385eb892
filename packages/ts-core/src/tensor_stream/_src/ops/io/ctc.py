"""Connectionist temporal classification (Graves et al., 2006), on the host.

Logits are [time, batch, classes], and the last class is the blank.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.operation import Operation
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ..basic.casts import cast
from ..basic.shape_rules import either
from ..basic.shapes import expand_dims, transpose
from ..basic.sources import convert_to_tensor
from ..linalg.sparse import SparseTensor, _as_sparse
from .host_ops import host_op, sparse_rows, sparse_specs

_LOGITS = frozenset({dtypes.float32})


def _sizes(logits: Spec) -> Sequence[Any]:
    if logits.shape is not None and len(logits.shape) != 3:
        raise ValueError(f"the logits must be [time, batch, classes], but are {logits}")
    return logits.shape or (None,) * 3


def _sequences(logits: Array, lengths: Array) -> list[Array]:
    """Each example's own steps."""
    time, batch, classes = logits.shape
    if lengths.shape != (batch,) or ((lengths < 0) | (lengths > time)).any():
        raise ValueError(f"sequence_length must be {batch} numbers from 0 to {time}, but is {lengths.tolist()}")
    if not classes:
        raise ValueError("the logits have no classes, not even the blank")
    return [logits[:length, example] for example, length in enumerate(lengths)]


def _log_softmax(logits: Array) -> Array:
    shifted: Array = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True))
    return shifted


def _collapsed(labels: Array) -> Array:
    return labels[np.flatnonzero(np.diff(labels, prepend=-1))]


def _arrivals(scores: Array, states: Array, merges: bool) -> Array:
    """For each step and state, the log-probability of the paths that arrive there, before that step's own score."""
    is_blank = np.arange(len(states)) % 2 == 0
    stay = np.where(is_blank | merges, 0, -np.inf)
    skip = np.where(~is_blank & ((states != np.roll(states, 2)) | (not merges)), 0, -np.inf)
    arrivals, before = np.full(scores.shape, -np.inf), np.full(len(states) + 2, -np.inf)
    arrivals[0, :2] = 0
    for step in range(1, len(scores)):
        before[2:] = arrivals[step - 1] + scores[step - 1]
        arrivals[step] = np.logaddexp(np.logaddexp(before[2:] + stay, before[1:-1]), before[:-2] + skip)
    return arrivals


def _loss_and_gradient(logits: Array, labels: Array, merges: bool) -> tuple[float, Array]:
    """The forward-backward algorithm, whose states are the labels with blanks around each."""
    states = np.full(2 * len(labels) + 1, logits.shape[1] - 1)
    states[1::2] = labels
    log_probs = _log_softmax(logits)
    scores, gradient = log_probs[:, states], np.exp(log_probs)
    through = _arrivals(scores, states, merges) + scores + np.flip(_arrivals(np.flip(scores), states[::-1], merges))
    total = np.logaddexp.reduce(through[0])
    if total > -np.inf:
        np.subtract.at(gradient.T, states, np.exp(through - total).T)
    return -total, gradient


def _checked_labels(labels: Array, blank: int, example: int) -> Array:
    """Labels may be padded with blanks."""
    count = np.count_nonzero(labels < blank)
    if (labels < 0).any() or (labels[:count] >= blank).any():
        raise ValueError(f"labels must be from 0 to {blank - 1}, but those of example {example} are {labels.tolist()}")
    return labels[:count]


@host_op(
    "CTCLoss",
    lambda logits, *_, **__: [Spec(logits.dtype, (_sizes(logits)[1],)), Spec(logits.dtype, tuple(_sizes(logits)))],
    FileForm(
        "float32 int64 int32",
        preprocess_collapse_repeated=False,
        ctc_merge_repeated=True,
        ignore_longer_outputs_than_inputs=False,
    ),
    _LOGITS,
)
def CTC_LOSS(
    logits: Array,
    indices: Array,
    values: Array,
    lengths: Array,
    preprocess_collapse_repeated: bool,
    ctc_merge_repeated: bool,
    ignore_longer_outputs_than_inputs: bool,
) -> list[Array]:
    sequences, examples = _sequences(logits, lengths), indices[:, 0]
    if ((examples < 0) | (examples >= len(sequences))).any():
        raise ValueError(f"the labels have rows outside the batch of {len(sequences)}")
    losses, gradients = np.zeros(len(sequences), logits.dtype), np.zeros_like(logits)
    for example, steps in enumerate(sequences):
        labels = values[examples == example][np.argsort(indices[examples == example, 1], stable=True)]
        labels = _checked_labels(labels, logits.shape[2] - 1, example)
        labels = _collapsed(labels) if preprocess_collapse_repeated else labels
        if len(labels) > len(steps) and not ignore_longer_outputs_than_inputs:
            raise ValueError(
                f"Not enough time for target transition sequence: example {example} has {len(labels)} labels and "
                f"{len(steps)} steps; ignore_longer_outputs_than_inputs would leave it out"
            )
        if len(steps) >= max(len(labels), 1):
            losses[example], gradients[: len(steps), example] = _loss_and_gradient(steps, labels, ctc_merge_repeated)
    return [losses, gradients]


@CTC_LOSS.gradient
def _loss_gradient(op: Operation, grad: Tensor, of_gradient: Tensor | None) -> list[Tensor]:
    if of_gradient is not None:
        raise LookupError(f"ctc_loss '{op.name}' has no second derivative")
    return [expand_dims(grad, 1) * op.outputs[1]]


def ctc_loss(
    labels: Any,
    inputs: Any = None,
    sequence_length: Any = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: Any = None,
) -> Tensor:
    """For each example, the negative log-probability of its row of the sparse `labels`, over all alignments.

    The logits are [time, batch, classes] if `time_major`, and the last class is the blank.
    """
    x, labels = convert_to_tensor(either(inputs=inputs, logits=logits), dtypes.float32), _as_sparse(labels)
    return CTC_LOSS.build(
        x if time_major else transpose(x, [1, 0, 2]),
        labels.indices,
        convert_to_tensor(labels.values, dtypes.int32),
        cast(sequence_length, dtypes.int32),
        preprocess_collapse_repeated=bool(preprocess_collapse_repeated),
        ctc_merge_repeated=bool(ctc_merge_repeated),
        ignore_longer_outputs_than_inputs=bool(ignore_longer_outputs_than_inputs),
    )


def _decoded_specs(logits: Spec, lengths: Spec, top_paths: int = 1, beam_width: int = 1, **_: Any) -> list[Spec]:
    if not 1 <= top_paths <= beam_width:
        raise ValueError(f"top_paths must be from 1 to beam_width, {beam_width}, but is {top_paths}")
    parts = [spec for spec in sparse_specs(dtypes.int64, 2) for _ in range(top_paths)]
    return [*parts, Spec(logits.dtype, (_sizes(logits)[1], top_paths))]


@host_op("CTCGreedyDecoder", _decoded_specs, FileForm("float32 int32", merge_repeated=False), _LOGITS)
def GREEDY_DECODER(logits: Array, lengths: Array, merge_repeated: bool) -> list[Array]:
    sequences = _sequences(logits, lengths)
    paths = [_collapsed(steps.argmax(1)) if merge_repeated else steps.argmax(1) for steps in sequences]
    scores = np.array([-steps.max(1).sum() for steps in sequences], logits.dtype)
    return [*sparse_rows([path[path != logits.shape[2] - 1].tolist() for path in paths], dtypes.int64), scores[:, None]]


def _beam_search(log_probs: Array, width: int) -> list[tuple[tuple[int, ...], float]]:
    """The likeliest label sequences, in order. Paths that end in a blank and in a label are scored apart."""
    prefixes: list[tuple[int, ...]] = [()]
    in_blank, in_label = np.zeros(1), np.full(1, -np.inf)
    for scores in log_probs:
        totals, places = np.logaddexp(in_blank, in_label), {prefix: at for at, prefix in enumerate(prefixes)}
        extended = totals[:, None] + scores[:-1]
        for at, prefix in enumerate(prefixes):
            if prefix:  # its last label counts again only after a blank
                extended[at, prefix[-1]] = in_blank[at] + scores[prefix[-1]]
                in_label[at] += scores[prefix[-1]]
        for at, prefix in enumerate(prefixes):
            if prefix and (parent := places.get(prefix[:-1])) is not None:
                in_label[at] = np.logaddexp(in_label[at], extended[parent, prefix[-1]])
                extended[parent, prefix[-1]] = -np.inf
        in_blank = np.concatenate([totals + scores[-1], np.full(extended.size, -np.inf)])
        in_label = np.concatenate([in_label, extended.ravel()])
        totals = np.logaddexp(in_blank, in_label)
        best = np.argsort(-totals, stable=True)[: min(width, np.count_nonzero(totals != -np.inf))]
        moves = ((at, *divmod(at - len(prefixes), max(len(scores) - 1, 1))) for at in best.tolist())
        prefixes = [prefixes[at] if parent < 0 else (*prefixes[parent], label) for at, parent, label in moves]
        in_blank, in_label = in_blank[best], in_label[best]
    return list(zip(prefixes, np.logaddexp(in_blank, in_label)))


@host_op("CTCBeamSearchDecoder", _decoded_specs, FileForm("float32 int32", merge_repeated=True), _LOGITS)
def BEAM_DECODER(logits: Array, lengths: Array, beam_width: int, top_paths: int, merge_repeated: bool) -> list[Array]:
    beams = [_beam_search(_log_softmax(steps), beam_width)[:top_paths] for steps in _sequences(logits, lengths)]
    if any(len(beam) < top_paths for beam in beams):
        raise ValueError(f"an example has fewer than the {top_paths} label sequences that top_paths asks for")
    ranks = []
    for rank in range(top_paths):
        paths = (np.array(beam[rank][0], np.int64) for beam in beams)
        ranks.append(sparse_rows([(_collapsed(x) if merge_repeated else x).tolist() for x in paths], dtypes.int64))
    scores = np.array([[score for _, score in beam] for beam in beams], logits.dtype).reshape(-1, top_paths)
    return [*(part for parts in zip(*ranks) for part in parts), scores]


def _decoded(op: Operation) -> tuple[list[SparseTensor], Tensor]:
    *parts, scores = op.outputs
    count = len(parts) // 3
    return [SparseTensor(*parts[rank::count]) for rank in range(count)], scores


def ctc_greedy_decoder(
    inputs: Any, sequence_length: Any, merge_repeated: bool = True
) -> tuple[list[SparseTensor], Tensor]:
    """The labels of each step's greatest logit, as a list of one sparse matrix; and minus the sums of those logits."""
    operands = convert_to_tensor(inputs, dtypes.float32), cast(sequence_length, dtypes.int32)
    return _decoded(GREEDY_DECODER.build_operation(*operands, merge_repeated=bool(merge_repeated)))


def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1, merge_repeated: bool = True
) -> tuple[list[SparseTensor], Tensor]:
    """The `top_paths` likeliest label sequences, each as a sparse matrix; and their log-probabilities.

    As in TensorFlow, `merge_repeated` also merges equal labels that had a blank between them.
    """
    operands = convert_to_tensor(inputs, dtypes.float32), cast(sequence_length, dtypes.int32)
    attrs: Any = {"beam_width": int(beam_width), "top_paths": int(top_paths), "merge_repeated": bool(merge_repeated)}
    return _decoded(BEAM_DECODER.build_operation(*operands, **attrs))


def ctc_beam_search_decoder_v2(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    """`ctc_beam_search_decoder` without `merge_repeated`."""
    return ctc_beam_search_decoder(inputs, sequence_length, beam_width, top_paths, merge_repeated=False)
