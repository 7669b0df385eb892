"""Run a TensorFlow 1 program unedited, with TensorStream as its `tensorflow`."""

import argparse
import builtins
import importlib.util
import json
import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from ..tf1.import_hook import stand_in_for_tensorflow
from ..tf1.old_releases import restore_old_behaviour


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", nargs=argparse.PARSER, metavar="SCRIPT", help="a Python file, and its arguments")


def _offer_keras_backend() -> None:
    """If ts-keras is installed, Keras runs on it, unless the user has chosen another backend."""
    if importlib.util.find_spec("keras_tensorstream") is None:
        return
    chosen = os.environ.get("KERAS_BACKEND")
    with suppress(OSError, ValueError, KeyError, TypeError, RuntimeError):
        settings = Path(os.environ.get("KERAS_HOME", "~/.keras")).expanduser() / "keras.json"
        # Keras itself writes "tensorflow" there, and here that means us.
        if not chosen and (saved := json.loads(settings.read_bytes())["backend"]) != "tensorflow":
            chosen = saved
    if not chosen or chosen == "tensorstream":
        os.environ.update(KERAS_BACKEND="tensorstream", KERAS_ALLOW_UNOFFICIAL_BACKEND="1")


def main(arguments: argparse.Namespace) -> int:
    script = Path(arguments.program[0]).absolute()
    source = script.read_bytes()
    # Not runpy, which takes `__main__` away again before threads and exit handlers have finished with it.
    program = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", str(script))
    vars(program).update(__file__=str(script), __loader__=loader, __builtins__=builtins, __cached__=None)
    sys.argv = arguments.program
    if not sys.flags.safe_path:
        sys.path[0] = str(script.resolve().parent)
    stand_in_for_tensorflow()
    restore_old_behaviour()
    _offer_keras_backend()
    try:
        exec(compile(source, script, "exec"), vars(program))
    except Exception as error:
        assert error.__traceback__ is not None
        frames = error.__traceback__.tb_next  # the program's own
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
