"""The results of evaluations, which last as summaries in a folder."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...formats.graphdef.messages import DecodeError, Summary
from ...graph import errors
from ...graph.dtypes import kind_of
from ...graph.graph import GraphKeys
from ...library.summary.files import FileWriter, summary_iterator
from .. import logging


def write_results(writer: FileWriter, results: Mapping[str, Any]) -> None:
    """Write the numbers, and the values that are serialized summaries."""
    step, summary = results[GraphKeys.GLOBAL_STEP], Summary()
    shown = (f"{key} = {value!s}" for key, value in sorted(results.items()) if not isinstance(value, bytes))
    logging.info("Saving dict for global step %d: %s", step, ", ".join(shown))
    for key, value in results.items():
        if isinstance(value, bytes):
            with suppress(DecodeError):
                for at, part in enumerate(Summary.FromString(value).value):
                    part.tag = f"{key}/{at}"
                    summary.value.append(part)
        elif isinstance(value, np.generic) and kind_of(value.dtype) in "biuf" and key != GraphKeys.GLOBAL_STEP:
            summary.value.add(tag=key, simple_value=float(value))
    writer.add_summary(summary, step)


def read_eval_metrics(eval_dir: str) -> dict[int, dict[str, float]]:
    """The numbers that evaluations have written in a folder, by global step, in order."""
    found: dict[int, dict[str, float]] = {}
    for file in sorted(Path(eval_dir).glob("events.out.tfevents.*")):
        with suppress(errors.DataLossError):  # a job that was killed leaves its last event unfinished
            for event in summary_iterator(file):
                for value in event.summary.value:
                    if value.HasField("simple_value"):
                        found.setdefault(event.step, {})[value.tag] = value.simple_value
    return dict(sorted(found.items()))
