"""Teaches a recurrent network to echo a stream of random bits three steps late, which takes a memory."""

import argparse
from collections import deque
from collections.abc import Iterator

import numpy as np

import tensor_stream as tf

DELAY = 3
UNROLLED = 15
STATE = 4
BATCH = 5


def echoes(random: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The next UNROLLED bits of BATCH endless streams, and the same streams DELAY steps late."""
    stream = np.zeros((BATCH, DELAY), int)
    while True:
        stream = np.hstack([stream[:, -DELAY:], random.integers(2, size=(BATCH, UNROLLED))])
        yield stream[:, DELAY:], stream[:, :-DELAY]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000, help="training steps (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")
    tf.set_random_seed(options.seed)

    bits = tf.placeholder(tf.float32, [BATCH, UNROLLED])
    late_bits = tf.placeholder(tf.int32, [BATCH, UNROLLED])
    first_state = tf.placeholder(tf.float32, [BATCH, STATE])
    state_weights, state_bias = tf.get_variable("state_weights", [1 + STATE, STATE]), tf.Variable(tf.zeros([STATE]))
    output_weights, output_bias = tf.get_variable("output_weights", [STATE, 2]), tf.Variable(tf.zeros([2]))

    # The loop runs once, while the graph is built: it lays UNROLLED copies of the cell in a row, sharing weights.
    state, losses, guesses = first_state, [], []
    for bit, late_bit in zip(tf.split(bits, UNROLLED, axis=1), tf.unstack(late_bits, axis=1)):
        state = tf.tanh(tf.matmul(tf.concat([bit, state], 1), state_weights) + state_bias)
        logits = tf.matmul(state, output_weights) + output_bias
        losses.append(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=late_bit, logits=logits))
        guesses.append(tf.argmax(logits, 1))
    loss = tf.reduce_mean(tf.stack(losses))
    train = tf.train.AdagradOptimizer(0.3).minimize(loss)

    memory, recent_losses = np.zeros((BATCH, STATE)), deque[float](maxlen=100)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step, (heard, wanted) in zip(range(options.steps), echoes(np.random.default_rng(options.seed))):
            # Fetches may nest, as `guesses` does. Each run's last state is the next one's first.
            feeds = {bits: heard, late_bits: wanted, first_state: memory}
            step_loss, memory, said, _ = session.run([loss, state, guesses, train], feeds)
            recent_losses.append(step_loss)
            if step % 200 == 0:
                print(f"Step {step:4}: loss {step_loss:.4f}")

    print("Heard: ", *heard[0])
    print("Wanted:", *wanted[0])
    print("Said:  ", *np.transpose(said)[0])
    print(f"Final loss: {np.mean(recent_losses):.4f} (the mean of the last {len(recent_losses)} steps)")


if __name__ == "__main__":
    main()
