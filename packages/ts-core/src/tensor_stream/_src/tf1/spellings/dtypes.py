"""The dtypes, and casting."""

from ...namespaces import names_in, on_first_use

__getattr__ = on_first_use(
    __name__,
    **names_in("compat.v1", "DType as_dtype bool cast double float16 float32 float64 half saturate_cast string"),
    **names_in("compat.v1", "int8 int16 int32 int64 uint8 uint16 uint32 uint64"),
)

__all__: list[str] = []
