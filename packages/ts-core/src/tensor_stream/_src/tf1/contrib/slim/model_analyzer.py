"""The sizes of a model's tensors."""

from collections.abc import Iterable
from typing import Any

from ....namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = ["analyze_ops", "analyze_vars", "tensor_description"]


def tensor_description(var: Any) -> str:
    """Its dtype and shape, such as "(float32 3x4)"."""
    return f"({var.dtype.name} {'x'.join(map(str, var.shape)) if var.shape.ndims is not None else '?'})"


def analyze_vars(variables: Iterable[Any], print_info: bool = False) -> tuple[int, int]:
    """The number of their elements, and of their bytes."""
    sizes = [(each, count := each.shape.num_elements() or 0, count * each.dtype.size) for each in variables]
    elements, size = sum(row[1] for row in sizes), sum(row[2] for row in sizes)
    if print_info:
        print("Variables: name (type shape) [size]")
        for variable, count, own in sizes:
            print(f"{variable.name} {tensor_description(variable)} [{count}, bytes: {own}]")
        print(f"Total size of variables: {elements}\nTotal bytes of variables: {size}")
    return elements, size


def analyze_ops(graph: Any, print_info: bool = False) -> int:
    """The number of elements of all the operations' outputs whose shapes are known."""
    sizes = {op: sum(x.shape.num_elements() or 0 for x in op.outputs) for op in graph.get_operations()}
    if print_info:
        print("Operations: name -> (type shapes) [size]")
        for op, size in sizes.items():
            print(f"{op.name} -> {', '.join(map(tensor_description, op.outputs))} [{size}]")
    return sum(sizes.values())
