"""Objects that a session keeps for a graph, such as tables and queues. A handle is a string that names one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ...graph import dtypes, errors
from ...graph.dtypes import Array
from ...graph.tensor import Spec
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, ShapeRule, no_gradient
from ..basic.callbacks import box, on_host, outputs_from_host
from .host_ops import STRING, Compute, blamed_on, plan_call

Resources: TypeAlias = dict[bytes, tuple[Any, dict[str, Any]]]  # each object, and the attributes that it was made from

HANDLE = Spec(dtypes.string, ())


def resources_in(state: dict[Any, Any]) -> Resources:
    """What a session's input pipelines borrow from it. Closing it calls each one's `release`, if it has one."""
    resources: Resources = state["resources"]
    return resources


def resource(op_type: str, file_form: FileForm | Unshared) -> Callable[[Callable[..., Any]], OpDef]:
    """Define the op type of a handle by `make(name, **attrs)`, which a session calls when it first needs the object."""

    def define(make: Callable[..., Any]) -> OpDef:
        def rewrite(shared_name: str = "", **attrs: Any) -> Sequence[Value]:
            name = shared_name or planner().origin.name
            handle = f"{op_type}:{name}".encode()
            kind = {key: value for key, value in attrs.items() if key not in ("seed", "seed2")}

            def find(state: Array) -> list[Array]:
                if handle not in (resources := resources_in(state.item())):
                    resources.setdefault(handle, (make(name, **attrs), kind))
                if (first := resources[handle][1]) != kind:
                    raise ValueError(f"the shared name '{name}' is already used with {first}, not {kind}")
                return [box(handle)]

            return on_host(find, [planner().session_state()], [HANDLE])

        definition = OpDef(op_type, lambda **attrs: HANDLE, pure=False, file_form=file_form)
        definition.rewrite(rewrite)
        return definition

    return define


def resource_op(
    op_type: str, infer: ShapeRule, file_form: FileForm | Unshared, *, handles: int = 1, may_block: bool = False
) -> Callable[[Compute], OpDef]:
    """Like `host_op`, where the first inputs are handles. `compute` gets their objects in their place."""

    def define(compute: Compute) -> OpDef:
        definition = OpDef(op_type, infer, dtypes=STRING, pure=False, file_form=file_form)
        definition.gradient(no_gradient)

        @definition.rewrite
        def rewrite(*inputs: Value, **attrs: Any) -> Sequence[Value]:
            op, count = planner().origin, len(inputs)

            def call(state: Array, *arrays: Array) -> Sequence[Any]:
                if not all(arrays[count:]):  # the run is about to be refused
                    return []
                with blamed_on(op):
                    objects = [_named(handle.item(), resources_in(state.item())) for handle in arrays[:handles]]
                    return compute(*objects, *arrays[handles:count], **attrs)

            given = [planner().session_state(), *inputs, *(() if op.outputs else planner().conditions())]
            if may_block:
                return outputs_from_host(call, given, may_block=True)
            return plan_call(call, given, definition._outputs(inputs, attrs))

        return definition

    return define


def no_outputs(*_: Spec, **__: Any) -> list[Spec]:
    return []


def _named(handle: bytes, resources: Resources) -> Any:
    if handle not in resources:
        raise errors.NotFoundError(None, None, f"this session has nothing with the handle {handle!r}")
    return resources[handle][0]
