"""Feature columns: descriptions of a table's features, from which a model's first layer is built."""

from ...namespaces import on_first_use
from .categorical import (
    categorical_column_with_hash_bucket,
    categorical_column_with_identity,
    categorical_column_with_vocabulary_file,
    categorical_column_with_vocabulary_list,
    weighted_categorical_column,
)
from .crossed import crossed_column
from .embeddings import embedding_column, indicator_column, shared_embedding_columns
from .layers import input_layer, linear_model, make_parse_example_spec
from .numeric import bucketized_column, numeric_column

__getattr__ = on_first_use(__name__)

__all__ = [
    "bucketized_column",
    "categorical_column_with_hash_bucket",
    "categorical_column_with_identity",
    "categorical_column_with_vocabulary_file",
    "categorical_column_with_vocabulary_list",
    "crossed_column",
    "embedding_column",
    "indicator_column",
    "input_layer",
    "linear_model",
    "make_parse_example_spec",
    "numeric_column",
    "shared_embedding_columns",
    "weighted_categorical_column",
]
