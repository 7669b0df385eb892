"""Classifies images with a single layer: each of 784 pixels votes for or against each of 10 classes."""

import argparse

from sample_data import read_images

import tensor_stream as tf

BATCH = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5000, help="training steps of 100 images (default: %(default)s)")
    parser.add_argument("--data", metavar="FOLDER", help="a folder with MNIST's IDX files (default: Fashion-MNIST)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tf.set_random_seed(options.seed)
    data = read_images(options.data)

    images, labels = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
    # With no hidden units to tell apart, the weights can all start at zero.
    weights, bias = tf.Variable(tf.zeros([784, 10])), tf.Variable(tf.zeros([10]))
    logits = tf.matmul(images, weights) + bias
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), tf.argmax(labels, 1)), tf.float32))
    train = tf.train.AdamOptimizer(0.001).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            batch_images, batch_labels = data.train.next_batch(BATCH)
            batch_loss, _ = session.run([loss, train], {images: batch_images, labels: batch_labels})
            if step % 500 == 0:
                print(f"Step {step:4}: loss {batch_loss:.4f}")
        print(f"Test accuracy: {session.run(accuracy, {images: data.test.images, labels: data.test.labels}):.2%}")


if __name__ == "__main__":
    main()
