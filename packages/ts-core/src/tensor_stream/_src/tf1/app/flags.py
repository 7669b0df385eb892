"""Command-line flags: all of `absl.flags`, with a `FLAGS` that parses `sys.argv` when a flag is first read."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...namespaces import from_extra, on_first_use

with from_extra("programs", "absl-py"):
    from absl import flags as _absl

_absl.disclaim_key_flags()  # so that a flag belongs to the module that called this one

__all__ = [
    "FLAGS",
    "DEFINE_bool",
    "DEFINE_boolean",
    "DEFINE_float",
    "DEFINE_integer",
    "DEFINE_string",
]

_OLD_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}
_missing = on_first_use(__name__)


def __getattr__(name: str) -> Any:
    return getattr(_absl, name) if name in _absl.__all__ else _missing(name)


class _ParsedOnFirstUse:
    """The values of the flags, as attributes. It shares them, and its methods, with `absl.flags.FLAGS`."""

    def __getattr__(self, name: str) -> Any:
        if name in _absl.FLAGS and not _absl.FLAGS.is_parsed():
            _absl.FLAGS(sys.argv)
        return getattr(_absl.FLAGS, name)

    def _parse_flags(self, args: Sequence[str] | None = None) -> list[str]:
        """Private in TensorFlow 1.4 and before, but widely called."""
        return self(sys.argv if args is None else [sys.argv[0], *args], known_only=True)[1:]

    def __call__(self, argv: Sequence[str], known_only: bool = False) -> list[str]:
        return _absl.FLAGS(argv, known_only)

    def __setattr__(self, name: str, value: Any) -> None:
        """As in TensorFlow 1.4 and before, a program may keep values here that are no flags."""
        if name in _absl.FLAGS:
            setattr(_absl.FLAGS, name, value)
        else:
            vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        if name in vars(self):
            del vars(self)[name]
        else:
            delattr(_absl.FLAGS, name)

    def __getitem__(self, name: str) -> Any:
        return _absl.FLAGS[name]

    def __setitem__(self, name: str, flag: Any) -> None:
        _absl.FLAGS[name] = flag

    def __iter__(self) -> Iterator[str]:
        return iter(_absl.FLAGS)

    def __len__(self) -> int:
        return len(_absl.FLAGS)

    def __dir__(self) -> list[str]:
        return dir(_absl.FLAGS)

    def __str__(self) -> str:
        return str(_absl.FLAGS)


def _with_old_keywords(define: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(define, assigned=("__name__", "__qualname__"))
    def renaming(*args: Any, **keywords: Any) -> Any:
        """Define a flag, as in absl. `flag_name`, `default_value` and `docstring` are the keywords' old names."""
        return define(*args, **{_OLD_KEYWORDS.get(key, key): value for key, value in keywords.items()})

    return renaming


FLAGS = _ParsedOnFirstUse()
DEFINE_bool = DEFINE_boolean = _with_old_keywords(_absl.DEFINE_boolean)
DEFINE_float = _with_old_keywords(_absl.DEFINE_float)
DEFINE_integer = _with_old_keywords(_absl.DEFINE_integer)
DEFINE_string = _with_old_keywords(_absl.DEFINE_string)
