"""Tells iris virginica from versicolor, the two species that overlap, with one weight for each measurement."""

import argparse

import numpy as np
from sample_data import MEASUREMENTS, SPECIES, every_fifth, read_iris

import tensor_stream as tf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000, help="training steps (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tf.set_random_seed(options.seed)

    flowers, species = read_iris()
    wanted = species != SPECIES.index("setosa")
    flowers, is_virginica = flowers[wanted], species[wanted, np.newaxis] == SPECIES.index("virginica")
    held_out = every_fifth(len(flowers))
    # On a common scale, the weights can be compared.
    flowers = (flowers - flowers[~held_out].mean(0)) / flowers[~held_out].std(0)

    inputs, labels = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.float32, [None, 1])
    weights, bias = tf.Variable(tf.random_normal([4, 1], stddev=0.1)), tf.Variable(0.0)
    logits = tf.matmul(inputs, weights) + bias
    probability = tf.sigmoid(logits)
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits))
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            current_loss, _ = session.run([loss, train], {inputs: flowers[~held_out], labels: is_virginica[~held_out]})
            if step % 200 == 0:
                print(f"Step {step:4}: loss {current_loss:.4f}")
        learned, probabilities = session.run([weights, probability], {inputs: flowers[held_out]})

    print("Weights, where more than zero speaks for virginica:")
    for name, weight in zip(MEASUREMENTS, learned[:, 0]):
        print(f"  {name:12} {weight:+.2f}")
    right = (probabilities > 0.5) == is_virginica[held_out]
    print(f"Test accuracy: {right.mean():.1%} ({right.sum()} of {len(right)} held-out flowers)")


if __name__ == "__main__":
    main()
