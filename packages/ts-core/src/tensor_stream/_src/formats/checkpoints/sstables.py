"""LevelDB's sorted tables, in which TensorFlow keeps a checkpoint's index. Damage raises ValueError."""

from collections.abc import Iterator
from io import BytesIO

from ...namespaces import from_extra
from .prefixes import TABLE_MAGIC

with from_extra("exchange", "tensorboard pyyaml google-crc32c"):
    import google_crc32c

_FOOTER_BYTES = 48
MAX_TABLE_BYTES = 2**26
MAX_ENTRIES = 250_000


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


def read_table(table: bytes) -> dict[bytes, bytes]:
    """All the keys and values. NotImplementedError if they are compressed, and OverflowError past a limit."""
    if len(table) < _FOOTER_BYTES or not table.endswith(TABLE_MAGIC):
        raise ValueError("it does not end as an index does")
    footer = BytesIO(table[-_FOOTER_BYTES:])
    _block(table, footer)  # LevelDB's filters, which TensorFlow leaves empty
    # A small table can expand without end: its keys share their beginnings, and its index can repeat a block.
    pairs, size, count = {}, 0, 0

    def spend(more_bytes: int) -> None:
        nonlocal size, count
        size, count = size + more_bytes, count + 1
        if size > 2 * MAX_TABLE_BYTES or count > MAX_ENTRIES:
            raise OverflowError(f"{MAX_ENTRIES:,} entries, or {2 * MAX_TABLE_BYTES:,} bytes once expanded")

    for last_key, handle in _pairs(_block(table, footer)):
        block = _block(table, BytesIO(handle))
        spend(len(last_key) + len(block))
        for key, value in _pairs(block):
            spend(len(key))
            pairs[key] = value
    return pairs


def _block(table: bytes, handle: BytesIO) -> bytes:
    """A handle is an offset and a size. After the block come a byte for its compression, and a checksum."""
    start = read_varint(handle)
    end = start + read_varint(handle)
    if masked_crc(table[start : end + 1]).to_bytes(4, "little") != table[end + 1 : end + 5]:
        raise ValueError("a block does not match its checksum")
    if table[end]:
        raise NotImplementedError("its index is compressed")
    return table[start:end]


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
