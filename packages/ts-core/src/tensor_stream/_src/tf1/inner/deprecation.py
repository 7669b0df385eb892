"""What programs import as `tensorflow.python.util.deprecation`, to turn off warnings that we never give."""

_PRINT_DEPRECATION_WARNINGS = False
