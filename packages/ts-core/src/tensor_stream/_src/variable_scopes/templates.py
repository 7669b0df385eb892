"""Functions that share their variables between calls."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..graph.graph import GraphKeys, get_default_graph
from .scopes import Getter, VariableScope, variable_scope


class _Template:
    def __init__(
        self, name: str, function: Callable[..., Any], new_scope: Callable[..., Any], create_scope_now: bool
    ) -> None:
        self._function, self._new_scope, self._was_called = function, new_scope, False
        self.name = name
        self.variable_scope: VariableScope | None = None
        if create_scope_now:
            with new_scope(auxiliary_name_scope=False) as self.variable_scope:  # the first call takes the plain name
                pass

    @property
    def variable_scope_name(self) -> str | None:
        """The prefix of its variables' names, once it has a scope."""
        return f"{self.variable_scope.name}/" if self.variable_scope else None

    @property
    def trainable_variables(self) -> list[Any]:
        return self.variable_scope.trainable_variables() if self.variable_scope else []

    @property
    def non_trainable_variables(self) -> list[Any]:
        return [variable for variable in self.variables if not variable.trainable]

    @property
    def global_variables(self) -> list[Any]:
        return self.variable_scope.global_variables() if self.variable_scope else []

    @property
    def local_variables(self) -> list[Any]:
        return self.variable_scope.local_variables() if self.variable_scope else []

    @property
    def variables(self) -> list[Any]:
        return self.global_variables + self.local_variables

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        trainable = get_default_graph().get_collection_ref(GraphKeys.TRAINABLE_VARIABLES)
        count, reuse = len(trainable), self._was_called
        with variable_scope(self.variable_scope, reuse=reuse) if self.variable_scope else self._new_scope() as scope:
            self.variable_scope = self.variable_scope or scope
            result = self._function(*args, **kwargs)
        if reuse and len(trainable) > count:
            raise ValueError(f"a later call of a template made '{trainable[count].name}'; use get_variable to share it")
        self._was_called = True
        return result


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Getter | None = None,
    **kwargs: Any,
) -> Callable[..., Any]:
    """`func_` in a variable scope of its own, where the first call makes variables and later ones reuse them."""
    if name_ is None:
        raise ValueError("a template needs a name")
    new_scope = partial(variable_scope, unique_name_, name_, custom_getter=custom_getter_)
    return _Template(name_, partial(func_, **kwargs), new_scope, create_scope_now_)
