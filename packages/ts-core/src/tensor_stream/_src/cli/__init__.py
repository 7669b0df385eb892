"""The `tensor-stream` command.

Each public module here is a subcommand of the same name. Its docstring is the help, `add_arguments(parser)` declares
its arguments, and `main(arguments)` does the work and returns the exit status, or None for success. It refuses bad
input by raising one of `_USER_ERRORS`. Every module is imported for the help, so each imports optional packages late.
"""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from ... import __version__
from ..graph.errors import OpError

_USER_ERRORS = (OSError, ValueError, ImportError, OpError)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and give the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        return arguments.subcommand.main(arguments) or 0
    except _USER_ERRORS as error:
        print(f"{arguments.prog}: {error}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tensor-stream", description="TensorStream's command line.")
    parser.add_argument("--version", action="version", version=f"ts-core {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{__name__}.{found.name}")
            summary = (module.__doc__ or "").partition("\n")[0]
            subparser = subparsers.add_parser(found.name, help=summary, description=module.__doc__)
            subparser.set_defaults(subcommand=module, prog=subparser.prog)
            module.add_arguments(subparser)
    return parser
