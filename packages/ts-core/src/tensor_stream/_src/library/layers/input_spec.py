"""What a layer of a program's own requires of its inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...graph.shapes import TensorShape
from ...graph.tensor import TensorLike


@dataclass
class InputSpec:
    """Set a layer's `input_spec` to one for each input, and each call checks them. `axes` has some axes' sizes."""

    dtype: Any = None
    shape: Any = None
    ndim: int | None = None
    max_ndim: int | None = None
    min_ndim: int | None = None
    axes: Mapping[int, Any] | None = None

    def check(self, x: TensorLike, layer: str) -> None:
        """Raise ValueError unless a tensor fits."""
        if not ((self.dtype is None or x.dtype == self.dtype) and self._fits(x.shape)):
            raise ValueError(f"the layer '{layer}' needs {self}, but '{x.name}' is {x._tensor._spec}")

    def _fits(self, shape: Any) -> bool:
        if (rank := shape.ndims) is None:
            return self.shape is None and self.ndim is None and self.max_ndim is None and self.min_ndim is None
        return (
            self.ndim in (None, rank)
            and (self.min_ndim or 0) <= rank <= (rank if self.max_ndim is None else self.max_ndim)
            and shape.is_compatible_with(self.shape)
            and all(
                -rank <= at < rank and TensorShape([shape[at]]).is_compatible_with([size])
                for at, size in (self.axes or {}).items()
            )
        )
