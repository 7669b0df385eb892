"""Looking up embeddings."""

import itertools
from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..array.concatenation import concat, stack
from ..array.gathering import gather
from ..array.ranges import range_
from ..array.selecting import dynamic_partition, dynamic_stitch
from ..basic.arithmetic import add_n
from ..basic.casts import cast
from ..basic.control import identity
from ..basic.shapes import rank, reshape, shape, size
from ..basic.sources import as_indices, convert_to_tensor
from ..math.norms import clip_by_norm


def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> Tensor:
    """The rows of a table that `ids` name, each scaled down to `max_norm` if that is given.

    `params` may be a list of n shards, or a partitioned variable. With "mod", id `i` is in shard `i % n`; with
    "div", they are in order.
    """
    if partition_strategy not in ("mod", "div"):
        raise ValueError(f"partition_strategy must be 'mod' or 'div', not {partition_strategy!r}")
    shards = list(params) if isinstance(params, list | tuple) else getattr(params, "_variable_list", [params])
    if not shards:
        raise ValueError("embedding_lookup needs at least one table")
    with name_scope(name, "embedding_lookup", [*shards, ids]):
        tables, ids = [convert_to_tensor(shard) for shard in shards], as_indices(ids)
        rows = gather(tables[0], ids) if len(tables) == 1 else _from_shards(tables, ids, partition_strategy)
        if max_norm is None:
            return identity(rows)
        return convert_to_tensor(clip_by_norm(rows, max_norm, range_(rank(ids), rank(rows))))


def _from_shards(tables: list[Tensor], ids: Tensor, strategy: str) -> Tensor:
    flat, count = cast(reshape(ids, [-1]), dtypes.int64), len(tables)
    if strategy == "mod":
        shard, row = flat % count, flat // count
    else:
        starts = [0, *itertools.accumulate(shape(table, out_type=dtypes.int64)[0] for table in tables[:-1])]
        shard = add_n([cast(flat >= start, dtypes.int64) for start in starts[1:]])
        row = flat - gather(stack(starts), shard)
    found = list(map(gather, tables, dynamic_partition(row, shard, count)))
    rows = dynamic_stitch(dynamic_partition(range_(size(flat)), shard, count), found)
    return reshape(rows, concat([shape(ids), shape(tables[0])[1:]], 0))
