"""What programs import as `tf.contrib.predictor`."""

from collections.abc import Mapping
from typing import Any

from ...formats.files import PathName
from ...graph.graph import Graph
from ...runtime.session import Session
from .loader import load
from .signature_constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from .tag_constants import SERVING
from .utils import get_tensor_from_tensor_info

__all__ = ["from_saved_model"]


class Predictor:
    """A function from a dict of a signature's inputs to a dict of its outputs."""

    def __init__(self, session: Session, signature: Any) -> None:
        self.session, self.graph = session, session.graph
        self.feed_tensors, self.fetch_tensors = (
            {key: get_tensor_from_tensor_info(info, self.graph) for key, info in side.items()}
            for side in (signature.inputs, signature.outputs)
        )

    def __call__(self, input_dict: Mapping[str, Any]) -> Any:
        if unknown := input_dict.keys() - self.feed_tensors.keys():
            raise ValueError(f"Got unexpected keys in input_dict: {unknown}; expected {set(self.feed_tensors)}")
        return self.session.run(self.fetch_tensors, {self.feed_tensors[key]: x for key, x in input_dict.items()})


def from_saved_model(
    export_dir: PathName,
    signature_def_key: str | None = None,
    signature_def: Any = None,
    *,
    tags: str | None = None,
    graph: Graph | None = None,
    config: Any = None,
) -> Predictor:
    """A function from a dict of inputs to a dict of outputs, for one signature. Commas separate the `tags`."""
    session, key = (
        Session(graph=graph or Graph(), config=config),
        signature_def_key or DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    )
    signatures = load(session, (tags or SERVING).split(","), export_dir).signature_def
    if signature_def is None and key not in signatures:
        raise ValueError(f"the SavedModel has no signature '{key}', only {sorted(signatures)}")
    return Predictor(session, signature_def or signatures[key])
