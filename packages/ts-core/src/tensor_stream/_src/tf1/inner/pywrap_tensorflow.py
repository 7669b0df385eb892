"""What programs import as `tensorflow.python.pywrap_tensorflow`."""

import os
from pathlib import Path
from typing import Any

import tensor_stream as tf

from ...library.train.checkpoints import NewCheckpointReader  # noqa: F401
from ...namespaces import on_first_use

__getattr__ = on_first_use(__name__)


class EventsWriter:
    """Writes an event file in the folder of `file_prefix`."""

    def __init__(self, file_prefix: Any) -> None:
        file = tf.summary.FileWriter(Path(os.fsdecode(file_prefix)).parent)
        self.WriteEvent, self.Flush, self.Close = file.add_event, file.flush, file.close
