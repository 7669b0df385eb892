"""The models that are timed, and the data and weights that every library starts from."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LEARNING_RATE = 0.001
CLASSES = 10

# One training step: takes images and one-hot labels as NumPy arrays, and gives the loss before the update.
Step = Callable[[np.ndarray, np.ndarray], float]


class Convolution(NamedTuple):
    size: int
    channels: int
    stride: int


class Layer(NamedTuple):
    weights: np.ndarray  # [inputs, outputs], or [rows, columns, inputs, outputs] for a SAME convolution
    bias: np.ndarray
    stride: int | None  # None for a dense layer


@dataclass(frozen=True)
class Workload:
    """Layers with bias and ReLU, then one to the classes; softmax cross-entropy; Adam."""

    batch: int
    input_shape: tuple[int, ...]
    hidden: tuple[int | Convolution, ...]

    def layers(self) -> list[Layer]:
        random, shape, layers = np.random.default_rng(0), self.input_shape, []
        for layer in (*self.hidden, CLASSES):
            if isinstance(layer, Convolution):
                sizes, stride = (layer.size, layer.size, shape[-1], layer.channels), layer.stride
                shape = (*(math.ceil(side / stride) for side in shape[:2]), layer.channels)
            else:
                sizes, stride, shape = (math.prod(shape), layer), None, (layer,)
            weights = random.standard_normal(sizes, np.float32) / np.float32(math.sqrt(math.prod(sizes[:-1])))
            layers.append(Layer(weights, np.full(sizes[-1], 0.1, np.float32), stride))
        return layers

    def batches(self, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        random, one_hot = np.random.default_rng(1), np.eye(CLASSES, dtype=np.float32)
        shape = (self.batch, *self.input_shape)
        return [(random.random(shape, np.float32), random.choice(one_hot, self.batch)) for _ in range(count)]


C = Convolution
WORKLOADS = {
    "mlp": Workload(100, (784,), (200, 100, 60, 30)),
    "cnn": Workload(100, (28, 28, 1), (C(6, 6, 1), C(5, 12, 2), C(4, 24, 2), 200)),
    "wide": Workload(512, (1024,), (2048, 2048, 2048)),
    "vgg": Workload(64, (32, 32, 3), (C(3, 64, 1), C(3, 64, 2), C(3, 128, 1), C(3, 128, 2), C(3, 256, 2))),
}
