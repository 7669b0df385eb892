"""Sessions."""

import os
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, Self

from ..graph import dtypes
from ..graph.deadlines import within
from ..graph.defaults import sessions
from ..graph.dtypes import Array, DType
from ..graph.graph import Graph, get_default_graph
from ..graph.nesting import map_nested
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..planning.data import Datum
from ..planning.placement import Policy
from ..planning.subgraph import Subgraph
from ..plugins.registry import installed
from .arguments import fed_arrays, fetched_elements
from .cache import Cache
from .compiler import Compiler
from .config import ConfigProto
from .device_arrays import DeviceArray
from .device_attributes import DeviceAttributes, attributes_of
from .plans import Plans
from .profiling import Profile, Profiler
from .runs import Run
from .store import Store
from .turns import Turns

if TYPE_CHECKING:
    from .explanation import Explanation

_SUBGRAPHS_KEPT = 256
_SESSIONS: "weakref.WeakSet[Session]" = weakref.WeakSet()


def _after_fork() -> None:
    """A forked child lacks the threads that were in the middle of a run, and must not draw its parent's numbers."""
    for session in _SESSIONS:
        session._turns = Turns()
        if session._store:
            session._store.unseeded_draws.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Session:
    """Runs parts of a graph, and holds its variables' values.

    With `evaluator` (or the environment variable TS_EVALUATOR), that evaluator runs all that it can and that
    `tf.device` does not pin. Without, large work goes to the best device and small work stays on the host.
    With `allow_soft_placement`, a pin to a device that does not exist is ignored. With `log_device_placement`,
    each op's device is written to standard error when it is first planned. `config` can set those two as well.
    With `profile_enabled`, `profile` is the `tf.Profile` of the last run. With `find_nans` (or TS_FIND_NANS=1), a run
    that would fetch or store a NaN is refused, and the error names the first op that gave one. With `precision`
    "bfloat16" or "float16" (or TS_PRECISION), a float32 graph runs in mixed precision.
    """

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        *,
        evaluator: str | None = None,
        allow_soft_placement: bool = False,
        log_device_placement: bool = False,
        profile_enabled: bool = False,
        find_nans: bool = False,
        precision: Any = None,
    ) -> None:
        if target:
            raise ValueError(
                f"a session runs in this process and has no target; for an evaluator, pass evaluator={target!r}"
            )
        self.graph = graph or get_default_graph()
        config, evaluator = config or ConfigProto(), evaluator or os.environ.get("TS_EVALUATOR") or None
        if not isinstance(config, ConfigProto):
            raise TypeError(f"config must be a tf.ConfigProto, not {type(config).__name__}")
        is_soft = allow_soft_placement or config.allow_soft_placement
        find_nans = find_nans or os.environ.get("TS_FIND_NANS") == "1"
        cpus = config.device_count.get("CPU", 1)
        half = _half_type(precision or os.environ.get("TS_PRECISION") or self.graph.precision or "float32")
        self._policy = Policy(installed(), evaluator, is_soft, config._gpus(), find_nans, cpus, half)
        if evaluator:
            self._policy.best_device()
        self._compiler = Compiler(log_device_placement or config.log_device_placement)
        self._profiler, self._profiles_all = Profiler(), profile_enabled
        self.profile: Profile | None = None
        self._store: Store | None = Store()
        if half is dtypes.float16:
            from ..planning.loss_scaling import initial_state

            self._store.write(initial_state())
        self._profiling_compiler = self._compiler.profiled(self._profiler)
        self._subgraphs: Cache[Subgraph] = Cache(_SUBGRAPHS_KEPT)
        self._plans, self._turns = Plans(self._policy), Turns()
        self._timeout_in_ms = config.operation_timeout_in_ms
        self._contexts = ExitStack()
        _SESSIONS.add(self)

    def run(
        self,
        fetches: Any,
        feed_dict: Mapping[Any, Any] | None = None,
        options: Any = None,
        run_metadata: Any = None,
        *,
        on_device: bool = False,
    ) -> Any:
        """Compute `fetches`: tensors, variables, operations or names, nested in any lists, tuples and dicts.

        The result has the same nesting, with a new array for each tensor and None for each operation. `feed_dict`
        gives values for placeholders, or for any other tensors. `options=tf.RunOptions(trace_level=...)` profiles this
        run alone, and puts the times in `run_metadata` as well. With its `timeout_in_ms`, a longer run raises
        DeadlineExceededError at the next iteration of a loop or the next stage, and changes no variable. With
        `on_device`, each tensor comes as a `tf.DeviceArray`, which can be fed again with no copy to the host.
        """
        elements = fetched_elements(self.graph, fetches)
        is_profiled = self._profiles_all or bool(options and options.trace_level)
        timeout = (options and options.timeout_in_ms) or self._timeout_in_ms
        with (
            within(timeout / 1000) if timeout > 0 else nullcontext(),
            self._turns.lock,
            self._policy.registry.around_run(elements, feed_dict or ()),
        ):
            run, _, data = self._prepared(elements, feed_dict, is_profiled, on_device)
            if is_profiled:
                self._profiler.begin()
            arrays = iter(run.results(data))
            if is_profiled:
                self.profile = self._profiler.profile()
                if run_metadata is not None:
                    self.profile._fill(run_metadata)
        results = iter([_result(next(arrays), x) if isinstance(x, Tensor) else None for x in elements])
        return map_nested(lambda _: next(results), fetches)

    def make_callable(self, fetches: Any, feed_list: Sequence[Any] | None = None) -> Callable[..., Any]:
        """A function that runs `fetches`, and takes a value for each of `feed_list`."""
        fed = [self.graph.as_graph_element(each) for each in feed_list or ()]

        def call(*values: Any) -> Any:
            if len(values) != len(fed):
                raise TypeError(f"got {len(values)} values to feed to {[each.name for each in fed]}")
            return self.run(fetches, dict(zip(fed, values)))

        return call

    def list_devices(self) -> list[DeviceAttributes]:
        """The devices that this session may use, each with a `name`, `device_type` and `physical_device_desc`."""
        return attributes_of(self._policy.devices())

    @property
    def loss_scale(self) -> float:
        """The factor that the session itself puts on gradients at present. It is 1 unless its precision is float16."""
        if self._policy.precision is not dtypes.float16:
            return 1.0
        from ..planning.loss_scaling import SCALE

        with self._turns.lock:
            return float(self._open_store().value_of(SCALE.op).to_host())

    @property
    def graph_def(self) -> Any:
        """The graph as a `tf.GraphDef`, with its static shapes."""
        return self.graph.as_graph_def(add_shapes=True)

    def explain(self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None) -> "Explanation":
        """What `run` would do with these arguments. Nothing runs."""
        from .explanation import explain  # which few programs need

        with self._turns.lock:
            return explain(*self._prepared(fetched_elements(self.graph, fetches), feed_dict, self._profiles_all))

    def _prepared(
        self,
        elements: tuple[Tensor | Operation, ...],
        feed_dict: Mapping[Any, Any] | None,
        is_profiled: bool,
        on_device: bool = False,
    ) -> tuple[Run, Subgraph, dict[Hashable, Any]]:
        feeds, store = fed_arrays(self.graph, feed_dict), self._open_store()
        data: dict[Hashable, Any] = {
            x: each._datum if isinstance(each, DeviceArray) else Datum.of(each) for x, each in feeds.items()
        }
        resident = tuple([tensor for tensor, each in feeds.items() if isinstance(each, DeviceArray)])

        def pruned() -> Subgraph:
            tensors = [element for element in elements if isinstance(element, Tensor)]
            subgraph = Subgraph(tensors, [element for element in elements if isinstance(element, Operation)], feeds)
            subgraph.resident, subgraph.keeps_results = {*resident}, on_device
            return subgraph

        subgraph = self._subgraphs.get((elements, tuple(feeds), resident, on_device, self.graph._revision), pruned)
        run = Run(
            subgraph, store, self._plans, self._profiling_compiler if is_profiled else self._compiler, self._turns
        )
        return run, subgraph, data

    def _open_store(self) -> Store:
        if self._store is None:
            raise RuntimeError("this session is closed")
        return self._store

    @contextmanager
    def as_default(self) -> Iterator[Self]:
        """Let `tensor.eval()` and `operation.run()` use this session. Leaving does not close it."""
        sessions.stack.append(self)
        try:
            yield self
        finally:
            sessions.stack.pop()

    def close(self) -> None:
        """Release the variables' values and the compiled plans."""
        with self._turns.lock:
            if self._store:
                self._store.release()
            self._store, self._plans = None, Plans(self._policy)
            self._subgraphs.clear()

    def __enter__(self) -> Self:
        self._contexts.enter_context(self.graph.as_default())
        return self._contexts.enter_context(self.as_default())

    def __exit__(self, *_: object) -> None:
        self._contexts.close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default one from now until it is closed, for shells and notebooks."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None, **options: Any) -> None:
        super().__init__(target, graph, config, **options)
        sessions.stack.append(self)
        if graph is not None:
            self._contexts.enter_context(graph.as_default())

    def close(self) -> None:
        """Release everything, and stop being the default."""
        self._contexts.close()
        sessions.stack[:] = [session for session in sessions.stack if session is not self]
        super().close()


def _half_type(precision: Any) -> DType | None:
    name = precision.name if isinstance(precision, DType) else precision
    if name not in ("float32", "bfloat16", "float16"):
        raise ValueError(f"the precision (or TS_PRECISION) must be 'float32', 'bfloat16' or 'float16', not {name!r}")
    return None if name == "float32" else dtypes.as_dtype(name)


def _result(array: Array | Datum, tensor: Tensor) -> Any:
    if isinstance(array, Datum):
        return DeviceArray._holding(array, tensor.dtype)
    return array if array.ndim else array[()]


def list_local_devices() -> list[str]:
    """The names of the working devices: the host first, and each evaluator's best first."""
    return [device.name for device in installed().devices()]
