"""Values that stay on their device between runs."""

from typing import Any, Self

import numpy as np

from ..graph.arrays import as_array
from ..graph.dtypes import Array, DType, as_dtype, bfloat16
from ..planning.data import Datum


class DeviceArray:
    """An array that never changes. It can be fed to any session without a copy, and is freed when it is dropped.

    `Session.run(..., on_device=True)` gives these. One that is made from a `value` goes to a device when a run first
    needs it there. NumPy and DLPack get a copy on the host.
    """

    __slots__ = ("__weakref__", "_datum", "dtype")

    def __init__(self, value: Any, dtype: Any = None) -> None:
        array = np.array(as_array(value, None if dtype is None else as_dtype(dtype)), order="C")
        self._datum, self.dtype = Datum.of(array), as_dtype(array.dtype)

    @classmethod
    def _holding(cls, datum: Datum, dtype: DType) -> Self:
        array = cls.__new__(cls)
        array._datum, array.dtype = datum, dtype
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        return self._datum.shape

    @property
    def device(self) -> str | None:
        """The name of a device that holds it, if any does yet."""
        return next((device.name for device in self._datum.copies if device), None)

    def numpy(self) -> Array:
        """A new NumPy array."""
        return self._datum.to_host()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a DeviceArray reaches NumPy only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        if self.dtype is bfloat16:
            from .dlpack import bfloat16_capsule

            return bfloat16_capsule(self.numpy(), **options)
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # the CPU

    def __repr__(self) -> str:
        return f"<tf.DeviceArray shape={self.shape} dtype={self.dtype.name} device={self.device}>"
