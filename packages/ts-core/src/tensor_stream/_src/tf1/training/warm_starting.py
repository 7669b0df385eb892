"""Starting some of a model's variables from another model's checkpoint."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...formats.data_files import read_lines
from ...formats.files import PathName
from ...graph.dtypes import Array
from ...graph.graph import Graph
from ...library.train.checkpoints import initialize_with, load_checkpoint
from ...library.train.slices import by_saved_name, key_of, split_key
from ...ops.basic.sources import convert_to_tensor
from ...ops.state.variables import Variable, global_variables, trainable_variables
from ...runtime.session import Session
from ...variable_scopes.partitions import PartitionedVariable
from .. import logging


class VocabInfo(NamedTuple):
    """How the rows of a variable, or with `axis=1` its columns, move between two vocabulary files of a word a line.

    New words and the `num_oov_buckets` after them get values from `backup_initializer`, or zeros.
    """

    new_vocab: str
    new_vocab_size: int
    num_oov_buckets: int
    old_vocab: str
    old_vocab_size: int = -1
    backup_initializer: Callable[..., Any] | None = None
    axis: int = 0


def warm_start(
    ckpt_to_initialize_from: PathName,
    vars_to_warm_start: Any = ".*",
    var_name_to_vocab_info: Mapping[str, VocabInfo] | None = None,
    var_name_to_prev_var_name: Mapping[str, str] | None = None,
) -> None:
    """Make a checkpoint's values the initial ones. Call it before building `global_variables_initializer`.

    `vars_to_warm_start` is a regular expression for trainable variables, a list of them for any global ones, a list of
    variables, or None for only those that have a VocabInfo.
    """
    vocabularies, old_names = var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}
    chosen = defaultdict[str, dict[str, Variable]](dict)  # by name, each with its parts by key
    for variable in _selected(vars_to_warm_start):
        name = split_key(key := key_of(variable))[0]
        if vars_to_warm_start is not None or name in vocabularies:
            chosen[name][key] = variable
    if unused := (vocabularies.keys() | old_names.keys()) - chosen.keys():
        raise ValueError(f"these variables are described, but are not among those warm-started: {sorted(unused)}")
    checkpoint, values = load_checkpoint(ckpt_to_initialize_from), dict[Variable, Array]()
    for name, parts in chosen.items():
        if (old_name := old_names.get(name, name)) not in checkpoint:
            raise ValueError(f"Tensor {old_name} is not found in the checkpoint {checkpoint.prefix}")
        old = checkpoint[old_name]
        key, first = next(iter(parts.items()))
        shape = split_key(key)[1] or tuple(map(int, first.shape))
        whole = _remapped(old, first, shape, vocabularies[name]) if name in vocabularies else old
        if (whole.shape, whole.dtype) != (shape, first.dtype.numpy):
            saved = f"'{old_name}' in {checkpoint.prefix} is {old.dtype}{list(old.shape)}"
            raise ValueError(f"variable '{name}' is {first.dtype.name}{list(shape)}, but {saved}")
        values |= {part: np.asarray(whole[split_key(key)[2]]) for key, part in parts.items()}
    initialize_with(values)


def _selected(given: Any) -> list[Variable]:
    if isinstance(given, str | None):
        return trainable_variables(given)
    if not (
        isinstance(given, list | tuple) and all(isinstance(x, str | Variable | PartitionedVariable) for x in given)
    ):
        raise ValueError(f"vars_to_warm_start must be a string, or a list of strings or variables, not {given!r}")
    named = [x for item in given if isinstance(item, str) for x in global_variables(item)]
    return [*named, *by_saved_name([item for item in given if not isinstance(item, str)]).values()]


def _remapped(old: Array, variable: Variable, shape: tuple[int, ...], info: VocabInfo) -> Array:
    old = np.moveaxis(old, info.axis, 0)
    old_words, new_words = _words(info.old_vocab, info.old_vocab_size), _words(info.new_vocab, info.new_vocab_size)
    with Graph().as_default() as graph, Session() as session:
        graph.seed = variable.graph.seed
        backup = info.backup_initializer(shape) if info.backup_initializer else np.zeros(shape)
        value: Array = session.run(convert_to_tensor(backup)).astype(variable.dtype.numpy)
    new = np.moveaxis(value, info.axis, 0)
    if new.shape != (len(new_words) + info.num_oov_buckets, *old.shape[1:]) or len(old) < len(old_words):
        raise ValueError(
            f"'{variable.op.name}' of shape {list(shape)}, and its saved value, do not fit their vocabularies"
        )
    old_rows = {word: row for row, word in enumerate(old_words)}
    kept = [row for row, word in enumerate(new_words) if word in old_rows]
    if not kept:
        logging.warning("The vocabularies %s and %s have no word in common.", info.old_vocab, info.new_vocab)
    new[kept] = old[[old_rows[new_words[row]] for row in kept]]
    return value


def _words(file: str, count: int) -> list[bytes]:
    words = list(read_lines(file))
    while words and not words[-1].strip():
        words.pop()
    if count > len(words):
        raise ValueError(f"the vocabulary {file} has {len(words)} words, not {count}")
    return words if count < 0 else words[:count]
