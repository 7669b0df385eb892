"""Says what clothes are in some pictures, with the frozen graph that `mnist_cnn.py --save` writes.

It needs only ts-core, with its `exchange` and `images` extras, and ts-reference.
"""

import argparse
from pathlib import Path

import tensor_stream as tf

CLASSES = ["T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"]


def classify(model: str | Path, picture: Path, invert: bool = False) -> str:
    with tf.Session(graph=tf.load_graph(model)) as session:
        pixels = tf.image.decode_png(picture.read_bytes(), channels=1, new_shape=(28, 28)).eval() / 255
        chances = tf.nn.softmax(session.graph.get_tensor_by_name("logits:0"))
        (found,) = session.run(chances, {"images:0": [1 - pixels if invert else pixels]})
    return f"{CLASSES[found.argmax()]} ({found.max():.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the frozen graph")
    parser.add_argument("pictures", nargs="+", type=Path, metavar="picture", help="a PNG or JPEG file of any size")
    parser.add_argument("--invert", action="store_true", help="for a light background; the network learned on black")
    options = parser.parse_args()
    for picture in options.pictures:
        try:
            print(f"{picture}: {classify(options.model, picture, options.invert)}")
        except (OSError, tf.errors.OpError) as error:
            parser.error(f"cannot classify {picture}: {error}")


if __name__ == "__main__":
    main()
