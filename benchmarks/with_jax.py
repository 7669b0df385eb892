"""The training step in JAX, compiled whole."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from workloads import LEARNING_RATE, Step, Workload


def jitted(workload: Workload) -> tuple[Step, str]:
    jax.config.update("jax_default_matmul_precision", "highest")
    layers = workload.layers()

    def loss_of(parameters: Any, x: jax.Array, labels: jax.Array) -> jax.Array:
        for number, ((weights, bias), (_, _, stride)) in enumerate(zip(parameters, layers)):
            x = jax.nn.relu(x) if number else x
            if stride:
                order = ("NHWC", "HWIO", "NHWC")
                x = jax.lax.conv_general_dilated(x, weights, (stride, stride), "SAME", dimension_numbers=order) + bias
            else:
                x = x.reshape(len(x), -1) @ weights + bias
        return -jnp.mean(jnp.sum(labels * jax.nn.log_softmax(x), axis=1))

    @functools.partial(jax.jit, donate_argnums=0)
    def train(state: Any, x: jax.Array, labels: jax.Array) -> Any:
        parameters, means, squares, count = state
        loss, grads = jax.value_and_grad(loss_of)(parameters, x, labels)
        rate = LEARNING_RATE * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        means = jax.tree.map(lambda m, g: m + (g - m) * 0.1, means, grads)
        squares = jax.tree.map(lambda v, g: v + (g * g - v) * 0.001, squares, grads)
        parameters = jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8), parameters, means, squares)
        return (parameters, means, squares, count + 1), loss

    initial = [(jnp.array(weights), jnp.array(bias)) for weights, bias, _ in layers]
    state = (initial, jax.tree.map(jnp.zeros_like, initial), jax.tree.map(jnp.zeros_like, initial), jnp.float32(1))

    def step(x: np.ndarray, labels: np.ndarray) -> float:
        nonlocal state
        state, loss = train(state, x, labels)
        return float(loss)

    return step, jax.__version__
