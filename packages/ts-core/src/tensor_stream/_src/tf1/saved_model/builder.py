"""Writing a SavedModel, in the form that TensorFlow 1 gives it."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...formats import saved_models
from ...formats.checkpoints.prefixes import saved_model_prefix
from ...formats.checkpoints.tensorflow import write_bundle
from ...formats.files import PathName
from ...formats.graphdef.messages import MetaGraphDef
from ...formats.saved_models.saver_nodes import add_saver_nodes
from ...graph import dtypes
from ...graph.graph import GraphKeys
from ...graph.operation import Operation
from ...library.train.meta_graph import export_meta_graph
from ...library.train.saver import Saver
from ...library.train.slices import split_key
from ...runtime.session import Session
from ...runtime.snapshots import snapshot_of
from . import constants, tag_constants
from .signature_constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from .signature_def_utils import predict_signature_def
from .utils import build_tensor_info

__all__ = ["SavedModelBuilder", "simple_save"]


class SavedModelBuilder:
    """Writes in `export_dir`, which must be new or empty. Add a graph with its variables, any others, and `save`."""

    def __init__(self, export_dir: PathName) -> None:
        self._folder, self._meta_graphs = Path(os.fsdecode(export_dir)), list[MetaGraphDef]()
        if self._folder.is_dir() and any(self._folder.iterdir()):
            raise AssertionError(f"Export directory already exists, and isn't empty: {self._folder}")
        self._folder.mkdir(parents=True, exist_ok=True)

    def add_meta_graph_and_variables(
        self,
        sess: Session,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Iterable[Any] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Add the session's graph, and write its variables. Loading runs `main_op` after restoring them.

        `assets_collection` has constants that name files. Those are copied, and `main_op` is fed the copies' names.
        """
        if self._meta_graphs:
            raise AssertionError("the variables have already been saved; use add_meta_graph for a further graph")
        with sess.graph.as_default():
            saver, start = saver or Saver(allow_empty=True), main_op or legacy_init_op
            meta_graph = self._meta_graph(tags, signature_def_map, assets_collection, start, clear_devices, saver)
        (self._folder / constants.VARIABLES_DIRECTORY).mkdir(exist_ok=True)
        with snapshot_of(sess) as snapshot:
            entries, read = saver._contents(sess, snapshot)
            if entries:
                write_bundle(saved_model_prefix(self._folder), entries, read)
        self._meta_graphs.append(meta_graph)

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Iterable[Any] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Add the default graph, which shares the variables that were written with the first."""
        if not self._meta_graphs:
            raise AssertionError("the variables have not been saved yet; call add_meta_graph_and_variables first")
        saver, start = saver or Saver(allow_empty=True), main_op or legacy_init_op
        self._meta_graphs.append(
            self._meta_graph(tags, signature_def_map, assets_collection, start, clear_devices, saver)
        )

    def save(self, as_text: bool = False) -> bytes:
        """Write the graphs, which completes the model. The result is their file."""
        return os.fsencode(saved_models.write_saved_model(self._folder, self._meta_graphs, as_text))

    def _meta_graph(
        self,
        tags: Iterable[str],
        signatures: Mapping[str, Any] | None,
        assets: Iterable[Any] | None,
        main_op: Operation | None,
        clear_devices: bool,
        saver: Saver,
    ) -> MetaGraphDef:
        if not isinstance(main_op, Operation | None):
            raise TypeError(f"main_op needs to be an Operation: {main_op!r}")
        meta_graph = export_meta_graph(saver_def=saver.saver_def, clear_devices=clear_devices)
        meta_graph.meta_info_def.tags.extend([tags] if isinstance(tags, str) else tags)
        for key, signature in (signatures or {}).items():
            _check_signature(key, signature)
            meta_graph.signature_def[key].CopyFrom(signature)
        if main_op is not None:
            if taken := {constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY} & set(meta_graph.collection_def):
                raise ValueError(f"Graph already contains one or more main ops, in the collection '{min(taken)}'")
            meta_graph.collection_def[constants.MAIN_OP_KEY].node_list.value.append(main_op.name)
        for tensor in assets or ():
            saved_models.add_asset(meta_graph, build_tensor_info(tensor), self._copied(tensor))
        names = {key: split_key(key)[0] for key in saver.saver_def.variables}
        parts = {node: (names[key], key[len(names[key]) + 1 :]) for key, node in saver.saver_def.variables.items()}
        add_saver_nodes(meta_graph, parts)
        return meta_graph

    def _copied(self, asset: Any) -> str:
        """The name of an asset's copy. Different files with one name get a suffix."""
        value = getattr(asset, "_static_value", None)
        if value is None or asset.dtype is not dtypes.string or value.size != 1:
            raise TypeError(f"an asset must be a string constant that names a file, not {asset!r}")
        source, folder = Path(os.fsdecode(value.item())), self._folder / constants.ASSETS_DIRECTORY
        copies = (folder / (source.name + f"_{number}" * bool(number)) for number in itertools.count())
        copy = next(each for each in copies if not each.exists() or filecmp.cmp(each, source, shallow=False))
        folder.mkdir(exist_ok=True)
        shutil.copyfile(source, copy)
        return copy.name


def _check_signature(key: str, signature: Any) -> None:
    for name, info in [*signature.inputs.items(), *signature.outputs.items()]:
        if not (info.WhichOneof("encoding") and info.dtype):
            raise AssertionError(f"'{name}' in the signature '{key}' needs a name and a dtype; use build_tensor_info")


def simple_save(
    session: Session,
    export_dir: PathName,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    legacy_init_op: Operation | None = None,
) -> None:
    """Write a SavedModel with the tag "serve", and one signature, "serving_default", of these tensors by name."""
    builder = SavedModelBuilder(export_dir)
    builder.add_meta_graph_and_variables(
        session,
        [tag_constants.SERVING],
        {DEFAULT_SERVING_SIGNATURE_DEF_KEY: predict_signature_def(inputs, outputs)},
        session.graph.get_collection(GraphKeys.ASSET_FILEPATHS),
        main_op=legacy_init_op,
        clear_devices=True,
    )
    builder.save()
