"""Summaries for TensorBoard. Running them, and their files, need the `exchange` extra."""

from .._namespaces import on_first_use
from .operations import histogram, image, merge, merge_all, scalar

__getattr__ = on_first_use(
    __name__,
    Event="formats.messages:Event",
    FileWriter="summary.files:FileWriter",
    Summary="formats.messages:Summary",
    summary_iterator="summary.files:summary_iterator",
)

__all__ = ["histogram", "image", "merge", "merge_all", "scalar"]
