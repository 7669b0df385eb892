"""LevelDB's sorted tables, in which TensorFlow keeps a checkpoint's index, or all of it. Damage is a ValueError."""

import struct
from collections.abc import Iterator, Mapping
from io import SEEK_END, BytesIO
from itertools import accumulate
from typing import BinaryIO

from ...namespaces import from_extra
from .prefixes import TABLE_MAGIC

with from_extra("exchange", "tensorboard pyyaml google-crc32c"):
    import google_crc32c

_FOOTER_BYTES = 48
MAX_TABLE_BYTES = 2**26
MAX_ENTRIES = 250_000
_UNCOMPRESSED, _SNAPPY = 0, 1
_MOST_EXPANSION = 22  # three bytes of Snappy stand for at most 64


def masked_crc(data: bytes) -> int:
    """CRC-32C, rotated and offset as LevelDB and TensorFlow store it."""
    crc: int = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def read_varint(stream: BytesIO) -> int:
    number = 0
    for shift in range(0, 64, 7):
        if not (byte := stream.read(1)):
            break
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
    raise ValueError("a number in it does not end")


def varint(number: int) -> bytes:
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def read_table(data: bytes) -> dict[bytes, bytes]:
    """All the keys and values. OverflowError past a limit."""
    table = BytesIO(data)
    # A small table can expand without end: its keys share their beginnings, and its index can repeat a block.
    pairs, size, count = {}, 0, 0

    def spend(more_bytes: int) -> None:
        nonlocal size, count
        size, count = size + more_bytes, count + 1
        if size > 2 * MAX_TABLE_BYTES or count > MAX_ENTRIES:
            raise OverflowError(f"{MAX_ENTRIES:,} entries, or {2 * MAX_TABLE_BYTES:,} bytes once expanded")

    for last_key, handle in _pairs(_index(table)):
        block = _block(table, BytesIO(handle))
        spend(len(last_key) + len(block))
        for key, value in _pairs(block):
            spend(len(key))
            pairs[key] = value
    return pairs


def look_up(table: BinaryIO, key: bytes) -> bytes:
    """One value, for which only its own block is read."""
    if handle := next((handle for last_key, handle in _pairs(_index(table)) if last_key >= key), None):
        for found, value in _pairs(_block(table, BytesIO(handle))):
            if found == key:
                return value
    raise ValueError("a record is missing from it")


def _index(table: BinaryIO) -> bytes:
    """The block that has, for each other block, a key at or after its last, and its handle."""
    table.seek(max(table.seek(0, SEEK_END) - _FOOTER_BYTES, 0))
    footer = BytesIO(ending := table.read())
    if len(ending) < _FOOTER_BYTES or not ending.endswith(TABLE_MAGIC):
        raise ValueError("it does not end as an index does")
    _block(table, footer)  # LevelDB's filters, which TensorFlow leaves empty
    return _block(table, footer)


def _block(table: BinaryIO, handle: BytesIO) -> bytes:
    """A handle is an offset and a size. After the block come a byte for its compression, and a checksum."""
    start, size = read_varint(handle), read_varint(handle)
    if start + size >= table.seek(0, SEEK_END):
        raise ValueError("a block lies past its end")
    table.seek(start)
    block = table.read(size + 1)
    if masked_crc(block).to_bytes(4, "little") != table.read(4):
        raise ValueError("a block does not match its checksum")
    if block[-1] not in (_UNCOMPRESSED, _SNAPPY):
        raise ValueError("a block has an unknown compression")
    return _decompressed(block[:-1]) if block[-1] == _SNAPPY else block[:-1]


def _decompressed(block: bytes) -> bytes:
    with from_extra("exchange", "cramjam"):
        import cramjam

    if read_varint(BytesIO(block)) > _MOST_EXPANSION * len(block):
        raise ValueError("a compressed block declares more bytes than it could hold")
    try:
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError as error:
        raise ValueError(f"a block does not decompress ({error})") from error


def _pairs(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each key omits the prefix that it shares with the one before. The block ends with a table of restart points."""
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    stream, key = BytesIO(block), b""
    while stream.tell() < end:
        shared, own, size = (read_varint(stream) for _ in range(3))
        if own + size > end - stream.tell():
            raise ValueError("an entry runs past the end of its block")
        key = key[:shared] + stream.read(own)
        yield key, stream.read(size)


def table_of(pairs: Mapping[bytes, bytes]) -> bytes:
    """A table with these keys and values, in one block."""
    table = bytearray()

    def add_block(rows: Mapping[bytes, bytes]) -> bytes:
        entries = [b"\0" + varint(len(key)) + varint(len(rows[key])) + key + rows[key] for key in sorted(rows)]
        restarts = list(accumulate(map(len, entries[:-1]), initial=0))
        block = b"".join(entries) + struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))
        handle = varint(len(table)) + varint(len(block))
        block += bytes([_UNCOMPRESSED])
        table.extend(block + masked_crc(block).to_bytes(4, "little"))
        return handle

    data = add_block(pairs)
    footer = add_block({}) + add_block({max(pairs): data})
    return bytes(table) + footer.ljust(_FOOTER_BYTES - len(TABLE_MAGIC), b"\0") + TABLE_MAGIC
