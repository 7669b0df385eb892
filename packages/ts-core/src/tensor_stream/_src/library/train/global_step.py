"""The global step: the variable in which optimizers count their updates."""

from typing import TYPE_CHECKING, Any

from ...graph import dtypes
from ...graph.graph import Graph, GraphKeys, get_default_graph
from ...graph.tensor import TensorLike
from ...initializers import zeros_initializer
from ...ops.state.variables import Variable
from ...variable_scopes import get_variable

if TYPE_CHECKING:
    from ...runtime.session import Session


def get_global_step(graph: Graph | None = None) -> TensorLike | None:
    """What the GLOBAL_STEP collection holds, or else whatever is named `global_step`, or else None."""
    graph = graph or get_default_graph()
    steps: list[TensorLike] = graph.get_collection(GraphKeys.GLOBAL_STEP)
    if len(steps) > 1:
        raise ValueError(f"a graph has one global step, but this one has {', '.join(step.name for step in steps)}")
    step = steps[0] if steps else _named_global_step(graph)
    if step is not None and not (step.dtype.is_integer and step.shape.is_compatible_with(())):
        raise TypeError(f"the global step must be an integer scalar, but '{step.name}' is {step._tensor._spec}")
    return step


def _named_global_step(graph: Graph) -> TensorLike | None:
    try:
        tensor = graph.get_tensor_by_name("global_step:0")
    except KeyError:
        return None
    variables = graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
    return next((variable for variable in variables if variable.op is tensor.op), tensor)


def create_global_step(graph: Graph | None = None) -> Variable:
    """Make the graph's global step: an int64 scalar that starts at zero and is not trained."""
    graph = graph or get_default_graph()
    if (step := get_global_step(graph)) is not None:
        raise ValueError(f"the graph already has the global step '{step.name}'; use get_or_create_global_step")
    with graph.as_default():
        keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP]
        return get_variable("global_step", (), dtypes.int64, zeros_initializer, trainable=False, collections=keys)


def get_or_create_global_step(graph: Graph | None = None) -> TensorLike:
    """The graph's global step, which is made if there is none."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def global_step(sess: "Session", global_step_tensor: Any) -> int:
    """The value of the global step in a session."""
    return int(sess.run(global_step_tensor))
