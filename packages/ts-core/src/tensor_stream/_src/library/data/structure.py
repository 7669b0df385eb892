"""The nesting of an element: tuples and dicts of components. Unlike in fetches, a list is one component.

An operation sees an element as flat tensors, three for each sparse component.
"""

import reprlib
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import as_dtype
from ...graph.nesting import flatten, map_nested
from ...graph.shapes import TensorShape, as_dims
from ...graph.sparse_tensor import SparseTensorValue
from ...graph.tensor import Spec, Tensor
from ...ops.basic.sources import convert_to_tensor
from ...ops.linalg.sparse import SparseTensor


class SparseSpec(Spec):
    """The dtype and the dense shape of a sparse component."""

    def __repr__(self) -> str:
        return f"sparse {super().__repr__()}"


class Described:
    """What datasets and iterators know of their elements while the graph is being built."""

    def __init__(self, handle: Tensor, specs: Any) -> None:
        self._handle, self._specs = handle, specs

    @property
    def output_types(self) -> Any:
        """The dtype of each component, nested as an element is."""
        return map_nested(lambda spec: spec.dtype, self._specs)

    @property
    def output_shapes(self) -> Any:
        """The static shape of each component, nested as an element is."""
        return map_nested(lambda spec: TensorShape(spec.shape), self._specs)

    @property
    def output_classes(self) -> Any:
        """`tf.Tensor` or `tf.SparseTensor` for each component, nested as an element is."""
        return map_nested(_class_of, self._specs)

    def __repr__(self) -> str:
        return f"<tf.data.{type(self).__name__} of {self._specs}>"


class DatasetSpec(Spec):
    """A component that is itself a dataset, such as a window. It is one tensor: the handle."""

    def __init__(self, *, like: Described) -> None:
        super().__init__(dtypes.string, ())
        self.like = like

    def __repr__(self) -> str:
        return repr(self.like)


def _class_of(spec: Spec) -> type:
    if isinstance(spec, DatasetSpec):
        return type(spec.like)
    return SparseTensor if isinstance(spec, SparseSpec) else Tensor


def map_components(function: Callable[..., Any], nested: Any, *alike: Any) -> Any:
    """`nested` with `function` applied to each component, and to what stands in its place in each of `alike`."""
    if not isinstance(nested, tuple | dict) or isinstance(nested, SparseTensorValue):
        return function(nested, *alike)
    for other in alike:
        if _keys(other) != _keys(nested):
            raise ValueError(f"{reprlib.repr(other)} is not nested like {reprlib.repr(nested)}")
    parts = {key: map_components(function, nested[key], *(other[key] for other in alike)) for key in _keys(nested)}
    if isinstance(nested, dict):
        return {key: parts[key] for key in nested}
    return type(nested)(*parts.values()) if hasattr(nested, "_fields") else tuple(parts.values())


def _keys(nested: Any) -> list[Any]:
    if isinstance(nested, dict):
        return sorted(nested, key=str)
    return list(range(len(nested))) if isinstance(nested, tuple | list) else []


def components(nested: Any) -> list[Any]:
    found: list[Any] = []
    map_components(found.append, nested)
    return found


def as_tensors(nested: Any) -> Any:
    """The same nesting, with a Tensor, a SparseTensor or a dataset for each component."""

    def convert(value: Any) -> Tensor | SparseTensor | Described:
        if isinstance(value, SparseTensorValue):
            return SparseTensor(*value)
        return value if isinstance(value, SparseTensor | Described) else convert_to_tensor(value)

    return map_components(convert, nested)


def flat_tensors(tensors: Any) -> list[Tensor]:
    return [x._handle if isinstance(x, Described) else x for x in flatten(tensors)]


def specs_of(tensors: Any) -> Any:
    def spec(x: Any) -> Spec:
        if isinstance(x, Described):
            return DatasetSpec(like=x)
        return x._spec if isinstance(x, Tensor) else SparseSpec(x.dtype, as_dims(x.shape))

    return map_components(spec, tensors)


def flat_specs(specs: Any) -> list[Spec]:
    flat = []
    for spec in components(specs):
        if isinstance(spec, SparseSpec):
            rank = None if spec.shape is None else len(spec.shape)
            flat += [Spec(dtypes.int64, (None, rank)), Spec(spec.dtype, (None,)), Spec(dtypes.int64, (rank,))]
        else:
            flat.append(spec)
    return flat


def sparse_positions(specs: Any) -> tuple[int, ...]:
    """Where the three tensors of each sparse component start among the flat ones."""
    places = [at for at, spec in enumerate(components(specs)) if isinstance(spec, SparseSpec)]
    return tuple(at + 2 * earlier for earlier, at in enumerate(places))


def packed(specs: Any, flat: Iterable[Tensor]) -> Any:
    """An element from its flat tensors."""
    tensors = iter(flat)

    def component(spec: Spec) -> Tensor | SparseTensor | Described:
        if isinstance(spec, DatasetSpec):
            dataset = copy(spec.like)
            dataset._handle = next(tensors)
            return dataset
        if not isinstance(spec, SparseSpec):
            return next(tensors)
        sparse = SparseTensor(next(tensors), next(tensors), next(tensors))
        sparse.shape = TensorShape(spec.shape)
        return sparse

    return map_components(component, specs)


def declared_specs(output_types: Any, output_shapes: Any, output_classes: Any = None) -> Any:
    """Nested specs from nested dtypes, and shapes and classes that are nested alike or else None."""

    def spec(dtype: Any, shape: Any, kind: type | None) -> Spec:
        if kind not in (None, Tensor, SparseTensor):
            raise TypeError(f"a component's class must be tf.Tensor or tf.SparseTensor, not {kind!r}")
        return (SparseSpec if kind is SparseTensor else Spec)(as_dtype(dtype), as_dims(shape))

    nones = map_components(lambda _: None, output_types)
    return map_components(spec, output_types, *(nones if x is None else x for x in (output_shapes, output_classes)))


def common_spec(first: Spec, second: Spec) -> Spec:
    """What is known of a component that may be either."""
    if isinstance(first, DatasetSpec):
        return first
    if first.shape is None or second.shape is None or len(first.shape) != len(second.shape):
        return type(first)(first.dtype, None)
    return type(first)(first.dtype, tuple(a if a == b else None for a, b in zip(first.shape, second.shape)))


def row_specs(specs: Any) -> Any:
    """The specs of a slice along the first axis."""
    return map_components(
        lambda x: x if isinstance(x, DatasetSpec) else type(x)(x.dtype, x.shape and x.shape[1:]), specs
    )
