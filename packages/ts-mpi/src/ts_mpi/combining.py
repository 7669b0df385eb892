"""Giving every rank the same gradients, without combining any of them twice."""

import functools
import hashlib
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

import tensor_stream as tf
from tensor_stream.backend import Array, OpDef, Spec, Value, dtypes, on_host, planner

from .collectives import SIZE, Average, Reduction, Sum, allreduce, allreduce_all
from .job import size
from .provenance import parts_of, provenance_of

Gradients: TypeAlias = Mapping[str, Any]  # tensors or IndexedSlices, by label


def combined(
    grads: Gradients, reduction: Reduction, sparse_as_dense: bool = False, name: str | None = None
) -> dict[str, Any]:
    """The mean or the sum of the ranks' gradients."""
    if sparse_as_dense:
        grads = {label: tf.convert_to_tensor(grad) for label, grad in grads.items()}
    return allreduce_all(grads, reduction, name)


def agreed(grads: Gradients, reduction: Reduction, sparse_as_dense: bool) -> dict[str, Any]:
    """The gradients to apply. Whatever they were computed from, they are the same on all the ranks."""
    terms = {
        label: dict(_terms(label, grad)) if reduction is Sum else {label: grad} for label, grad in sorted(grads.items())
    }
    local, derived, unknown, results = (dict[str, Any]() for _ in range(4))
    sources: list[tf.Tensor] = []
    for label, grad in (item for each in terms.values() for item in each.items()):
        provenance = provenance_of(grad)
        if provenance.has_local_term:
            local[label] = grad
        elif not provenance.has_combined_term:  # as from a placeholder or an accumulator
            (unknown if reduction is Sum else local)[label] = grad
        elif provenance.sources:
            derived[label] = grad
            sources += provenance.sources
        else:
            results[label] = grad
    results |= combined(local, reduction, sparse_as_dense)
    if derived:
        results |= _averaged_unless_same(derived, list(dict.fromkeys(sources)))
    if unknown:
        results |= _summed_unless_same(unknown, sparse_as_dense)
    return {label: functools.reduce(operator.add, map(results.get, each)) for label, each in terms.items()}


def _terms(label: str, grad: Any) -> Iterator[tuple[str, Any]]:
    """Addends, with labels, of which each has been summed over the ranks wholly or not at all."""
    pending = [(label, grad)]
    while pending:
        name, term = pending.pop()
        provenance = provenance_of(term)
        if not (provenance.has_local_term and provenance.has_combined_term):
            yield name, term
        elif isinstance(term, tf.Tensor) and term.op.type in ("Add", "AddV2", "AddN"):
            pending += [(f"{name}+{at}", addend) for at, addend in enumerate(term.op.inputs)]
        else:
            raise ValueError(
                f"the gradient of '{label}' mixes a sum over the ranks with this rank's own gradient; "
                "give the latter to ts_mpi.allreduce first"
            )


def _averaged_unless_same(grads: Gradients, sources: Sequence[tf.Tensor]) -> dict[str, Any]:
    """For combined gradients that were then clipped, say. Comparing the limits costs less than another exchange."""

    def parts(each: Gradients) -> dict[str, list[tf.Tensor]]:
        return {label: parts_of(grad) for label, grad in each.items()}

    is_same = tf.reduce_all(_are_same(sources))
    chosen = tf.cond(is_same, lambda: parts(grads), lambda: parts(combined(grads, Average)), strict=True)
    return {label: _like(grad, *chosen[label]) for label, grad in grads.items()}


def _summed_unless_same(grads: Gradients, sparse_as_dense: bool) -> dict[str, Any]:
    """Only its value tells whether a fed or stored gradient is a sum already."""
    are_same = _are_same([parts_of(grad)[0] for grad in grads.values()])
    copies = tf.where_v2(are_same, SIZE.build(), 1)
    totals, results = combined(grads, Sum, sparse_as_dense), {}
    for at, label in enumerate(grads):
        values, *indices = parts_of(totals[label])
        results[label] = _like(totals[label], values / tf.cast(copies[at], values.dtype), *indices)
    return results


def _like(grad: Any, values: tf.Tensor, indices: tf.Tensor | None = None) -> Any:
    return values if indices is None else tf.IndexedSlices(values, indices, grad.dense_shape)


def _are_same(tensors: Sequence[tf.Tensor]) -> tf.Tensor:
    """For each tensor, whether all the ranks have the same value."""
    digests = DIGEST.build(*tensors)
    return tf.equal(allreduce(digests, op=Sum), digests * tf.cast(SIZE.build(), tf.int64))


DIGEST = OpDef("MpiDigest", lambda *inputs: Spec(dtypes.int64, (len(inputs),)), pure=False)


@DIGEST.rewrite
def _rewrite_digest(*inputs: Value) -> Value | Sequence[Value]:
    if size() == 1:
        return planner().constant(np.zeros(len(inputs)), dtypes.int64)
    results = [Spec(dtypes.int64, (len(inputs),))]
    return on_host(lambda *arrays: [np.array(list(map(_digest, arrays)), np.int64)], inputs, results)


def _digest(array: Array) -> int:
    """A hash of 40 bits, so that millions of ranks can add theirs up."""
    data = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
    return int.from_bytes(hashlib.sha256(data).digest()[:5])
