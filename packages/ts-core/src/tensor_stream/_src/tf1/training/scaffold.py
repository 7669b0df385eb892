"""The operations with which a training loop initializes, checks and saves its model."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from ...graph.graph import GraphKeys, get_default_graph
from ...graph.operation import Operation
from ...library.lookup.initializers import tables_initializer
from ...library.summary.operations import merge_all
from ...library.train.saver import Saver
from ...ops.basic.control import group
from ...ops.state.variable_queries import report_uninitialized_variables
from ...ops.state.variables import global_variables, global_variables_initializer, local_variables_initializer


class Scaffold:
    """Gathers the operations that start and save a model. `finalize` fills in the usual ones for those not given.

    `init_fn(scaffold, session)` runs after `init_op`, and like it only if there is no checkpoint to restore.
    """

    def __init__(
        self,
        init_op: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[..., Any] | None = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        local_init_op: Any = None,
        summary_op: Any = None,
        saver: Any = None,
        copy_from_scaffold: "Scaffold | None" = None,
        local_init_feed_dict: Any = None,
    ) -> None:
        if not isinstance(copy_from_scaffold, Scaffold | None):
            raise TypeError(f"copy_from_scaffold is not a Scaffold instance, but {copy_from_scaffold!r}")

        def chosen(given: Any, name: str) -> Any:
            return getattr(copy_from_scaffold, name, None) if given is None else given

        self.init_op, self.init_feed_dict = chosen(init_op, "init_op"), chosen(init_feed_dict, "init_feed_dict")
        self.ready_op = chosen(ready_op, "ready_op")
        self.ready_for_local_init_op = chosen(ready_for_local_init_op, "ready_for_local_init_op")
        self.local_init_op = chosen(local_init_op, "local_init_op")
        self.local_init_feed_dict = chosen(local_init_feed_dict, "local_init_feed_dict")
        self.summary_op, self.saver = chosen(summary_op, "summary_op"), chosen(saver, "saver")
        self._user_init_fn = chosen(init_fn, "_user_init_fn")
        self.init_fn = self._user_init_fn and partial(self._user_init_fn, self)

    def finalize(self) -> Self:
        """Make the missing operations, and then finalize the default graph."""
        for name, (key, make) in DEFAULTS.items():
            if getattr(self, name) is None:
                setattr(self, name, self.get_or_default(name, key, make))
        self.saver.build()
        get_default_graph().finalize()
        return self

    @staticmethod
    def get_or_default(arg_name: str, collection_key: str, default_constructor: Callable[[], Any]) -> Any:
        """The one item of a collection. If there is none, it is made and put there."""
        items = get_default_graph().get_collection_ref(collection_key)
        if len(items) > 1:
            raise RuntimeError(f"More than one item in the collection '{collection_key}'; pass one as {arg_name}")
        if not items and (made := default_constructor()) is not None:
            items.append(made)
        return items[0] if items else None

    @staticmethod
    def default_local_init_op() -> Operation:
        """Initializes the local variables and the lookup tables."""
        return group(local_variables_initializer(), tables_initializer())


# Each of a Scaffold's operations: the collection that may hold it, and what makes it otherwise.
DEFAULTS: dict[str, tuple[str, Callable[[], Any]]] = {
    "init_op": (GraphKeys.INIT_OP, global_variables_initializer),
    "ready_op": (GraphKeys.READY_OP, report_uninitialized_variables),
    "ready_for_local_init_op": (
        GraphKeys.READY_FOR_LOCAL_INIT_OP,
        lambda: report_uninitialized_variables(global_variables()),
    ),
    "local_init_op": (GraphKeys.LOCAL_INIT_OP, Scaffold.default_local_init_op),
    "summary_op": (GraphKeys.SUMMARY_OP, merge_all),
    "saver": (GraphKeys.SAVERS, lambda: Saver(allow_empty=True)),
}
