"""Trains one network in several processes: mpiexec -n 2 python samples/mnist_distributed.py"""

import argparse
from pathlib import Path

import numpy as np
from sample_data import read_images

import tensor_stream as tf
import ts_mpi as hvd

BATCH = 100
STEPS_BETWEEN_SAVES = 200


def network(images: tf.Tensor, dropped: tf.Tensor) -> tf.Tensor:
    x = tf.reshape(images, [-1, 28, 28, 1])
    for channels, size, stride in [(6, 6, 1), (12, 5, 2), (24, 4, 2)]:
        x = tf.layers.conv2d(x, channels, size, stride, "same", activation=tf.nn.relu)
    x = tf.layers.dense(tf.layers.flatten(x), 200, tf.nn.relu)
    return tf.layers.dense(tf.nn.dropout(x, rate=dropped), 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000, help="the step to stop at (default: %(default)s)")
    parser.add_argument("--checkpoints", type=Path, metavar="FOLDER", help="where to save, and to resume from")
    parser.add_argument("--data", metavar="FOLDER", help="a folder with MNIST's IDX files (default: Fashion-MNIST)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    hvd.init()
    is_chief = hvd.rank() == 0
    say = print if is_chief else lambda *_, **__: None
    tf.set_random_seed(options.seed + hvd.rank())  # so that each rank drops other units
    data = read_images(options.data)
    share = slice(hvd.rank(), None, hvd.size())
    own_images, own_labels = data.train.images[share], data.train.labels[share]

    images, labels = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
    dropped = tf.placeholder_with_default(0.0, [])
    logits = network(images, dropped)
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    global_step = tf.train.get_or_create_global_step()
    train = hvd.DistributedOptimizer(tf.train.AdamOptimizer(0.002)).minimize(loss, global_step)
    predictions = tf.argmax(logits, 1)
    saver = tf.train.Saver()

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        saves = is_chief and options.checkpoints
        if saves:
            options.checkpoints.mkdir(parents=True, exist_ok=True)
            if state := tf.train.get_checkpoint_state(options.checkpoints):
                saver.restore(session, state.model_checkpoint_path)
                saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        session.run(hvd.broadcast_global_variables(0))
        done = int(session.run(global_step))
        say(f"Ranks: {hvd.size()}, with {BATCH} images each a step. Starting after step {done}.")

        for step in range(done + 1, options.steps + 1):
            chosen = np.random.default_rng([abs(options.seed), hvd.rank(), step]).integers(len(own_images), size=BATCH)
            feeds = {images: own_images[chosen], labels: own_labels[chosen], dropped: 0.25}
            batch_loss, _ = session.run([loss, train], feeds)
            if step % STEPS_BETWEEN_SAVES == 0 or step == options.steps:
                say(f"Step {step:4}: loss {batch_loss:.4f}", flush=True)
                if saves:
                    saver.save(session, options.checkpoints / "model", step)

        # Each rank tests its share too.
        guesses = [session.run(predictions, {images: part}) for part in np.array_split(data.test.images[share], 10)]
        is_right = np.concatenate(guesses) == data.test.labels[share].argmax(1)
        say(f"Test accuracy: {session.run(hvd.allgather(is_right)).mean():.2%}")


if __name__ == "__main__":
    main()
