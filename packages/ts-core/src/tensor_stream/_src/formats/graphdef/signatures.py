"""The attributes in which a node differs from its operation. They follow from the op's definition."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import DType
from ...ir.file_form import FileForm, Unshared
from ...ir.op_def import OpDef

# Attributes of TensorFlow's that change no result.
_HINTS = {
    *("use_locking", "validate_shape", "validate_indices", "use_cudnn_on_gpu", "sorted", "container", "shared_name"),
    *("grad_a", "grad_b", "grad_x", "grad_y", "debug_name", "allowed_devices", "incompatible_shape_error"),
}

# Attributes of TensorFlow's for which ops here have one behaviour, unless their file form gives a default.
_FIXED = {
    "data_format": "NHWC",
    "Truncate": False,
    "batch_dims": 0,
    "use_nesterov": False,
    "update_slots": True,
    "bad_indices_policy": "",
    "index_type": dtypes.int32,
    "explicit_paddings": (),
}

_DTYPES = {dtype.name: dtype for dtype in dtypes.ALL}


class Signature:
    """The attributes in which TensorFlow repeats an op's dtypes, and those that it adds or leaves out."""

    def __init__(self, definition: OpDef) -> None:
        self._definition, self._is_tensorflows = definition, isinstance(definition.file_form, FileForm)
        form = definition.file_form if isinstance(definition.file_form, FileForm) else FileForm()
        self.defaults, self.own, self._is_derived = form.defaults, form.own, not form.types
        inputs, _, outputs = form.types.partition("->")
        inputs, _, rest = inputs.partition("...")
        self._inputs, self._outputs, self._rest = inputs.split(), outputs.split(), rest.strip()

    def words(self, count: int) -> dict[int, str]:
        """The words for the dtypes of so many inputs, by position, as `FileForm.types` spells them."""
        if self._is_derived:
            return self._derived_words(count) if count else {}
        spelled = [part for word in self._inputs for part in [word.split("*")[0]] * self._repeats(word, count)]
        return dict(enumerate((spelled + spelled[-1:] * count * (not self._rest))[:count]))

    def _derived_words(self, count: int) -> dict[int, str]:
        definition = self._definition
        if isinstance(definition.file_form, Unshared):
            return {0: "T"}
        word = next(iter(definition.dtypes)).name if len(definition.dtypes) == 1 else "T"
        # The inputs of an op that declares nothing may have any mix of dtypes.
        data = dict.fromkeys(range(count if self._is_tensorflows else 1), word)
        known = definition.known.items()
        return data | {at % count: "Tidx" if name in ("axis", "axes") else f"T{name}" for at, name in known}

    def _repeats(self, word: str, count: int) -> int:
        lists = sum("*" in each for each in self._inputs)
        return (count - len(self._inputs) + lists) // lists if "*" in word else 1

    def accepted(self, given: Sequence[DType]) -> list[DType]:
        """The dtypes that TensorFlow needs the inputs to have. It is stricter about those of indices."""
        words = self.words(len(given))
        widest = {words[at]: given[at] for at in sorted(words, key=lambda at: given[at].size)}
        return [fixed_dtype(words[at]) or widest[words[at]] if at in words else x for at, x in enumerate(given)]

    def implied(self, inputs: Sequence[DType], outputs: Sequence[DType]) -> dict[str, Any]:
        """The attributes that follow from an operation's dtypes."""
        pairs = [*((word, inputs[at]) for at, word in self.words(len(inputs)).items()), *zip(self._outputs, outputs)]
        counts = {word.split("*")[1]: self._repeats(word, len(inputs)) for word in self._inputs if "*" in word}
        listed = {self._rest: inputs[len(self._inputs) :]} if self._rest else {}
        return {word: dtype for word, dtype in pairs if not fixed_dtype(word)} | counts | listed

    def ours(self, attrs: Mapping[str, Any]) -> dict[str, Any]:
        """The attributes of our operation, from those of a node."""
        implied = {part for word in (*self._inputs, *self._outputs, self._rest) for part in word.split("*")}
        kept = {**self.own, **self.defaults}
        for name, value in attrs.items():
            if self._is_tensorflows and name in _FIXED and name not in kept.keys() | implied:
                if value != _FIXED[name]:
                    raise ValueError(f"{name}={value!r} is not supported")
            elif name not in implied and not (self._is_tensorflows and name in _HINTS and name not in kept):
                kept[name] = value
        return kept


def fixed_dtype(word: str) -> DType | None:
    """The dtype that a word of a signature names, unless it names an attribute."""
    return _DTYPES.get(word)
