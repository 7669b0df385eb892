"""Names the species of an iris from four measurements, with a 4-256-3 network."""

import argparse

from sample_data import SPECIES, every_fifth, read_iris

import tensor_stream as tf


def dense(x: tf.Tensor, units: int, name: str) -> tf.Tensor:
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", [int(x.shape[-1]), units], initializer=tf.glorot_uniform_initializer())
        bias = tf.get_variable("bias", [units], initializer=tf.zeros_initializer())
        return tf.matmul(x, weights) + bias


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500, help="training steps (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tf.set_random_seed(options.seed)

    flowers, species = read_iris()
    held_out = every_fifth(len(flowers))
    # The held-out flowers have no say in anything, not even in the scale.
    flowers = (flowers - flowers[~held_out].mean(0)) / flowers[~held_out].std(0)

    inputs, labels = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.int32, [None])
    hidden = tf.sigmoid(dense(inputs, 256, "hidden"))
    logits = dense(hidden, len(SPECIES), "output")
    prediction = tf.argmax(logits, 1)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    train = tf.train.RMSPropOptimizer(0.003).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            current_loss, _ = session.run([loss, train], {inputs: flowers[~held_out], labels: species[~held_out]})
            if step % 100 == 0:
                print(f"Step {step:4}: loss {current_loss:.4f}")
        right = session.run(prediction, {inputs: flowers}) == species

    for index, name in enumerate(SPECIES):
        of_species = right[held_out & (species == index)]
        print(f"  {name:10} {of_species.sum():2} of {len(of_species)} held-out flowers")
    print(f"Training accuracy: {right[~held_out].mean():.1%}")
    print(f"Test accuracy: {right[held_out].mean():.1%}")


if __name__ == "__main__":
    main()
