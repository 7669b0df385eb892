"""Default arguments for layers, within a block."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Defaults = Mapping[Callable[..., Any], Mapping[str, Any]]

_current: ContextVar[_Defaults] = ContextVar("arg_scope", default=MappingProxyType({}))


def add_arg_scope(func: _Function) -> _Function:
    """A decorator that lets `arg_scope` set a function's defaults. The contrib layers have it."""

    @functools.wraps(func)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **{**_current.get().get(func, {}), **kwargs})

    vars(scoped)["_unscoped"] = func
    return cast(_Function, scoped)


@contextmanager
def arg_scope(list_ops_or_scope: Sequence[Callable[..., Any]] | _Defaults, **kwargs: Any) -> Iterator[_Defaults]:
    """Within the block, the listed functions default to `kwargs`. What it yields can be given to enter it again."""
    if isinstance(list_ops_or_scope, Mapping):
        if kwargs:
            raise ValueError(f"an arg_scope that is entered again takes no new defaults, but got {sorted(kwargs)}")
        defaults = dict(list_ops_or_scope)
    else:
        defaults = dict(_current.get())
        for function in list_ops_or_scope:
            if (key := getattr(function, "_unscoped", None)) is None:
                raise ValueError(f"{function!r} must be decorated with add_arg_scope")
            defaults[key] = {**defaults.get(key, {}), **kwargs}
    token = _current.set(defaults)
    try:
        yield defaults
    finally:
        _current.reset(token)


def current_arg_scope() -> _Defaults:
    """The defaults in force, by `arg_scope_func_key`."""
    return _current.get()


def arg_scope_func_key(op: Callable[..., Any]) -> Callable[..., Any]:
    """A function's key in what `arg_scope` yields."""
    return getattr(op, "_unscoped", op)


def has_arg_scope(func: Callable[..., Any]) -> bool:
    """Whether a function is decorated with `add_arg_scope`."""
    return hasattr(func, "_unscoped")
