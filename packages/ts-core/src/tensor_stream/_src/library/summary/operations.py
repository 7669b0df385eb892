"""The ops whose results are serialized `Summary` messages."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import DType
from ...graph.graph import GraphKeys, get_default_graph
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ...namespaces import upper_layer
from ...ops.basic.callbacks import box, on_host
from ...ops.basic.casts import cast
from ...ops.basic.shape_rules import with_rank
from ...ops.basic.sources import constant, convert_to_tensor
from ...ops.image.codecs import ENCODE_PNG

_SERIALIZED = Spec(dtypes.string, ())
_RED = (255, 0, 0, 255)  # for pixels that are not finite
_FOR_THE_TEXT_PLUGIN = b"\n\x06\n\x04text"  # a serialized SummaryMetadata


def _serializers() -> ModuleType:
    """Loaded when a run is planned, so that a graph can be built without the `exchange` extra."""
    from . import serializers

    return serializers


def _serialized(serializer: Callable[..., bytes], *inputs: Value) -> Sequence[Value]:
    return on_host(lambda *arrays: [box(serializer(*arrays))], inputs, [_SERIALIZED])


def _require(values: Spec, allowed: Iterable[DType]) -> None:
    if values.dtype not in allowed:
        names = ", ".join(sorted(dtype.name for dtype in allowed))
        raise TypeError(f"cannot summarise {values.dtype.name}, only {names}")


def _build(
    definition: OpDef,
    name: str,
    tensor: Any,
    collections: Iterable[str] | None,
    family: str | None,
    *more: Any,
    **attrs: Any,
) -> Tensor:
    """The tag is the operation's unique name. A family also goes first, since TensorBoard groups by the first part."""
    name, prefix = _as_name(name), f"{_as_name(family)}/" if family else ""
    with name_scope(prefix + name, values=[tensor]) as scope:
        tag = constant(prefix + scope.removesuffix("/"), name="tags" if definition is SCALAR else "tag")
        summary = definition.build(tag, *map(convert_to_tensor, (tensor, *more)), name=scope, **attrs)
    return _collected(summary, [GraphKeys.SUMMARIES] if collections is None else collections)


def _as_name(text: str) -> str:
    if not (name := re.sub(r"[^\w./-]", "_", text).lstrip("/")):
        raise ValueError(f"a summary needs a name, but got {text!r}")
    return name


def _collected(summary: Tensor, collections: Iterable[str]) -> Tensor:
    for key in collections:
        summary.graph.add_to_collection(key, summary)
    return summary


SCALAR = OpDef("ScalarSummary", dtypes={dtypes.string}, file_form=FileForm("string T"))


def scalar(name: str, tensor: Any, collections: Iterable[str] | None = None, family: str | None = None) -> Tensor:
    """A summary of one number. It joins `collections`, or else the one that `merge_all` merges."""
    return _build(SCALAR, name, tensor, collections, family)


@SCALAR.shape_rule
def _scalar_shape(tags: Spec, values: Spec) -> Spec:
    _require(values, dtypes.NUMBERS)
    return _SERIALIZED


@SCALAR.rewrite
def _rewrite_scalar(tags: Value, values: Value) -> Sequence[Value]:
    with_rank(values, 0, "the value of a scalar summary")
    return _serialized(_serializers().scalar, tags, values)


HISTOGRAM = OpDef("HistogramSummary", SCALAR._infer, dtypes={dtypes.string}, file_form=FileForm("string T"))


def histogram(name: str, values: Any, collections: Iterable[str] | None = None, family: str | None = None) -> Tensor:
    """A summary of how some numbers are distributed. A NaN or an infinity among them fails the run."""
    return _build(HISTOGRAM, name, values, collections, family)


HISTOGRAM.rewrite(lambda tag, values: _serialized(_serializers().histogram, tag, values))


# Never shared, as an imported colour is an array.
IMAGE = OpDef("ImageSummary", dtypes={dtypes.string}, pure=False, file_form=FileForm("string T", max_images=3))


def image(
    name: str, tensor: Any, max_outputs: int = 3, collections: Iterable[str] | None = None, family: str | None = None
) -> Tensor:
    """A summary of the first images of a batch of shape (count, height, width, 1, 3 or 4), as uint8 or floats.

    Each image of floats is scaled to fill the range, with zero as black, or as mid-grey if any value is negative.
    """
    return _build(IMAGE, name, tensor, collections, family, max_images=int(max_outputs))


@IMAGE.shape_rule
def _image_shape(tag: Spec, images: Spec, max_images: int = 3, **_: Any) -> Spec:
    _require(images, dtypes.FLOATS | {dtypes.uint8})
    if max_images < 1:
        raise ValueError(f"max_outputs must be at least 1, but is {max_images}")
    return _SERIALIZED


@IMAGE.rewrite
def _rewrite_image(tag: Value, images: Value, max_images: int = 3, bad_color: Sequence[int] = _RED) -> Sequence[Value]:
    if len(images.shape) != 4 or images.shape[3] not in (1, 3, 4):
        raise ValueError(f"images must have the shape (count, height, width, 1, 3 or 4), but these are {images}")
    serializers, shape = _serializers(), (min(images.shape[0], max_images), *images.shape[1:])
    pixels = Spec(dtypes.uint8, shape)
    scaled = on_host(lambda batch: [serializers.as_pixels(batch[:max_images], bad_color)], [images], [pixels])
    serializer = partial(serializers.images, shape=shape[1:], numbered=max_images > 1)
    return _serialized(serializer, tag, ENCODE_PNG(*scaled, compression=-1))


TENSOR = OpDef("TensorSummaryV2", dtypes={dtypes.string}, file_form=FileForm("string T string"))
TENSOR.shape_rule(lambda tag, tensor, metadata: _SERIALIZED)
TENSOR.rewrite(lambda *inputs: _serialized(_serializers().tensor, *inputs))


def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: Any = None,
    collections: Iterable[str] | None = None,
    summary_metadata: Any = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Tensor:
    """A summary of any tensor, for the TensorBoard plugin that `summary_metadata`, a `tf.SummaryMetadata`, names."""
    metadata = upper_layer("_src.formats.graphdef.messages:SummaryMetadata")()
    metadata.MergeFromString(summary_metadata.SerializeToString() if summary_metadata else b"")
    metadata.summary_description = summary_description or metadata.summary_description
    metadata.display_name = display_name or metadata.display_name
    return _build(TENSOR, name, tensor, collections, family, metadata.SerializeToString())


def text(name: str, tensor: Any, collections: Iterable[str] | None = None) -> Tensor:
    """A summary of strings, which TensorBoard shows as Markdown, and a matrix of them as a table."""
    if (dtype := convert_to_tensor(tensor).dtype) is not dtypes.string:
        raise ValueError(f"a text summary needs strings, not {dtype.name}")
    return _build(TENSOR, name, tensor, collections, None, _FOR_THE_TEXT_PLUGIN)


AUDIO = OpDef("AudioSummaryV2", dtypes={dtypes.string}, file_form=FileForm("string float32", max_outputs=3))


def audio(
    name: str,
    tensor: Any,
    sample_rate: Any,
    max_outputs: int = 3,
    collections: Iterable[str] | None = None,
    family: str | None = None,
) -> Tensor:
    """A summary of the first sounds of a batch of shape (count, frames) or (count, frames, channels), in [-1, 1]."""
    rate = cast(sample_rate, dtypes.float32)
    return _build(
        AUDIO,
        name,
        convert_to_tensor(tensor, dtype_hint=dtypes.float32),
        collections,
        family,
        rate,
        max_outputs=int(max_outputs),
    )


@AUDIO.shape_rule
def _audio_shape(tag: Spec, sounds: Spec, rate: Spec, max_outputs: int = 3) -> Spec:
    _require(sounds, {dtypes.float32})
    if max_outputs < 1 or (sounds.shape is not None and len(sounds.shape) not in (2, 3)):
        raise ValueError(f"expected 2 or 3 axes and a positive max_outputs, but got {sounds} and {max_outputs}")
    return _SERIALIZED


@AUDIO.rewrite
def _rewrite_audio(*inputs: Value, max_outputs: int = 3) -> Sequence[Value]:
    return _serialized(partial(_serializers().sounds, count=max_outputs), *inputs)


MERGE = OpDef("MergeSummary", lambda *summaries: _SERIALIZED, dtypes={dtypes.string}, file_form=FileForm("string*N"))


def merge(inputs: Iterable[Any], collections: Iterable[str] | None = None, name: str | None = None) -> Tensor:
    """One summary with the values of several. Two values with one tag fail the run."""
    if not (summaries := list(inputs)):
        raise ValueError("merge needs at least one summary")
    with name_scope(name and _as_name(name), "Merge", summaries):
        merged = MERGE.build(*(convert_to_tensor(summary, dtypes.string) for summary in summaries))
    return _collected(merged, collections or ())


def merge_all(key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None) -> Tensor | None:
    """The summaries of a collection of the default graph, merged; None if there are none."""
    summaries = get_default_graph().get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


MERGE.rewrite(lambda *summaries: _serialized(_serializers().merged, *summaries))
