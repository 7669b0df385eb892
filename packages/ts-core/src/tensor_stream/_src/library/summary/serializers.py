"""Arrays as serialized `Summary` messages, with TensorFlow's buckets and scaling."""

import io
import reprlib
import sys
import wave
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...formats.graphdef.attributes import make_tensor_proto
from ...formats.graphdef.messages import DecodeError, Summary
from ...graph.dtypes import Array

_LARGEST = sys.float_info.max
_POSITIVE_LIMITS = np.append(np.cumprod([1e-12] + [1.1] * 773), _LARGEST)  # each a tenth wider, up to 1e20
_LIMITS = np.concatenate([-_POSITIVE_LIMITS[::-1], [0], _POSITIVE_LIMITS])
_FAINTEST = 1e-6  # an image with no larger value is shown as zeros


def _serialized(*values: Any) -> bytes:
    return bytes(Summary(value=values).SerializeToString())


def parsed(data: bytes) -> Summary:
    try:
        return Summary.FromString(data)
    except DecodeError:
        raise ValueError(f"{reprlib.repr(data)} is not a serialized summary") from None


def scalar(tag: Array, value: Array) -> bytes:
    return _serialized({"tag": tag.item(), "simple_value": float(value)})


def histogram(tag: Array, values: Array) -> bytes:
    numbers = values.astype(np.float64).ravel()
    if not np.isfinite(numbers).all():
        raise ValueError(f"the histogram '{tag.item().decode()}' was given a NaN or an infinity")
    counts = np.bincount(np.searchsorted(_LIMITS[:-1], numbers, side="right"), minlength=len(_LIMITS))
    kept = (counts > 0) | np.append(counts[1:] > 0, True)  # a run of empty buckets is one bucket
    fields = {
        "min": numbers.min(initial=_LARGEST),
        "max": numbers.max(initial=-_LARGEST),
        "num": numbers.size,
        "sum": numbers.sum(),
        "sum_squares": np.square(numbers).sum(),
        "bucket_limit": _LIMITS[kept].tolist(),
        "bucket": counts[kept].tolist(),
    }
    return _serialized({"tag": tag.item(), "histo": fields})


def as_pixels(images: Array, bad_color: Sequence[int]) -> Array:
    """A batch as uint8. Each image is scaled by its own finite pixels."""
    if images.dtype == np.uint8:
        return images
    is_good = np.isfinite(images).all(axis=-1, keepdims=True)
    good = np.where(is_good, images, 0).astype(np.float32)
    is_signed = (good < 0).any(axis=(1, 2, 3), keepdims=True)
    largest = np.abs(good).max(axis=(1, 2, 3), keepdims=True)
    scale = np.where(largest < _FAINTEST, 0, np.where(is_signed, np.float32(127), np.float32(255)) / largest)
    return np.where(is_good, good * scale + is_signed * np.float32(128), bad_color[: images.shape[-1]]).astype(np.uint8)


def images(tag: Array, files: Array, shape: Sequence[int], numbered: bool) -> bytes:
    sizes = dict(zip(("height", "width", "colorspace"), shape))
    tags = (tag.item() + (b"/image/%d" % at if numbered else b"/image") for at in range(len(files)))
    return _serialized(*({"tag": x, "image": sizes | {"encoded_image_string": file}} for x, file in zip(tags, files)))


def tensor(tag: Array, value: Array, metadata: Array) -> bytes:
    entry = Summary.Value(tag=tag.item(), tensor=make_tensor_proto(value))
    entry.metadata.ParseFromString(metadata.item())
    return _serialized(entry)


def sounds(tag: Array, batch: Array, rate: Array, count: int) -> bytes:
    if not rate > 0:
        raise ValueError(f"sample_rate must be positive, but is {rate}")
    batch = batch if batch.ndim == 3 else batch[..., None]
    fields = {"sample_rate": float(rate), "length_frames": batch.shape[1], "num_channels": batch.shape[2]}
    return _serialized(
        *(
            {
                "tag": tag.item() + (b"/audio/%d" % at if count > 1 else b"/audio"),
                "audio": fields | {"content_type": "audio/wav", "encoded_audio_string": _wav(sound, float(rate))},
            }
            for at, sound in enumerate(batch[:count])
        )
    )


def _wav(frames: Array, rate: float) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((frames.shape[1], 2, max(1, round(rate)), len(frames), "NONE", ""))
        writer.writeframes(np.rint(np.nan_to_num(frames) * 32768).clip(-32768, 32767).astype(np.int16).tobytes())
    return file.getvalue()


def merged(*summaries: Array) -> bytes:
    values = [value for array in summaries for data in array.flat for value in parsed(data).value]
    for tag, uses in Counter(value.tag for value in values).items():
        if tag and uses > 1:
            raise ValueError(f"{uses} of the summaries have the tag '{tag}'")
    return _serialized(*values)
