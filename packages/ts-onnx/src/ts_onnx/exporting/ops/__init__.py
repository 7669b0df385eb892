"""The writers, by family. An op that has none is written as its decomposition."""

# ruff: noqa: F401

from . import images, indexing, networks, pointwise, reductions, shapes
