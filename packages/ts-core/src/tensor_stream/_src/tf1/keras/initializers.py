"""`tf.initializers`, under Keras's names and with its defaults."""

from collections.abc import Callable
from typing import Any

from ... import initializers as _ours
from ...initializers import he_normal, he_uniform, lecun_normal, lecun_uniform
from ...namespaces import on_first_use

__getattr__ = on_first_use(__name__)


def _narrow(kind: type[_ours._Normal]) -> Callable[..., _ours.Initializer]:
    def initializer(
        mean: float = 0.0, stddev: float = 0.05, seed: int | None = None, dtype: Any = "float32"
    ) -> _ours.Initializer:
        """Normal numbers, with a deviation of 0.05 by default."""
        return kind(mean, stddev, seed, dtype)

    return initializer


def RandomUniform(
    minval: float = -0.05, maxval: float = 0.05, seed: int | None = None, dtype: Any = "float32"
) -> _ours.Initializer:
    """Numbers drawn evenly from [minval, maxval)."""
    return _ours.random_uniform_initializer(minval, maxval, seed, dtype)


RandomNormal, TruncatedNormal = _narrow(_ours.random_normal_initializer), _narrow(_ours.truncated_normal_initializer)
Constant, Ones, Zeros, Identity = (
    _ours.constant_initializer,
    _ours.ones_initializer,
    _ours.zeros_initializer,
    _ours.identity,
)
Orthogonal, VarianceScaling = _ours.orthogonal_initializer, _ours.variance_scaling_initializer
GlorotNormal = glorot_normal = _ours.glorot_normal_initializer
GlorotUniform = glorot_uniform = _ours.glorot_uniform_initializer
HeNormal, HeUniform = he_normal, he_uniform

__all__ = [
    "Constant",
    "GlorotNormal",
    "GlorotUniform",
    "HeNormal",
    "HeUniform",
    "Identity",
    "Ones",
    "Orthogonal",
    "RandomNormal",
    "RandomUniform",
    "TruncatedNormal",
    "VarianceScaling",
    "Zeros",
    "glorot_normal",
    "glorot_uniform",
    "he_normal",
    "he_uniform",
    "lecun_normal",
    "lecun_uniform",
]
