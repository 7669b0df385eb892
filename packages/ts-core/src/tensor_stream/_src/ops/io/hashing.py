"""The hashes that put strings in buckets. A trained embedding depends on them, so they are exactly TensorFlow's."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

from ...graph import dtypes
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.op_def import OpDef
from ..basic.shape_rules import either
from ..basic.sources import convert_to_tensor
from .host_ops import for_each, host_op

_MASK = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MURMUR = 0xC6A4A7935BD1E995
_SIPHASH_START = b"somepseudorandomlygeneratedbytes"


def _rotated(word: int, bits: int) -> int:
    word &= _MASK
    return (word >> bits | word << 64 - bits) & _MASK


def _folded(word: int) -> int:
    word &= _MASK
    return word ^ word >> 47


def _mixed(first: int, second: int, factor: int) -> int:
    return _folded((second ^ _folded((first ^ second) * factor)) * factor) * factor & _MASK


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 8}Q", data)


def fingerprint64(data: bytes) -> int:
    """FarmHash's Fingerprint64."""
    size, factor = len(data), _K2 + 2 * len(data)
    if size == 0:
        return _K2
    if size < 4:
        ends = data[0] + (data[size // 2] << 8), size + (data[-1] << 2)
        return _folded(ends[0] * _K2 ^ ends[1] * _K0) * _K2 & _MASK
    if size < 8:
        head, tail = struct.unpack("<2I", data[:4] + data[-4:])
        return _mixed(size + (head << 3), tail, factor)
    if size <= 16:
        head, tail = _words(data[:8] + data[-8:])
        head += _K2
        return _mixed(_rotated(tail, 37) * factor + head, (_rotated(head, 25) + tail) * factor, factor)
    if size > 64:
        return _long_fingerprint(data)

    def round_of(a: int, b: int, c: int, d: int, offset: int) -> tuple[int, int]:
        y = _rotated(a + b, 43) + _rotated(c, 30) + d
        return y, _mixed(y, a + _rotated(b + offset, 18) + c, factor)

    a, b, d, c = _words(data[:16] + data[-16:])
    a *= _K1 if size <= 32 else _K2
    y, z = round_of(a, b, c * factor, d * _K2, _K2)
    if size <= 32:
        return z
    e, f, g, h = _words(data[16:32] + data[-32:-16])
    return round_of(e * factor, f, (y + g) * factor, (z + h) * factor, a)[1]


def _long_fingerprint(data: bytes) -> int:
    def absorbed(words: tuple[int, ...], a: int, b: int) -> tuple[int, int]:
        a += words[0]
        total = a + words[1] + words[2]
        return total + words[3] & _MASK, _rotated(b + a + words[3], 21) + _rotated(total, 44) + a & _MASK

    seed = 81
    x, y = seed * _K2 + _words(data[:8])[0], seed * _K1 + 113
    z, v, w = _folded(y * _K2 + 113) * _K2, (0, 0), (0, 0)
    factor, weight, starts = _K1, 1, [*range(0, len(data) - 64, 64), len(data) - 64]
    for start in starts:
        block = _words(data[start : start + 64])
        if start == starts[-1]:
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            first = w[0] + (len(data) - 1) % 64
            v, w = (v[0] + first, v[1]), (2 * first + v[0], w[1])
        x = _rotated(x + y + v[0] + block[1], 37) * factor ^ w[1] * weight
        y = _rotated(y + v[1] + block[6], 42) * factor + v[0] * weight + block[5]
        z = _rotated(z + w[0], 33) * factor
        v, w = absorbed(block[:4], v[1] * factor, x + w[0]), absorbed(block[4:], z + w[1], y + block[2])
        x, z = z, x
    return _mixed(_mixed(v[0], w[0], factor) + _folded(y) * _K0 + z, _mixed(v[1], w[1], factor) + x, factor)


def combine_fingerprints(first: int, second: int) -> int:
    """TensorFlow's FingerprintCat64."""
    return _folded(_folded((first ^ _MURMUR ^ _folded(second * _MURMUR) * _MURMUR) * _MURMUR) * _MURMUR)


def murmur64(data: bytes) -> int:
    """MurmurHash64A, with TensorFlow's seed."""
    factor, whole = _MURMUR, len(data) // 8 * 8
    state = 0xDECAFCAFFE ^ len(data) * factor
    for word in _words(data[:whole]):
        state = (state ^ _folded(word * factor) * factor) * factor & _MASK
    if whole < len(data):
        state = (state ^ int.from_bytes(data[whole:], "little")) * factor
    return _folded(_folded(state) * factor)


def siphash(data: bytes, key: Sequence[int]) -> int:
    """SipHash-2-4."""
    state: list[int] = [word ^ key[at % 2] & _MASK for at, word in enumerate(struct.unpack(">4Q", _SIPHASH_START))]

    def rounds(count: int) -> None:
        for first, second, bits in [(0, 1, 13), (2, 3, 16), (0, 3, 21), (2, 1, 17)] * count:
            total = state[first] + state[second] & _MASK
            state[first], state[second] = total, _rotated(state[second], 64 - bits) ^ total
            if second == 1:
                state[first] = _rotated(total, 32)

    for word in _words(data + bytes(7 - len(data) % 8) + bytes([len(data) % 256])):
        state[3] ^= word
        rounds(2)
        state[0] ^= word
    state[2] ^= 0xFF
    rounds(4)
    return state[0] ^ state[1] ^ state[2] ^ state[3]


def _buckets_shape(x: Spec, num_buckets: int, key: Sequence[int] = (0, 0)) -> Spec:
    if len(key) != 2:
        raise ValueError(f"the key must be two integers, not {list(key)}")
    if num_buckets < 1:
        raise ValueError(f"num_buckets must be at least 1, not {num_buckets}")
    return Spec(dtypes.int64, x.shape)


def _bucketing(op_type: str, hashed: Callable[..., int]) -> OpDef:
    return host_op(op_type, _buckets_shape, FileForm())(
        lambda x, num_buckets, **key: [for_each(lambda text: hashed(text, **key) % num_buckets, x, dtypes.int64)]
    )


HASH_BUCKET_FAST = _bucketing("StringToHashBucketFast", fingerprint64)
HASH_BUCKET = _bucketing("StringToHashBucket", murmur64)
HASH_BUCKET_STRONG = _bucketing("StringToHashBucketStrong", siphash)


def string_to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Tensor:
    """For each string, an int64 below `num_buckets` that is the same in every process."""
    return HASH_BUCKET_FAST.build(convert_to_tensor(input, dtypes.string), num_buckets=int(num_buckets), name=name)


def string_to_hash_bucket(
    string_tensor: Any = None, num_buckets: int = 0, name: str | None = None, input: Any = None
) -> Tensor:
    """Like `string_to_hash_bucket_fast`, with TensorFlow's older hash."""
    x = convert_to_tensor(either(string_tensor=string_tensor, input=input), dtypes.string)
    return HASH_BUCKET.build(x, num_buckets=int(num_buckets), name=name)


def string_to_hash_bucket_strong(input: Any, num_buckets: int, key: Sequence[int], name: str | None = None) -> Tensor:
    """Like `string_to_hash_bucket_fast`, with a hash that depends on a `key` of two integers."""
    x = convert_to_tensor(input, dtypes.string)
    return HASH_BUCKET_STRONG.build(x, num_buckets=int(num_buckets), key=tuple(map(int, key)), name=name)
