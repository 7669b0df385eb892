"""Solves Burgers' equation, u_t + u u_x = nu u_xx, with a network that is trained on the equation itself.

The loss holds a second derivative, so its gradient nests three deep. u(0, x) = -sin(pi x), and u(t, -1) = u(t, 1) = 0.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import tensor_stream as tf

VISCOSITY = 0.01 / np.pi
LAYERS, UNITS = 5, 24


def solution(t: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    """The network's output is shaped so that the initial and boundary conditions hold exactly."""
    hidden = tf.concat([2 * t - 1, x], 1)
    for _ in range(LAYERS):
        hidden = tf.layers.dense(hidden, UNITS, tf.tanh)
    return t * (1 - tf.square(x)) * tf.layers.dense(hidden, 1) - tf.sin(np.pi * x)


def exact(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    """By the Cole-Hopf transformation, with Gauss-Hermite quadrature."""
    nodes, weights = np.polynomial.hermite.hermgauss(100)
    y = x[..., None] - np.sqrt(4 * VISCOSITY * t[..., None]) * nodes
    heat = weights * np.exp(-np.cos(np.pi * y) / (2 * np.pi * VISCOSITY))
    return -(np.sin(np.pi * y) * heat).sum(-1) / heat.sum(-1)


def plot(times: np.ndarray, places: np.ndarray, found: np.ndarray, file: str) -> None:
    figure, (whole, slices) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    figure.colorbar(whole.pcolormesh(times, places, found, cmap="RdBu_r"), label="u")
    whole.set(title="The network's solution", xlabel="t", ylabel="x")
    for row in (25, 50, 100):
        slices.plot(places[row], found[row], label=f"t = {times[row, 0]:.2f}")
        slices.plot(places[row], exact(times[row], places[row]), "k:", label="exact" if row == 100 else None)
    slices.set(title="Beside the exact one", xlabel="x", ylabel="u")
    slices.legend()
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=15000, help="default: %(default)s")
    parser.add_argument("--output", default="burgers.png", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tf.set_random_seed(options.seed)

    # Each step draws new points, half of them near x = 0, where the shock forms.
    near = tf.truncated_normal([512, 1], stddev=0.05)
    t = tf.placeholder_with_default(tf.random_uniform([1024, 1]), [None, 1])
    x = tf.placeholder_with_default(tf.concat([tf.random_uniform([512, 1], -1, 1), near], 0), [None, 1])
    u = solution(t, x)
    u_t, u_x = tf.gradients(u, [t, x])
    (u_xx,) = tf.gradients(u_x, x)
    loss = tf.reduce_mean(tf.square(u_t + u * u_x - VISCOSITY * u_xx))
    step = tf.train.get_or_create_global_step()
    train = tf.train.AdamOptimizer(tf.train.cosine_decay(0.005, step, options.steps)).minimize(loss, step)

    times, places = np.meshgrid(np.linspace(0, 1, 101), np.linspace(-1, 1, 256), indexing="ij")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for number in range(options.steps):
            value, _ = session.run([loss, train])
            if number % max(options.steps // 10, 1) == 0:
                print(f"Step {number:5}: loss {value:.5f}")
        found = session.run(u, {t: times.reshape(-1, 1), x: places.reshape(-1, 1)}).reshape(times.shape)
    truth = exact(times, places)
    print(f"Relative error: {np.linalg.norm(found - truth) / np.linalg.norm(truth):.2%}")
    plot(times, places, found, options.output)


if __name__ == "__main__":
    main()
