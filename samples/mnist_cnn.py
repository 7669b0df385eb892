"""Trains a convolutional network to tell clothes apart, and draws how it went. It can also save and freeze it."""

import argparse
import math
import os
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from classify import CLASSES, classify
from matplotlib.figure import Figure
from tqdm import tqdm

import tensor_stream as tf
from tensor_stream.datasets import DataSet, fashion_mnist

BATCH = 100


def weights_and_bias(*shape: int) -> tuple[tf.Variable, tf.Variable]:
    return tf.Variable(tf.truncated_normal(shape, stddev=0.1)), tf.Variable(tf.ones(shape[-1:]) / 10)


def convolution(x: tf.Tensor, size: int, channels: int, stride: int) -> tf.Tensor:
    weights, bias = weights_and_bias(size, size, int(x.shape[-1]), channels)
    return tf.nn.relu(tf.nn.conv2d(x, weights, [1, stride, stride, 1], "SAME") + bias)


def dense(x: tf.Tensor, units: int) -> tf.Tensor:
    weights, bias = weights_and_bias(int(x.shape[-1]), units)
    return tf.matmul(x, weights) + bias


class Network:
    def __init__(self) -> None:
        self.images = tf.placeholder(tf.float32, [None, 28, 28, 1], name="images")
        self.labels = tf.placeholder(tf.float32, [None, len(CLASSES)])
        self.keep_probability = tf.placeholder_with_default(1.0, [])
        self.step = tf.placeholder(tf.int32, [])

        x = convolution(self.images, size=6, channels=6, stride=1)
        x = convolution(x, size=5, channels=12, stride=2)
        x = convolution(x, size=4, channels=24, stride=2)
        x = tf.nn.relu(dense(tf.reshape(x, [-1, 7 * 7 * 24]), 200))
        logits = dense(tf.nn.dropout(x, self.keep_probability), len(CLASSES))
        logits = tf.identity(logits, name="logits")

        self.predictions = tf.argmax(logits, 1)
        self.loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=self.labels, logits=logits))
        rate = 0.0001 + tf.train.exponential_decay(0.003, self.step, 2000, 1 / math.e)
        self.train = tf.train.AdamOptimizer(rate).minimize(self.loss)

    def training_feeds(self, examples: DataSet, step: int) -> dict[tf.Tensor, object]:
        images, labels = examples.next_batch(BATCH)
        return {self.images: images, self.labels: labels, self.keep_probability: 0.75, self.step: step}

    def predict(self, session: tf.Session, images: np.ndarray) -> np.ndarray:
        batches = np.array_split(images, math.ceil(len(images) / 1000))
        return np.concatenate([session.run(self.predictions, {self.images: batch}) for batch in batches])

    def accuracy(self, session: tf.Session, examples: DataSet) -> float:
        return float(np.mean(self.predict(session, examples.images) == examples.labels.argmax(1)))


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    accuracies: dict[int, float] = field(default_factory=dict)


def train(session: tf.Session, network: Network, data: tf.datasets.Datasets, steps: int) -> History:
    history = History()
    with tqdm(range(steps), desc="Training", unit="step", mininterval=0.1 if sys.stderr.isatty() else 5) as progress:
        for step in progress:
            feeds, start = network.training_feeds(data.train, step), time.perf_counter()
            loss, _ = session.run([network.loss, network.train], feeds)
            history.seconds.append(time.perf_counter() - start)
            history.losses.append(loss)
            if step % 10 == 0 or step == steps - 1:
                rate = BATCH / np.median(history.seconds[-50:])
                progress.set_postfix_str(
                    f"loss {np.mean(history.losses[-50:]):.3f}, {rate:,.0f} images/s", refresh=False
                )
            if (steps - 1 - step) % math.ceil(steps / 12) == 0:
                history.accuracies[step + 1] = network.accuracy(session, data.test)
    return history


def draw(history: History, images: np.ndarray, truths: np.ndarray, predictions: np.ndarray, path: str) -> None:
    figure = Figure(figsize=(11, 7), layout="constrained")
    curves, gallery = figure.subfigures(2, height_ratios=[1.1, 1])
    loss, accuracy = curves.subplots(1, 2)
    loss.plot(history.losses, color="lightsteelblue", linewidth=0.5)
    loss.plot([np.mean(history.losses[max(step - 49, 0) : step + 1]) for step in range(len(history.losses))])
    loss.set(
        title="Training loss, and its mean over 50 steps",
        xlabel="step",
        ylim=(0, 1.5 * np.percentile(history.losses, 98)),
    )
    accuracy.plot(list(history.accuracies), [100 * value for value in history.accuracies.values()], marker="o")
    accuracy.set(title="Test accuracy", xlabel="step", ylabel="%")
    gallery.suptitle("Predictions for the first test images")
    for cell, image, truth, prediction in zip(gallery.subplots(2, 10).flat, images, truths, predictions):
        cell.imshow(image[..., 0], cmap="gray_r")
        correction = "" if prediction == truth else f"\nis {CLASSES[truth]}"
        cell.set_title(CLASSES[prediction] + correction, color="firebrick" if correction else "black", fontsize=10)
        cell.axis("off")
    figure.savefig(path, dpi=100)


def save(session: tf.Session, folder: Path, steps: int, examples: DataSet) -> None:
    """Write a checkpoint to train on from, a frozen graph to deploy, and a picture to try it on."""
    checkpoint = tf.train.Saver().save(session, folder / "model", global_step=steps)
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["logits"])
    model = tf.train.write_graph(frozen, folder, "frozen.pb", as_text=False)
    print(f"Saved the checkpoint {checkpoint} and the frozen graph {model}")

    picture = folder / "example.png"
    picture.write_bytes(session.run(tf.image.encode_png(np.round(examples.images[0] * 255).astype(np.uint8))))
    print(f"{picture}, a {CLASSES[examples.labels[0].argmax()]}, is classified as: {classify(model, picture)}")


def open_session() -> tf.Session:
    try:
        return tf.Session(evaluator=os.environ.get("TS_EVALUATOR") or "opencl")
    except tf.errors.NotFoundError as error:
        print(f"Running on the reference evaluator (NumPy), which is slower, because {error}.")
        return tf.Session(evaluator="reference")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3000, help="training steps of 100 images (default: %(default)s)")
    parser.add_argument("--data", metavar="FOLDER", help="a folder with Fashion-MNIST's four IDX files")
    parser.add_argument("--picture", default="demo.png", metavar="FILE", help="default: %(default)s")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write a checkpoint and a frozen graph there")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")
    if not Path(options.picture).parent.is_dir():
        parser.error(f"there is no folder for the picture {options.picture}")
    if options.data and not any(Path(options.data).expanduser().glob("*-ubyte*")):
        parser.error(f"there are no IDX files in {options.data}")
    if options.save:
        try:  # before the training rather than after it
            tf.GraphDef()
            options.save.mkdir(parents=True, exist_ok=True)
        except (ImportError, OSError) as error:
            parser.error(f"cannot save: {error}")

    tf.set_random_seed(options.seed)
    try:
        data = fashion_mnist.read_data_sets(options.data, one_hot=True, reshape=False, validation_size=0)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot read Fashion-MNIST: {error}\nInstall dataset-fashion-mnist, or pass --data FOLDER.")
    network = Network()
    with open_session() as session:
        plan = session.explain([network.loss, network.train], network.training_feeds(data.test, 0))
        for name, description in plan.devices.items():
            print(f"Device: {name} ({description})")
        print(f"A step runs {len(plan.placement)} operations in {plan.launches} launches.", flush=True)
        session.run(tf.global_variables_initializer())
        history = train(session, network, data, options.steps)
        predictions = network.predict(session, data.test.images[:1000])
        if options.save:
            save(session, options.save, options.steps, data.test)
    print(f"Test accuracy: {history.accuracies[options.steps]:.2%} after {options.steps:,} steps")
    print(f"Median step: {np.median(history.seconds) * 1000:.2f} ms")
    draw(history, data.test.images, data.test.labels.argmax(1), predictions, options.picture)
    print(f"Saved the curves and some predictions to {options.picture}")


if __name__ == "__main__":
    main()
