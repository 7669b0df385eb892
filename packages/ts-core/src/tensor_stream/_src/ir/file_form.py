"""How an op type is written in graph files, where that cannot be derived from its definition."""

import enum
from collections.abc import Mapping
from typing import Any


class FileForm:
    """Says that TensorFlow has this op, so that its nodes may carry hints such as `use_locking`.

    types: a word for each input, which is the attribute that holds its dtype or the only dtype that TensorFlow takes.
        "T*N" stands for `N` inputs, and "-> dtype" names the output's. The last word also covers any further inputs,
        unless "...T" names an attribute that lists their dtypes. Without it, data inputs are "T", or the op's only
        dtype. A `known` input is "Tidx" if it holds axes, and otherwise "T" followed by its name, such as "Tshape".
    own: the attributes that TensorFlow's op lacks, at the values for which it does the same as ours.
    defaults: the attributes that a file may leave out.
    """

    def __init__(self, types: str = "", *, own: Mapping[str, Any] | None = None, **defaults: Any) -> None:
        self.types, self.own, self.defaults = types, own or {}, defaults


class Unshared(enum.Enum):
    """The file form of an op that TensorFlow does not share."""

    # Only plans have it. Its kernels trust their inputs, so no file may ask for it.
    PLAN_ONLY = enum.auto()
    # TensorFlow's op of this type takes other inputs or attributes, so ours is written under another type.
    NAMESAKE = enum.auto()
    # TensorFlow gets placeholders for its outputs, so that it can still load the graph and run the rest.
    PLACEHOLDER = enum.auto()
