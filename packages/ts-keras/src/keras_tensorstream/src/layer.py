"""The base of Keras's `Layer`."""

import functools
from typing import Any

from keras.src import tree

from .graph_mode import call_in_graph, is_of_a_graph
from .graph_ops import all_adopted, scratch_graph
from .layer_fixes import apply_fixes
from .standin import keep_preprocessing_on_this_backend
from .tracing import current_trace

keep_preprocessing_on_this_backend()


class BackendLayer:
    def __init_subclass__(cls, **kwargs: Any) -> None:
        """`Layer.__call__` comes before this class's methods, so to see its arguments first it must be wrapped."""
        super().__init_subclass__(**kwargs)
        apply_fixes(cls)
        if call := vars(cls).get("__call__"):

            @functools.wraps(call)
            def __call__(self: Any, *args: Any, **kwargs: Any) -> Any:
                args, kwargs = all_adopted((args, kwargs))
                if current_trace():
                    return all_adopted(call(self, *args, **kwargs))
                if any(map(is_of_a_graph, tree.flatten((args, kwargs)))):
                    return call_in_graph(functools.partial(__call__, self), args, kwargs)
                with scratch_graph():
                    return all_adopted(call(self, *args, **kwargs))

            cls.__call__ = __call__  # type: ignore[method-assign]

    def _post_build(self) -> None:
        """Keras calls these three, for backends that keep their own lists of variables."""

    def _post_track_variable(self, variable: Any) -> None: ...

    def _post_untrack_variable(self, variable: Any) -> None: ...
