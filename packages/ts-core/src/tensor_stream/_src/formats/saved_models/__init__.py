"""The files of a SavedModel: its meta graphs in `saved_model.pb`, a checkpoint in `variables`, and its `assets`."""

from collections.abc import Iterable
from pathlib import Path

from ..checkpoints.other_formats import refuse_other_format
from ..checkpoints.prefixes import saved_model_file
from ..graphdef.files import check_size, naming_the_file, parse_text, write_graph_file
from ..graphdef.messages import AssetFileDef, MetaGraphDef, SavedModel, TensorInfo

ASSETS_KEY = "saved_model_assets"
_ASSET_TYPE = "type.googleapis.com/tensorflow.AssetFileDef"


def read_meta_graphs(folder: Path) -> list[MetaGraphDef]:
    """All the graphs of the model in a folder. There is at least one."""
    if (file := saved_model_file(folder)) is None:
        refuse_other_format(folder, "a SavedModel")
        raise OSError(f"SavedModel file does not exist at: {folder / '{saved_model.pbtxt|saved_model.pb}'}")
    refuse_other_format(file, "a SavedModel")
    with naming_the_file(file):
        check_size(file)
        data = file.read_bytes()
        model = SavedModel.FromString(data) if file.suffix == ".pb" else parse_text(data, lambda _: SavedModel())
        if not any(meta_graph.graph_def.node for meta_graph in model.meta_graphs):
            raise ValueError("it has no nodes")
    return list(model.meta_graphs)


def read_meta_graph_with(folder: Path, tags: Iterable[str] | None) -> MetaGraphDef:
    """The graph with just these tags. With None it is the one for serving, or else the first."""
    tagged = {frozenset(each.meta_info_def.tags): each for each in reversed(read_meta_graphs(folder))}
    wanted = frozenset(["serve"] if tags is None else tags)
    if tags is not None and wanted not in tagged:
        problem = f"MetaGraphDef associated with tags {sorted(wanted)} could not be found in {folder}"
        raise RuntimeError(f"{problem}; its graphs have the tags {sorted(map(sorted, tagged))}")
    return tagged.get(wanted) or list(tagged.values())[-1]


def write_saved_model(folder: Path, meta_graphs: Iterable[MetaGraphDef], as_text: bool) -> Path:
    file = folder / ("saved_model.pbtxt" if as_text else "saved_model.pb")
    write_graph_file(SavedModel(saved_model_schema_version=1, meta_graphs=meta_graphs), file, as_text)
    return file


def add_asset(meta_graph: MetaGraphDef, tensor: TensorInfo, filename: str) -> None:
    asset = AssetFileDef(tensor_info=tensor, filename=filename)
    meta_graph.collection_def[ASSETS_KEY].any_list.value.add(type_url=_ASSET_TYPE, value=asset.SerializeToString())


def assets_of(meta_graph: MetaGraphDef) -> dict[str, str]:
    """The file in `assets` that each tensor names. TensorFlow 1 lists them in a collection, and 2 in a field."""
    packed = meta_graph.collection_def[ASSETS_KEY].any_list.value if ASSETS_KEY in meta_graph.collection_def else ()
    assets = meta_graph.asset_file_def or [AssetFileDef.FromString(each.value) for each in packed]
    return {asset.tensor_info.name: asset.filename for asset in assets}
