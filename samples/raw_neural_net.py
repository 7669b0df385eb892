"""Trains a 4-8-3 network on the irises with no optimizer: backpropagation is written out, and checked by autodiff."""

import argparse

import numpy as np
from sample_data import SPECIES, every_fifth, read_iris

import tensor_stream as tf

HIDDEN_UNITS = 8
LEARNING_RATE = 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500, help="training steps (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tf.set_random_seed(options.seed)

    flowers, species = read_iris()
    held_out = every_fifth(len(flowers))
    flowers = (flowers - flowers[~held_out].mean(0)) / flowers[~held_out].std(0)

    inputs, targets = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.float32, [None, len(SPECIES)])
    hidden_weights = tf.Variable(tf.random_normal([4, HIDDEN_UNITS], stddev=0.5))
    hidden_bias = tf.Variable(tf.zeros([HIDDEN_UNITS]))
    output_weights = tf.Variable(tf.random_normal([HIDDEN_UNITS, len(SPECIES)], stddev=0.5))
    output_bias = tf.Variable(tf.zeros([len(SPECIES)]))
    variables = [hidden_weights, hidden_bias, output_weights, output_bias]

    # Forward, from the measurements to the loss.
    hidden = tf.tanh(tf.matmul(inputs, hidden_weights) + hidden_bias)
    scores = tf.exp(tf.matmul(hidden, output_weights) + output_bias)
    probabilities = scores / tf.reduce_sum(scores, 1, keepdims=True)
    count = tf.cast(tf.shape(inputs)[0], tf.float32)
    loss = -tf.reduce_sum(targets * tf.log(probabilities)) / count

    # Backward, by the chain rule. A layer's error is the slope of the loss with respect to its weighted sums.
    output_error = (probabilities - targets) / count
    hidden_error = tf.matmul(output_error, output_weights, transpose_b=True) * (1 - tf.square(hidden))
    gradients = [
        tf.matmul(inputs, hidden_error, transpose_a=True),
        tf.reduce_sum(hidden_error, 0),
        tf.matmul(hidden, output_error, transpose_a=True),
        tf.reduce_sum(output_error, 0),
    ]
    automatic_gradients = tf.gradients(loss, variables)

    # Downhill, a small step at a time.
    train = [variable.assign_sub(LEARNING_RATE * gradient) for variable, gradient in zip(variables, gradients)]

    feeds = {inputs: flowers[~held_out], targets: np.eye(len(SPECIES))[species[~held_out]]}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        by_hand, automatic = session.run([gradients, automatic_gradients], feeds)
        difference = max(np.abs(ours - theirs).max() for ours, theirs in zip(by_hand, automatic))
        print(f"Largest difference from tf.gradients: {difference:.1e}")
        for step in range(options.steps):
            current_loss, _ = session.run([loss, train], feeds)
            if step % 100 == 0:
                print(f"Step {step:4}: loss {current_loss:.4f}")
        right = session.run(probabilities, {inputs: flowers[held_out]}).argmax(1) == species[held_out]
    print(f"Test accuracy: {right.mean():.1%} ({right.sum()} of {len(right)} held-out flowers)")


if __name__ == "__main__":
    main()
