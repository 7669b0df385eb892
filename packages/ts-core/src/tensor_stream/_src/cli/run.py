"""Run a TensorFlow 1 program unedited, with TensorStream as its `tensorflow`."""

import argparse
import builtins
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from ..tf1.import_hook import stand_in_for_tensorflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", nargs=argparse.PARSER, metavar="SCRIPT", help="a Python file, and its arguments")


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
    try:
        exec(compile(source, script, "exec"), vars(program))
    except Exception as error:
        assert error.__traceback__ is not None
        frames = error.__traceback__.tb_next  # the program's own
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
