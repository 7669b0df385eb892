"""Static values and tensors' messages."""

from ...namespaces import names_in, on_first_use

__getattr__ = on_first_use(
    __name__,
    **names_in("compat.v1", "constant_value=get_static_value make_ndarray make_tensor_proto"),
)

__all__: list[str] = []
