"""Hyperparameters, the training step, and the loops that train and evaluate."""

import json
import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Self

from ...namespaces import names_in, on_first_use

__getattr__ = on_first_use(
    __name__,
    **names_in(
        "_src.tf1.contrib.train_ops",
        "add_gradients_summaries clip_gradient_norms clip_gradient_norms_fn create_train_op multiply_gradients",
    ),
    **names_in(
        "_src.tf1.training.evaluation",
        "StopAfterNEvalsHook SummaryAtEndHook checkpoints_iterator evaluate_once evaluate_repeatedly "
        "wait_for_new_checkpoint",
    ),
    **names_in("_src.tf1.queues.buckets", "bucket bucket_by_sequence_length"),
    train="_src.tf1.contrib.training_loops:train",
)

_ASSIGNMENT = re.compile(r"\s*([A-Za-z][\w.]*)\s*=\s*(?:\[([^\]]*)\]|([^,\[]*))\s*(?:,|$)")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


class HParams:
    """Named settings, as attributes. Each keeps the type of its first value, which may be a list of one type."""

    def __init__(self, **kwargs: Any) -> None:
        self._kinds: dict[str, tuple[type, bool]] = {}  # the type of a value or of its items, and whether it is a list
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        """Add a setting."""
        if getattr(self, name, None) is not None:
            raise ValueError(f"the name {name!r} is taken")
        is_list = isinstance(value, list | tuple)
        if is_list and not value:
            raise ValueError(f"the list {name!r} needs an item, to show its type")
        self._kinds[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        """Change a setting to a value that fits its type."""
        self.override_from_dict({name: value})

    def del_hparam(self, name: str) -> None:
        """Remove a setting, if there is one of this name."""
        if self._kinds.pop(name, None):
            delattr(self, name)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> Self:
        """Change several settings. If one does not fit, none changes."""
        vars(self).update({name: self._fitted(name, value) for name, value in values_dict.items()})
        return self

    def parse(self, values: str) -> Self:
        """Change settings from text such as `rate=0.1,sizes=[64,32],activation=relu`."""
        found: dict[str, Any] = {}
        while values.strip():
            if not (match := _ASSIGNMENT.match(values)):
                raise ValueError(f"expected name=value or name=[values] at {values!r}")
            (name, items, text), values = match.groups(), values[match.end() :]
            if name not in self or name in found:
                raise ValueError(f"the hyperparameter {name!r} is {'given twice' if name in found else 'unknown'}")
            texts = [text.strip()] if items is None else items.replace(",", " ").split()
            parsed = [_parsed(name, self._kinds[name][0], each) for each in texts]
            found[name] = parsed[0] if items is None else parsed
        return self.override_from_dict(found)

    def parse_json(self, values_json: str) -> Self:
        """Change settings from a JSON object."""
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: int | None = None, separators: Any = None, sort_keys: bool = False) -> str:
        """The settings as a JSON object, without those that are functions."""
        values = {name: value for name, value in self.values().items() if not callable(value)}
        return json.dumps(values, indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        """The settings by name."""
        return {name: getattr(self, name) for name in self._kinds}

    def get(self, key: str, default: Any = None) -> Any:
        """A setting, or `default` if there is none of this name."""
        return getattr(self, key) if key in self else default

    def __contains__(self, key: str) -> bool:
        return key in self._kinds

    def __repr__(self) -> str:
        return f"HParams({sorted(self.values().items())})"

    def _fitted(self, name: str, value: Any) -> Any:
        if name not in self:
            raise KeyError(f"there is no hyperparameter {name!r}")
        kind, is_list = self._kinds[name]
        if is_list != isinstance(value, list | tuple) and kind is not type(None):
            raise ValueError(f"the hyperparameter {name!r} {'is' if is_list else 'is not'} a list, but got {value!r}")
        return [_converted(name, kind, item) for item in value] if is_list else _converted(name, kind, value)


def _converted(name: str, kind: Any, value: Any) -> Any:
    """An integer may stand for a float. Numbers, bools and text do not otherwise mix."""
    accepted = next((family for family in (str, Integral, Real) if issubclass(kind, family)), None)
    if accepted is None:
        return value
    if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
        raise ValueError(f"the hyperparameter {name!r} is of type {kind.__name__}, but got {value!r}")
    return kind(value)


def _parsed(name: str, kind: type, text: str) -> Any:
    try:
        return _BOOLEANS[text.lower()] if kind is bool else kind(text)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"the hyperparameter {name!r} is of type {kind.__name__}, but got {text!r}") from None


__all__ = ["HParams"]
