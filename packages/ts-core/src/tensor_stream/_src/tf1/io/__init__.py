"""Files and parsing, with the names of TensorFlow 1.14 and later."""

from ...namespaces import names_in, on_first_use
from . import gfile

__getattr__ = on_first_use(
    __name__,
    decode_base64="_src.ops.io.strings:decode_base64",
    encode_base64="_src.ops.io.strings:encode_base64",
    decode_csv="_src.ops.io.parsing:decode_csv",
    decode_raw="_src.ops.io.parsing:decode_raw",
    read_file="_src.ops.io.parsing:read_file",
    **names_in("_src.ops.image.codecs", "decode_image decode_jpeg decode_png encode_jpeg"),
    write_graph="train:write_graph",
)

__all__ = ["gfile"]
