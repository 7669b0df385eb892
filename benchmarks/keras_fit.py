"""Times Keras's `fit` on this backend and on others, from the same weights, and compares ten steps' losses.

The backends compile side by side, and are then timed in turns. Each turn is one call of `fit`, of about a second.
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np

from harness import Interpreter, Timer, speed_columns, timer_of

OURS = "tensorstream"
APPLICATIONS = ("ResNet50", "MobileNetV2", "EfficientNetB0")
MODELS = (*APPLICATIONS, "lstm", "transformer")
CLASSES, WORDS, LENGTH = 10, 2000, 64
COMPARED_STEPS = 10
TURN_SECONDS, LEAST_STEPS = 1.0, 3  # enough that starting `fit` is a small part of a turn
OUTRUN = 2  # a peer that takes this many times the fastest peer's time has only one turn

timers: dict[str, Timer] = {}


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


def prepare(backend: str, name: str, size: int, batch: int) -> list[float]:
    """The first losses. It leaves a timer of one step for `turn`."""
    os.environ.update(KERAS_BACKEND=backend, KERAS_ALLOW_UNOFFICIAL_BACKEND="1")
    import keras

    timers.clear()
    keras.utils.clear_session()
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
    steps = LEAST_STEPS if name in APPLICATIONS else COMPARED_STEPS  # until the first turn has shown the pace

    def timer() -> float:
        nonlocal steps
        rows = np.arange(steps * batch) % count
        data = x[rows], y[rows]
        seconds = timer_of(lambda: model.fit(*data, batch, verbose=0))() / steps
        steps = max(int(TURN_SECONDS / seconds), LEAST_STEPS)
        return seconds

    timers[name] = timer
    return losses


def turn(name: str) -> float:
    return timers[name]()


def compare(rivals: dict[str, Interpreter], name: str, size: int, batch: int, turns: int) -> None:
    def first_losses(backend: str) -> np.ndarray:
        return np.array(rivals[backend].call("keras_fit:prepare", backend, name, size, batch))

    # PyTorch compiles nothing, and its spinning threads are very slow beside other work, so it goes alone.
    compiling = [each for each in rivals if each != "torch"]
    with ThreadPoolExecutor(len(compiling)) as pool:
        losses = dict(zip(compiling, pool.map(first_losses, compiling)))
    losses |= {each: first_losses(each) for each in rivals if each not in compiling}
    trial = {each: rival.call("keras_fit:turn", name) for each, rival in rivals.items()}
    fastest = min((seconds for each, seconds in trial.items() if each != OURS), default=0)
    close = [each for each in rivals if each == OURS or trial[each] < OUTRUN * fastest]
    rounds = [[rivals[each].call("keras_fit:turn", name) for each in close] for _ in range(turns)]
    times = dict(zip(close, np.transpose(rounds)))
    for backend, own in losses.items():
        peers = [times[each] for each in close if backend == OURS != each]
        speed = speed_columns(times.get(backend, np.array([trial[backend]])), *peers)
        apart = np.abs(own / losses[OURS] - 1).max()
        print(f"{name:15} {backend:12} {speed} {own[0]:11.6f} {own[-1]:11.6f} {apart:10.1e}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help=", ".join(MODELS))
    parser.add_argument(
        "--peer", action="append", default=[], metavar="BACKEND=PYTHON", help="jax, torch or tensorflow, and its Python"
    )
    parser.add_argument("--size", type=int, default=96, help="of the images")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--turns", type=int, default=3, help="after a first, to warm up")
    arguments = parser.parse_args()
    pythons = {OURS: sys.executable} | dict(peer.split("=", 1) for peer in arguments.peer)
    print(f"{'':28} {'µs a step':>10} {'to fastest':>10} {'first loss':>11} {'last loss':>11} {'from ours':>10}")
    with ExitStack() as stack:
        rivals = {backend: stack.enter_context(Interpreter(python)) for backend, python in pythons.items()}
        for name in arguments.models:
            compare(rivals, name, arguments.size, arguments.batch, arguments.turns)


if __name__ == "__main__":
    main()
