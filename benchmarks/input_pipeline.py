"""Trains a CNN from TFRecords of JPEG images, beside TensorFlow, and gives the images a second.

Both run the same program on the same file: read, parse, decode, crop, batch, prefetch and a step of Adam.
"""

import argparse
import io
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness import Interpreter, Timer, in_turns, ratio, timer_of
from with_graphs import training_step
from workloads import CLASSES, WORKLOADS, Convolution, Workload

RECORDS = 1024
MARGIN = 8  # a stored image is this much larger than its crop
STEPS = 4  # in one timing
LOSS_TOLERANCE = 2e-3  # relative

PIPELINES = {
    "small": WORKLOADS["vgg"],
    "large": replace(
        WORKLOADS["vgg"],
        batch=32,
        input_shape=(128, 128, 3),
        hidden=tuple(Convolution(3, channels, 2) for channels in (32, 64, 128, 256)),
    ),
}


def write_records(path: Path, workload: Workload) -> None:
    """Smooth patches with some grain, which compress about as photographs do."""
    from PIL import Image

    import tensor_stream as tf

    random, side = np.random.default_rng(0), workload.input_shape[0] + MARGIN
    with tf.io.TFRecordWriter(path) as writer:
        for label in random.integers(CLASSES, size=RECORDS).tolist():
            patches = Image.fromarray(random.integers(256, size=(side // 8, side // 8, 3), dtype=np.uint8))
            pixels = np.asarray(patches.resize((side, side))) + random.normal(0, 6, (side, side, 3))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=90)
            features = {
                "image": {"bytes_list": {"value": [file.getvalue()]}},
                "label": {"int64_list": {"value": [label]}},
            }
            writer.write(tf.train.Example(features={"feature": features}).SerializeToString())


def batches(tf: Any, path: str, workload: Workload) -> tuple[Any, Any]:
    described = {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}

    def decoded(record: Any) -> tuple[Any, Any]:
        example = tf.parse_single_example(record, described)
        image = tf.image.decode_jpeg(example["image"], channels=3)
        image = tf.image.crop_to_bounding_box(image, MARGIN // 2, MARGIN // 2, *workload.input_shape[:2])
        return tf.cast(image, tf.float32) / 255, tf.one_hot(example["label"], CLASSES)

    dataset = tf.data.TFRecordDataset(path).repeat().map(decoded, tf.data.experimental.AUTOTUNE)
    return tf.data.make_one_shot_iterator(dataset.batch(workload.batch, True).prefetch(1)).get_next()


def prepare(library: str, pipeline: str, path: str) -> tuple[Timer, dict[str, Any]]:
    if library == "tensorflow":
        import tensorflow.compat.v1 as tf

        tf.disable_v2_behavior()
        tf.config.experimental.enable_tensor_float_32_execution(False)
    else:
        import tensor_stream as tf
    fetches = training_step(tf, PIPELINES[pipeline], *batches(tf, path, PIPELINES[pipeline]))
    session = tf.Session() if library == "tensorflow" else tf.Session(evaluator=library)
    session.run(tf.global_variables_initializer())
    losses = [float(session.run(fetches)[0]) for _ in range(3)]
    timer = timer_of(lambda: [session.run(fetches) for _ in range(STEPS)])
    return timer, {"version": tf.__version__, "loss": losses[-1]}


def compare(pipeline: str, options: argparse.Namespace) -> bool:
    """Prints a row for each library, and says whether their losses agree."""
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "images.tfrecord")
        write_records(path, PIPELINES[pipeline])
        rivals, facts = {}, {}
        for library, python in {options.evaluator: sys.executable, "tensorflow": options.peers}.items():
            rivals[library] = stack.enter_context(Interpreter(python))
            facts[library] = rivals[library].prepare("input_pipeline:prepare", library, pipeline, str(path))
        times = in_turns(rivals, options.turns)
    for library, found in facts.items():
        rate = STEPS * PIPELINES[pipeline].batch / np.median(times[library])
        share = 1 / ratio(times[library], times["tensorflow"])
        print(f"{pipeline:5} {library:11} {found['version']:14} {rate:15,.0f} {share:14.2f}x {found['loss']:16.5f}")
    return np.allclose(*(found["loss"] for found in facts.values()), rtol=LOSS_TOLERANCE, atol=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipelines", nargs="+", choices=PIPELINES, default=list(PIPELINES))
    parser.add_argument("--evaluator", default="opencl")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the interpreter with TensorFlow")
    parser.add_argument("--turns", type=int, default=9)
    options = parser.parse_args()
    print(f"{'':5} {'library':11} {'version':14} images a second of TensorFlow's loss after three")
    if disagreeing := [pipeline for pipeline in options.pipelines if not compare(pipeline, options)]:
        sys.exit(f"the losses differ by more than {LOSS_TOLERANCE:.1%} on {', '.join(disagreeing)}")


if __name__ == "__main__":
    main()
