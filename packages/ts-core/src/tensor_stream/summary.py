"""Summaries for TensorBoard. Running them, and their files, need the `exchange` extra."""

from ._src.library.summary.operations import audio, histogram, image, merge, merge_all, scalar, text
from ._src.namespaces import names_in, on_first_use

__getattr__ = on_first_use(
    __name__,
    Event="_src.formats.graphdef.messages:Event",
    FileWriter="_src.library.summary.files:FileWriter",
    FileWriterCache="_src.library.summary.files:FileWriterCache",
    SessionLog="_src.formats.graphdef.messages:SessionLog",
    Summary="_src.formats.graphdef.messages:Summary",
    summary_iterator="_src.library.summary.files:summary_iterator",
    **names_in("_src.library.summary.operations", "tensor_summary"),
)

__all__ = ["audio", "histogram", "image", "merge", "merge_all", "scalar", "text"]
