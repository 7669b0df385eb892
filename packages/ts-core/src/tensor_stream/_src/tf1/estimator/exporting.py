"""Writing an Estimator's model as a SavedModel."""

import itertools
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...formats.files import PathName
from ...graph.graph import GraphKeys, get_default_graph
from ...library.train.saver import Saver
from ...ops.state.variables import global_variables_initializer
from ...runtime.session import Session
from .. import logging
from ..saved_model import constants, tag_constants
from ..saved_model.builder import SavedModelBuilder
from ..training.scaffold import Scaffold
from .export import ServingInputReceiver
from .specs import EstimatorSpec


@contextmanager
def timestamped_folder(base: PathName) -> Iterator[tuple[Path, Path]]:
    """A folder to write in, and the name that it takes once it is whole. A server watches for the highest number."""
    parent = Path(os.fsdecode(base))
    first = max([int(time.time()), *(int(folder.name) + 1 for folder in exports_in(parent))])
    pairs = ((parent / f"temp-{number}", parent / str(number)) for number in itertools.count(first))
    unfinished, final = next(pair for pair in pairs if not any(map(Path.exists, pair)))
    unfinished.mkdir(parents=True)
    try:
        yield unfinished, final
        unfinished.rename(final)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def exports_in(base: Path) -> list[Path]:
    """The folders that are named by a time, oldest first."""
    return sorted(folder for folder in base.glob("[0-9]" * 10) if folder.is_dir())


def write_serving_model(
    folder: Path,
    spec: EstimatorSpec,
    receiver: ServingInputReceiver,
    checkpoint: PathName | None,
    config: Any,
    assets_extra: Mapping[str, PathName],
    as_text: bool,
) -> None:
    """The model is the default graph. Without a checkpoint, its variables have their initial values."""
    saver, builder = spec.scaffold.saver or Saver(), SavedModelBuilder(folder)
    saver.build()
    with Session(config=config) as session:
        if checkpoint:
            saver.restore(session, checkpoint)
        else:
            session.run(global_variables_initializer())
        builder.add_meta_graph_and_variables(
            session,
            [tag_constants.SERVING],
            _signatures(spec, receiver),
            get_default_graph().get_collection(GraphKeys.ASSET_FILEPATHS),
            main_op=spec.scaffold.local_init_op or Scaffold.default_local_init_op(),
            saver=saver,
        )
    builder.save(as_text)
    for name, source in assets_extra.items():
        copy = folder / constants.EXTRA_ASSETS_DIRECTORY / os.fsdecode(name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)


def _signatures(spec: EstimatorSpec, receiver: ServingInputReceiver) -> dict[str, Any]:
    """One for each output and each set of inputs that suits it."""
    inputs = {f"{name}:": tensors for name, tensors in receiver.receiver_tensors_alternatives.items()}
    signatures = {}
    for prefix, tensors in {"": receiver.receiver_tensors, **inputs}.items():
        for key, output in spec.export_outputs.items():
            try:
                signatures[prefix + key] = output.as_signature_def(tensors)
            except ValueError as error:
                logging.warning("The signature '%s' is left out of the export: %s", prefix + key, error)
    return signatures
