"""Times Keras's `fit` on this backend and on others, from the same weights, and compares ten steps' losses."""

import argparse
import os
import sys
from contextlib import ExitStack
from typing import Any

import numpy as np

from harness import Interpreter, Timer, in_turns, speed_columns, timer_of

APPLICATIONS = ("ResNet50", "MobileNetV2", "EfficientNetB0")
MODELS = (*APPLICATIONS, "lstm", "transformer")
CLASSES, WORDS, LENGTH = 10, 2000, 64
COMPARED_STEPS, TIMED_STEPS = 10, 4


def build(keras: Any, name: str, size: int) -> Any:
    layers = keras.layers
    if name in APPLICATIONS:
        return getattr(keras.applications, name)(weights=None, input_shape=(size, size, 3), classes=CLASSES)
    words = keras.Input([None], dtype="int32")
    x = layers.Embedding(WORDS, 128, mask_zero=True)(words)
    if name == "lstm":
        x = layers.Bidirectional(layers.LSTM(128))(x)
    else:
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 32)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(128)(layers.Dense(512, activation="gelu")(x)))
        x = layers.GlobalAveragePooling1D()(x)
    return keras.Model(words, layers.Dense(CLASSES, activation="softmax")(x))


def prepare(backend: str, name: str, size: int, batch: int) -> tuple[Timer, list[float]]:
    os.environ.update(KERAS_BACKEND=backend, KERAS_ALLOW_UNOFFICIAL_BACKEND="1")
    import keras

    model, rng = build(keras, name, size), np.random.default_rng(0)
    for layer in model.layers:  # each backend draws its own random numbers
        if isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
    for weight in model.trainable_weights:
        if weight.ndim > 1:
            weight.assign(rng.standard_normal(weight.shape, "float32") / np.sqrt(np.prod(weight.shape[:-1])))
    count = batch * COMPARED_STEPS
    if name in APPLICATIONS:
        x = rng.random((count, size, size, 3), "float32") * (255 if name == "EfficientNetB0" else 1)
    else:
        x = rng.integers(1, WORDS, (count, LENGTH)) * (np.arange(LENGTH) < rng.integers(8, LENGTH + 1, (count, 1)))
    y = rng.integers(CLASSES, size=count)
    # With larger steps, the untrained networks are so chaotic that rounding alone parts the losses.
    model.compile(keras.optimizers.SGD(1e-6 if name in APPLICATIONS else 0.1, 0.9), "sparse_categorical_crossentropy")
    losses: list[float] = []
    record = keras.callbacks.LambdaCallback(on_train_batch_end=lambda _, logs: losses.append(float(logs["loss"])))
    model.fit(x, y, batch, shuffle=False, verbose=0, callbacks=[record])
    timer = timer_of(lambda: model.fit(x[: batch * TIMED_STEPS], y[: batch * TIMED_STEPS], batch, verbose=0))
    return lambda: timer() / TIMED_STEPS, losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help=", ".join(MODELS))
    parser.add_argument(
        "--peer", action="append", default=[], metavar="BACKEND=PYTHON", help="jax, torch or tensorflow, and its Python"
    )
    parser.add_argument("--size", type=int, default=96, help="of the images")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    pythons = {"tensorstream": sys.executable} | dict(peer.split("=", 1) for peer in arguments.peer)
    print(f"{'':28} {'µs a step':>10} {'to fastest':>10} {'first loss':>11} {'last loss':>11} {'from ours':>10}")
    for name in arguments.models:
        with ExitStack() as stack:
            rivals = {backend: stack.enter_context(Interpreter(python)) for backend, python in pythons.items()}
            options = name, arguments.size, arguments.batch
            losses = {
                each: np.array(rival.prepare("keras_fit:prepare", each, *options)) for each, rival in rivals.items()
            }
            times = in_turns(rivals, arguments.turns)
        for backend, own in losses.items():
            peers = [times[each] for each in times if backend == "tensorstream" != each]
            apart = np.abs(own / losses["tensorstream"] - 1).max()
            speed = speed_columns(times[backend], *peers)
            print(f"{name:15} {backend:12} {speed} {own[0]:11.6f} {own[-1]:11.6f} {apart:10.1e}")


if __name__ == "__main__":
    main()
