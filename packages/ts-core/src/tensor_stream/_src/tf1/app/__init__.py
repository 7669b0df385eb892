"""A program's entry point, and its command-line flags."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ...namespaces import on_first_use
from . import flags

__getattr__ = on_first_use(__name__)

__all__ = ["flags", "run"]

_HELP = ("-h", "-help", "--help", "--helpshort", "--helpfull")


def run(main: Callable[[list[str]], Any] | None = None, argv: Sequence[str] | None = None) -> NoReturn:
    """Parse the flags, call `main` or the program's own with the other arguments, and exit with its result."""
    # absl.app would define flags of its own, such as `log_dir`, which many programs define too.
    program = sys.modules["__main__"]
    argv = list(sys.argv if argv is None else argv)
    options = argv[1 : argv.index("--") if "--" in argv else None]
    if any(option in _HELP and option.lstrip("-") not in flags.FLAGS for option in options):
        print(program.__doc__ or f"usage: {argv[0]} [flags]", flags.FLAGS.get_help(), sep="\n")
        sys.exit()
    unparsed = flags.FLAGS(argv, known_only=True)
    sys.exit((main or program.main)(unparsed))
