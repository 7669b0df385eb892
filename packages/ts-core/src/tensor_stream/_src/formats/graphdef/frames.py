"""A loop as TensorFlow 1 writes it: a cycle of nodes in a frame, which values Enter and Exit.

Only TensorFlow reads these nodes. They repeat those of the body, which stay in the file for us.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ops.flow.loop_bodies import body_of
from . import nodes
from .attributes import encode, shape_proto
from .messages import AttrValue, DataType, NodeDef
from .nodes import Source, reference, source_of

_LIST = AttrValue(type=DataType.Value("DT_VARIANT"))


class Frame:
    """`written` has the nodes of the body, `after` the loop's control inputs, and `unused` makes a name unique."""

    def __init__(
        self, loop: Operation, written: Mapping[str, NodeDef], after: Sequence[str], unused: Callable[[str], str]
    ) -> None:
        self.nodes: list[NodeDef] = []
        self._loop, self._body, self._written, self._after, self._unused = loop, body_of(loop), written, after, unused
        self._captured: dict[Source, str] = {}

    def outputs(self) -> list[str]:
        """Add the nodes, and give those that stand for the loop's outputs."""
        body, count = self._body, len(self._body.parameters)
        for x in self._loop.inputs[count:]:
            self._captured[_source(x)] = self._enter(x.name, x.dtype, is_constant=True, is_written=x in body.written)
        # What the loop collects is a list, which is one more loop variable.
        kinds = [*(x.dtype for x in body.parameters), *[_LIST] * len(body.collected)]
        firsts = [*(x.name for x in self._loop.inputs[:count]), *map(self._empty_list, body.collected)]
        merges = [self._add("Merge", [self._enter(first, kind)], T=kind, N=2) for first, kind in zip(firsts, kinds)]
        for merge, parameter in zip(merges, body.parameters):  # TensorFlow would take the first value's shape
            merge.attr[nodes.SHAPES].CopyFrom(encode([shape_proto(parameter._spec.shape), shape_proto(())]))

        (holds,) = self._copy(body.predicate, dict(zip(body.tested, (x.name for x in merges))), merges[0].name, "test")
        goes_on = self._add("LoopCond", [holds, f"^{merges[0].name}"]).name
        switches = [self._add("Switch", [merge.name, goes_on], T=kind).name for merge, kind in zip(merges, kinds)]
        current = [self._add("Identity", [reference(x, 1)], T=kind).name for x, kind in zip(switches, kinds)]
        results = self._copy(body.outputs, dict(zip(body.parameters, current)), current[0], "body")
        for at, x in enumerate(body.collected, count):
            results[at] = self._add("TensorListPushBack", [current[at], results[at]], element_dtype=x.dtype).name
        for merge, result, kind in zip(merges, results, kinds):
            merge.input.append(self._add("NextIteration", [result, f"^{current[0]}"], T=kind).name)

        lasts = [self._add("Exit", [switch], T=kind).name for switch, kind in zip(switches, kinds)]
        for at, joined in enumerate(self._loop.outputs[count:-1], count):
            attrs = {"element_dtype": joined.dtype, "element_shape": shape_proto(joined._spec.shape)}
            lasts[at] = self._add("TensorListConcat", [lasts[at]], **attrs).name
        return [*lasts, self._constant(np.array(b"", object), dtypes.string)]

    def _add(self, op_type: str, inputs: Sequence[str], /, **attrs: Any) -> NodeDef:
        encoded = {key: value if isinstance(value, AttrValue) else encode(value) for key, value in attrs.items()}
        name = self._unused(f"{self._loop.name}/{op_type}")
        self.nodes.append(NodeDef(name=name, op=op_type, input=inputs, attr=encoded, device=self._loop.device))
        return self.nodes[-1]

    def _enter(self, value: str, kind: Any, is_constant: bool = False, is_written: bool = False) -> str:
        attrs = {"T": kind, "frame_name": self._loop.name, "is_constant": is_constant, "parallel_iterations": 1}
        return str(self._add("RefEnter" if is_written else "Enter", [value, *self._after], **attrs).name)

    def _constant(self, value: Any, dtype: dtypes.DType) -> str:
        return str(self._add("Const", [], value=np.asarray(value, dtype.numpy), dtype=dtype).name)

    def _empty_list(self, item: Tensor) -> str:
        unknown = self._constant(-1, dtypes.int32)
        return str(self._add("EmptyTensorList", [unknown] * 2, element_dtype=item.dtype, shape_type=dtypes.int32).name)

    def _copy(self, results: Sequence[Tensor], given: Mapping[Tensor, str], pivot: str, part: str) -> list[str]:
        """Repeat the nodes that compute `results` inside the frame. `pivot` is alive whenever they should run."""
        known = self._captured | {_source(tensor): name for tensor, name in given.items()}
        known |= {(tensor.op.name, None): f"^{name}" for tensor, name in given.items()}
        known |= {(op.name, None): f"^{pivot}" for op in self._loop.control_inputs}
        names: dict[str, str] = {}
        pending = list(map(_source, results))
        while pending:
            if (source := pending.pop()) not in known and source[0] not in names:
                names[source[0]] = self._unused(f"{self._loop.name}/{part}/{source[0]}")
                pending += map(source_of, self._written[source[0]].input)

        def inside(source: Source) -> str:
            name, index = source
            return known.get(source) or (f"^{names[name]}" if index is None else reference(names[name], index))

        for name, new_name in names.items():
            original = self._written[name]
            sources = list(map(source_of, original.input))
            is_invariant = all(source in self._captured for source in sources)
            inputs = [*map(inside, sources), *[f"^{pivot}"] * is_invariant]
            attrs = {key: value for key, value in original.attr.items() if key not in nodes.OUR_NOTES}
            if "frame_name" in attrs:  # an inner loop
                attrs["frame_name"] = encode(f"{self._loop.name}/{part}/{attrs['frame_name'].s.decode()}")
            self.nodes.append(NodeDef(name=new_name, op=original.op, input=inputs, attr=attrs, device=original.device))
        return [inside(_source(result)) for result in results]


def _source(tensor: Tensor) -> Source:
    return tensor.op.name, tensor.value_index
