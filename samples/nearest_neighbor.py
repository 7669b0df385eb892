"""Classifies images with no training at all: each gets the label of the known image that it most resembles."""

import argparse

from sample_data import read_images

import tensor_stream as tf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--known", type=int, default=5000, help="images to compare with (default: %(default)s)")
    parser.add_argument("--tests", type=int, default=1000, help="images to classify (default: %(default)s)")
    parser.add_argument("--data", metavar="FOLDER", help="a folder with MNIST's IDX files (default: Fashion-MNIST)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if min(options.known, options.tests) < 1:
        parser.error("--known and --tests must be at least 1")
    tf.set_random_seed(options.seed)

    data = read_images(options.data)
    known_images, known_labels = data.train.next_batch(options.known)
    test_images, test_labels = data.test.next_batch(options.tests)

    # Broadcasting compares the one image with every known image at once.
    image = tf.placeholder(tf.float32, [784])
    distances = tf.reduce_sum(tf.abs(tf.constant(known_images) - image), 1)
    nearest = tf.argmin(distances, 0)

    with tf.Session() as session:
        neighbors = [session.run(nearest, {image: pixels}) for pixels in test_images]

    guesses, truths = known_labels[neighbors].argmax(1), test_labels.argmax(1)
    for neighbor, guess, truth in zip(neighbors[:10], guesses, truths):
        verdict = "right" if guess == truth else "wrong"
        print(f"An image of class {truth} is nearest to number {neighbor:4}, of class {guess}: {verdict}")
    print(f"Test accuracy: {(guesses == truths).mean():.1%} of {options.tests:,} images")


if __name__ == "__main__":
    main()
