"""Files and parsing, with the names of TensorFlow 1.14 and later."""

from .._namespaces import on_first_use
from . import gfile

__getattr__ = on_first_use(
    __name__,
    decode_csv="ops.parsing:decode_csv",
    decode_raw="ops.parsing:decode_raw",
    read_file="ops.parsing:read_file",
    write_graph="train:write_graph",
)

__all__ = ["gfile"]
