"""Files past a limit are refused before they fill the memory."""

import subprocess
import sys

import pytest

import tensor_stream as tf
from tensor_stream._src.formats.checkpoints import sstables, state
from tensor_stream._src.formats.checkpoints.prefixes import TABLE_MAGIC

UNDER_A_CAP = """
import resource, sys
import tensor_stream as tf
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
for path in sys.argv[1:]:
    try:
        tf.train.load_checkpoint(path)
    except tf.errors.DataLossError as error:
        print(error.message.partition(path)[2])
"""


def varints(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number >= 0x80:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def table(entries, repeats=1):
    """An index with one block of `entries`, each a count of bytes shared with the key before, and more for its own."""
    file = bytearray()

    def add_block(rows):
        block = b"".join(varints(shared, len(key), len(value)) + key + value for shared, key, value in rows) + bytes(4)
        handle = varints(len(file), len(block))
        file.extend(block + b"\0" + sstables.masked_crc(block + b"\0").to_bytes(4, "little"))
        return handle

    data = add_block((shared, key, b"") for shared, key in entries)
    footer = add_block([]) + add_block([(0, b"k", data)] * repeats)
    return file + footer.ljust(40, b"\0") + TABLE_MAGIC


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory, and sparse files")
def test_huge_files_and_ones_that_expand_are_refused_under_a_cap(tmp_path):
    names = ["checkpoint", "a.index", "b.safetensors", "keys.index", "blocks.index", "open/checkpoint"]
    for name in names[:3]:
        with (tmp_path / name).open("wb") as file:
            file.truncate(2**32)
    (tmp_path / "keys.index").write_bytes(table([(0, b"k" * 2**20), *[(2**20 + n, b"k") for n in range(4096)]]))
    (tmp_path / "blocks.index").write_bytes(table([(0, b"k" * 2**20)], repeats=100_000))
    (tmp_path / "open").mkdir()
    (tmp_path / "open/checkpoint").write_bytes(b'model_checkpoint_path: "'.ljust(state.MAX_STATE_BYTES, b"\\"))
    result = subprocess.run([sys.executable, "-c", UNDER_A_CAP, *names], cwd=tmp_path, capture_output=True, text=True)
    expanded = ": it is larger than the limit of 250,000 entries, or 134,217,728 bytes once expanded"
    assert result.stdout.splitlines() == [
        ": it is larger than the limit of 16,777,216 bytes",
        ": it is larger than the limit of 67,108,864 bytes",
        " is damaged: it does not start with a header",
        expanded,
        expanded,
        ' is damaged: line 1 is not like model_checkpoint_path: "model.ckpt"',
    ], result.stderr


def test_an_index_of_too_many_entries_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sstables, "MAX_ENTRIES", 100)
    (tmp_path / "m.index").write_bytes(table((0, b"%d" % number) for number in range(101)))
    with pytest.raises(tf.errors.DataLossError, match="limit of 100 entries"):
        tf.train.load_checkpoint(tmp_path / "m")
