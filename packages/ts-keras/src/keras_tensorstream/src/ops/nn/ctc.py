"""Connectionist temporal classification."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...conversion import cast, shape, widened
from ...host import on_host
from ...tensor import Tensor
from .. import numpy as knp
from ..control_flow import scan
from ..math import logsumexp
from .activations import log_softmax

_IMPOSSIBLE = -1e5  # a finite logarithm of zero, so that gradients stay finite


def ctc_loss(target: Any, output: Any, target_length: Any, output_length: Any, mask_index: int = 0) -> Any:
    """The forward algorithm, over the labels with a blank before, between and after them."""
    target, logs = cast(target, "int32"), log_softmax(widened(output))
    target_length, output_length = (
        knp.reshape(cast(each, "int32"), [-1, 1]) for each in (target_length, output_length)
    )
    batch, count = shape(target)
    target = knp.where(knp.arange(count) < target_length, target, mask_index)
    labels = knp.reshape(knp.stack([knp.full_like(target, mask_index), target], -1), [batch, 2 * count])
    labels = knp.pad(labels, [(0, 0), (0, 1)], constant_values=mask_index)

    def shifted(x: Tensor, by: int, fill: Any) -> Tensor:
        return knp.pad(x, [(0, 0), (by, 0)], constant_values=fill)[:, :-by]

    may_skip = labels != shifted(labels, 2, mask_index)

    def step(alpha: Tensor, given: Any) -> Any:
        time, emitted = given
        ways = [alpha, shifted(alpha, 1, _IMPOSSIBLE), knp.where(may_skip, shifted(alpha, 2, _IMPOSSIBLE), _IMPOSSIBLE)]
        return knp.where(time < output_length, logsumexp(knp.stack(ways), 0) + emitted, alpha), None

    positions, emissions = knp.arange(2 * count + 1), knp.take_along_axis(logs, labels[:, None], 2)
    start = knp.where(positions == 0, knp.zeros_like(labels, logs.dtype), _IMPOSSIBLE)
    alpha, _ = scan(step, start, (knp.arange(shape(logs)[1]), knp.swapaxes(emissions, 0, 1)))
    is_final = (positions == 2 * target_length) | (positions == 2 * target_length - 1)
    return -logsumexp(knp.where(is_final, alpha, 2 * _IMPOSSIBLE), 1)


def _greedy(logits: Tensor, lengths: Tensor, merge_repeated: bool, blank: int) -> tuple[Tensor, Tensor]:
    best, is_within = knp.argmax(logits, -1), knp.arange(shape(logits)[1]) < lengths[:, None]
    is_kept = is_within & (best != blank)
    if merge_repeated:
        is_kept &= best != knp.pad(best, [(0, 0), (1, 0)], constant_values=-1)[:, :-1]
    labels = knp.take_along_axis(knp.where(is_kept, best, -1), knp.argsort(~is_kept), 1)
    return labels[None], -knp.sum(knp.where(is_within, knp.max(logits, -1), 0), 1, keepdims=True)


def _beam_search(logs: Any, lengths: Any, width: int, top_paths: int, blank: int) -> list[Any]:
    """For each prefix, a beam has the log-probabilities of its alignments that end in a blank, and of the others."""
    paths, scores = np.full((top_paths, *logs.shape[:2]), -1), np.full((len(logs), top_paths), -np.inf)
    for row, length in enumerate(lengths):
        beams: list[tuple[tuple[int, ...], Any]] = [((), (0.0, -np.inf))]
        for frame in logs[row, :length]:
            grown: dict[tuple[int, ...], Any] = defaultdict(lambda: np.full(2, -np.inf))
            for prefix, (after_blank, after_label) in beams:
                either = np.logaddexp(after_blank, after_label)
                stays = after_label + frame[prefix[-1]] if prefix else -np.inf
                grown[prefix] = np.logaddexp(grown[prefix], (either + frame[blank], stays))
                for label in (each for each in range(len(frame)) if each != blank):
                    score = (after_blank if prefix[-1:] == (label,) else either) + frame[label]
                    grown[*prefix, label] = np.logaddexp(grown[*prefix, label], (-np.inf, score))
            beams = sorted(grown.items(), key=lambda beam: -np.logaddexp(*beam[1]))[:width]
        for rank, (prefix, parts) in enumerate(beams[:top_paths]):
            paths[rank, row, : len(prefix)], scores[row, rank] = prefix, np.logaddexp(*parts)
    return [paths, scores]


def ctc_decode(
    inputs: Any,
    sequence_lengths: Any,
    strategy: str = "greedy",
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
    mask_index: int | None = 0,
) -> tuple[Tensor, ...]:
    logits, lengths = widened(inputs), cast(sequence_lengths, "int32")
    blank = (-1 if mask_index is None else mask_index) % logits.shape[-1]
    if strategy == "greedy":
        return _greedy(logits, lengths, merge_repeated, blank)
    if strategy != "beam_search":
        raise ValueError(f"Invalid strategy {strategy}. Supported values are 'greedy' and 'beam_search'.")
    specs = [("int32", [top_paths, *logits.shape[:2]]), (logits.dtype, [logits.shape[0], top_paths])]
    options = {"width": beam_width, "top_paths": top_paths, "blank": blank}
    return tuple(on_host(_beam_search, [log_softmax(logits), lengths], specs, **options))
