"""Data-parallel training: each device takes a part of the batch, and their gradients are averaged."""

import argparse

from sample_data import read_images

import tensor_stream as tf

BATCH = 256  # for each tower


def logits_of(images: tf.Tensor) -> tf.Tensor:
    """Every call uses the same variables."""
    with tf.variable_scope("model", reuse=tf.AUTO_REUSE):
        hidden = tf.layers.dense(images, 512, tf.nn.relu, name="hidden")
        return tf.layers.dense(hidden, 10, name="output")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", default=tf.list_local_devices()[::-1], help="default: all")
    parser.add_argument("--steps", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--data", metavar="FOLDER", help="a folder with MNIST's IDX files (default: Fashion-MNIST)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tf.set_random_seed(options.seed)
    data, devices = read_images(options.data), options.devices

    optimizer = tf.train.AdamOptimizer()
    inputs, losses, towers = [], [], []
    for number, device in enumerate(devices):  # the first tower makes the variables, so they live on its device
        with tf.device(device), tf.name_scope(f"tower_{number}"):
            images, labels = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
            logits = logits_of(images)
            inputs.append((images, labels))
            losses.append(tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits)))
            towers.append(tf.gradients(losses[-1], tf.trainable_variables()))
    with tf.device(devices[0]):
        loss = tf.add_n(losses) / len(devices)
        averaged = [tf.add_n(grads) / len(devices) for grads in zip(*towers)]
        train = optimizer.apply_gradients(zip(averaged, tf.trainable_variables()))
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), tf.argmax(labels, 1)), tf.float32))

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            value, _ = session.run([loss, train], {pair: data.train.next_batch(BATCH) for pair in inputs})
            if step % 100 == 0:
                print(f"Step {step:4}: loss {value:.4f}")
        print(f"Test accuracy: {session.run(accuracy, {images: data.test.images, labels: data.test.labels}):.2%}")


if __name__ == "__main__":
    main()
