"""Loading a SavedModel of TensorFlow 1 or 2 into a session."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...formats import saved_models
from ...formats.checkpoints.prefixes import checkpoint_exists, saved_model_file, saved_model_prefix
from ...formats.files import PathName
from ...formats.graphdef.files import naming_the_file
from ...formats.graphdef.messages import MetaGraphDef
from ...graph import errors
from ...library.train.meta_graph import import_meta_graph
from ...runtime.session import Session
from . import constants

__all__ = ["load", "maybe_saved_model_directory"]


def maybe_saved_model_directory(export_dir: PathName) -> bool:
    """Whether a folder has the main file of a SavedModel."""
    return saved_model_file(Path(os.fsdecode(export_dir))) is not None


def load(
    sess: Session, tags: Iterable[str], export_dir: PathName, import_scope: str | None = None, **saver_kwargs: Any
) -> MetaGraphDef:
    """Add the graph that has these tags to the session's, restore its variables, and run its main op.

    The result's `signature_def` names the tensors to feed and to fetch.
    """
    folder = Path(os.fsdecode(export_dir))
    meta_graph = saved_models.read_meta_graph_with(folder, [tags] if isinstance(tags, str) else tags)
    graph, first = sess.graph, len(sess.graph._operations)
    with graph.as_default(), naming_the_file(folder):
        saver = import_meta_graph(meta_graph, import_scope=import_scope, **saver_kwargs)
    if saver is not None:
        if not checkpoint_exists(variables := saved_model_prefix(folder)):
            raise errors.NotFoundError(None, None, f"the SavedModel's checkpoint {variables} is missing")
        saver.restore(sess, variables)
    if main_op := _main_op(meta_graph):
        prefix = f"{import_scope}/" if import_scope else ""
        if graph.get_operation_by_name(prefix + main_op.partition(":")[0])._index < first:
            raise ValueError(f"the graph already had an operation '{prefix}{main_op}'; give an import_scope")
        assets = saved_models.assets_of(meta_graph).items()
        sess.run(prefix + main_op, {prefix + x: str(folder / constants.ASSETS_DIRECTORY / file) for x, file in assets})
    return meta_graph


def _main_op(meta_graph: MetaGraphDef) -> str | None:
    key = constants.INIT_OP_SIGNATURE_KEY
    if key in meta_graph.signature_def:
        return str(meta_graph.signature_def[key].outputs[key].name)
    keys = [key for key in (constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY) if key in meta_graph.collection_def]
    return next((name for key in keys for name in meta_graph.collection_def[key].node_list.value), None)
