"""The table of converters, each of which builds one of ONNX's ops from `tf`'s functions.

A converter's positional parameters are the op's inputs, with None for one left out. Its keyword parameters are the
attributes, which ONNX's schema gives defaults; a node with any other attribute is refused. An attribute that a later
opset made an input arrives as a constant for that input. A parameter `node` gets the `Node`. An op outside the
standard domain goes by its full name, such as "com.microsoft.QGemm".

It raises NotImplementedError for what it cannot do, and ValueError for what ONNX forbids.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import onnx

from .packing import Operand, OperandSpec, Packed
from .values import Layout, Value

MOST_UNROLLED = 4096

Function = TypeVar("Function", bound=Callable[..., Any])


class Subgraph(Protocol):
    """A branch, or a loop's body."""

    def __call__(self, inputs: Sequence[Operand]) -> list[Operand]: ...

    def result_specs(self, inputs: Sequence[OperandSpec]) -> list[OperandSpec]:
        """What it would give for such inputs. It builds nothing in the model's graph."""


class Node(NamedTuple):
    version: int  # of the op's definition
    outputs: Sequence[str]
    subgraph: Callable[[onnx.GraphProto], Subgraph]

    def wants(self, output: int) -> bool:
        return any(self.outputs[output : output + 1])


class Converter:
    def __init__(self, function: Callable[..., Any], adapter: Callable[..., Any], since: int, is_pure: bool) -> None:
        self._function, self._adapter, self.since, self.is_pure = function, adapter, since, is_pure
        self._signature = inspect.signature(function)
        kinds = {name: parameter.kind for name, parameter in self._signature.parameters.items()}
        self._inputs = {name for name, kind in kinds.items() if kind is inspect.Parameter.POSITIONAL_OR_KEYWORD}
        self._takes_any = inspect.Parameter.VAR_KEYWORD in kinds.values()

    def check(self, attributes: Sequence[str]) -> None:
        if not self._takes_any and (unknown := sorted(set(attributes) - set(self._signature.parameters))):
            raise NotImplementedError(f"the attribute {', '.join(unknown)} is not supported")

    def __call__(self, node: Node, inputs: Sequence[Operand | None], attributes: Mapping[str, Any]) -> list[Operand]:
        keywords = {name: Value(x) if name in self._inputs else x for name, x in attributes.items()}
        if "node" in self._signature.parameters:
            keywords["node"] = node
        results = self._adapter(self._function, inputs, keywords)
        results = results if isinstance(results, tuple) else (results,)
        return [x if isinstance(x, Value | list | Packed) else Value(x) for x in results]


def unrolled(count: int, what: str) -> int:
    """A count for which a converter builds ops one by one. A damaged attribute could make that endless."""
    if count > MOST_UNROLLED:
        raise NotImplementedError(f"it has {count:,} {what}, and the limit is {MOST_UNROLLED:,}")
    return count


CONVERTERS: dict[str, list[Converter]] = defaultdict(list)


def converter_for(op_type: str, opset: int) -> Converter | None:
    fitting = [each for each in CONVERTERS.get(op_type, ()) if each.since <= opset]
    return max(fitting, key=lambda each: each.since, default=None)


def _registrar(adapter: Callable[..., Any]) -> Callable[..., Callable[[Function], Function]]:
    def decorator(*op_types: str, since: int = 1, is_pure: bool = True) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            for op_type in op_types:
                CONVERTERS[op_type].append(Converter(function, adapter, since, is_pure))
            return function

        return register

    return decorator


def _in_layout(layout: Layout, function: Callable[..., Any], inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
    def unwrapped(x: Any) -> Any:
        return layout.tensor(x) if isinstance(x, Value) else x

    return function(*map(unwrapped, inputs), **{name: unwrapped(x) for name, x in keywords.items()})


def _in_any_layout(function: Callable[..., Any], inputs: Sequence[Any], keywords: dict[str, Any]) -> Value:
    layout = Layout.of(*filter(None, inputs))
    return layout.value(_in_layout(layout, function, inputs, keywords))


# Each gives a tensor, an array or a Value, or a tuple of them. They differ in what the function is given:
on_values = _registrar(lambda function, inputs, keywords: function(*inputs, **keywords))
on_tensors = _registrar(lambda *call: _in_layout(Layout(), *call))  # tensors in ONNX's layout
elementwise = _registrar(_in_any_layout)  # tensors in whichever layout they share
