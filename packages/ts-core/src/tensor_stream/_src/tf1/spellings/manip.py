"""Rearranging tensors."""

from ...namespaces import names_in, on_first_use

__getattr__ = on_first_use(
    __name__,
    **names_in("compat.v1", "batch_to_space_nd gather_nd reshape reverse roll scatter_nd space_to_batch_nd tile"),
)

__all__: list[str] = []
