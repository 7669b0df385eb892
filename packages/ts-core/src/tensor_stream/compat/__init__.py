"""Conversions between text and bytes, and `v1`, which has all of `tf`."""

from .._src.namespaces import names_in, on_first_use
from .._src.tf1.strings import as_bytes, as_str, as_str_any, as_text, path_to_str

__getattr__ = on_first_use(
    __name__,
    v1="compat.v1",
    dimension_value="_src.ops.basic.static_values:dimension_value",
    **names_in("_src.tf1.strings", "bytes_or_text_types integral_types real_types"),
)

__all__ = ["as_bytes", "as_str", "as_str_any", "as_text", "path_to_str"]
