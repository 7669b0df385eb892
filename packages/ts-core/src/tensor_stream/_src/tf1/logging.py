"""A program's log, on the standard `logging` module. The logger is named "tensorflow", as programs expect."""

import collections
import functools
import logging
import sys
from logging import DEBUG, ERROR, FATAL, INFO, WARN
from typing import Any

from ..namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = [
    "DEBUG",
    "ERROR",
    "FATAL",
    "INFO",
    "WARN",
    "debug",
    "error",
    "fatal",
    "flush",
    "get_verbosity",
    "info",
    "log",
    "log_every_n",
    "log_first_n",
    "log_if",
    "set_verbosity",
    "vlog",
    "warn",
    "warning",
]

_calls: collections.Counter[tuple[str, int]] = collections.Counter()


@functools.cache
def get_logger() -> logging.Logger:
    """The logger behind `tf.logging`. It writes to standard error, unless the program has set up handlers."""
    logger = logging.getLogger("tensorflow")
    if not logger.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        logger.addHandler(handler)
    return logger


def set_verbosity(v: int | str) -> None:
    """Show messages of this level and above."""
    get_logger().setLevel(v)


def get_verbosity() -> int:
    """The lowest level that is shown."""
    return get_logger().getEffectiveLevel()


def flush() -> None:
    """Write out what the logger's handlers hold."""
    for handler in get_logger().handlers:
        handler.flush()


def log(level: int, msg: object, *args: object, **kwargs: Any) -> None:
    """Log `msg % args` at a level."""
    _log(level, msg, *args, **kwargs)


def debug(msg: object, *args: object, **kwargs: Any) -> None:
    """Log at the level DEBUG."""
    _log(DEBUG, msg, *args, **kwargs)


def info(msg: object, *args: object, **kwargs: Any) -> None:
    """Log at the level INFO."""
    _log(INFO, msg, *args, **kwargs)


def warning(msg: object, *args: object, **kwargs: Any) -> None:
    """Log at the level WARN."""
    _log(WARN, msg, *args, **kwargs)


def error(msg: object, *args: object, **kwargs: Any) -> None:
    """Log at the level ERROR."""
    _log(ERROR, msg, *args, **kwargs)


def fatal(msg: object, *args: object, **kwargs: Any) -> None:
    """Log at the level FATAL. The program goes on."""
    _log(FATAL, msg, *args, **kwargs)


def log_if(level: int, msg: object, condition: object, *args: object) -> None:
    """Log if the condition holds."""
    if condition:
        _log(level, msg, *args)


def log_every_n(level: int, msg: object, n: int, *args: object) -> None:
    """Log on the first call from a line, and on every `n`th after it."""
    if _earlier_calls() % n == 0:
        _log(level, msg, *args)


def log_first_n(level: int, msg: object, n: int, *args: object) -> None:
    """Log on the first `n` calls from a line."""
    if _earlier_calls() < n:
        _log(level, msg, *args)


vlog, warn = log, warning


def _log(level: int, msg: object, *args: object, stacklevel: int = 1, **kwargs: Any) -> None:
    get_logger().log(level, msg, *args, stacklevel=stacklevel + 2, **kwargs)  # the record names the user's line


def _earlier_calls() -> int:
    caller = sys._getframe(2)
    line = caller.f_code.co_filename, caller.f_lineno
    _calls[line] += 1
    return _calls[line] - 1
