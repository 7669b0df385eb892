"""Raises two matrices to a power and adds them: on one device, and then with one power on each of two."""

import argparse
import statistics
import time

import numpy as np

import tensor_stream as tf


def power(matrix: tf.Tensor, exponent: int) -> tf.Tensor:
    result = matrix
    for _ in range(exponent - 1):
        result = tf.matmul(result, matrix)
    return result


def sum_of_powers(matrices: list[np.ndarray], exponents: list[int], devices: list[str]) -> tuple[np.ndarray, float]:
    """The result, and the seconds that a run takes."""
    with tf.Graph().as_default(), tf.Session() as session:
        powers = []
        for matrix, exponent, device in zip(matrices, exponents, devices):
            with tf.device(device):
                powers.append(power(tf.Variable(matrix), exponent))
        with tf.device(devices[0]):
            total = tf.add_n(powers)
        session.run(tf.global_variables_initializer())
        result, times = session.run(total), []  # the first run builds the kernels
        for _ in range(5):
            start = time.perf_counter()
            session.run(total)
            times.append(time.perf_counter() - start)
    return result, statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs=2, help="default: the first two other than the host, or what there is")
    parser.add_argument("--size", type=int, default=1024, help="rows and columns (default: %(default)s)")
    parser.add_argument("--exponents", type=int, nargs=2, default=[10, 10], help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    host, *others = tf.list_local_devices()
    first, second = options.devices or [*others, host, host][:2]

    # The powers of orthogonal matrices neither vanish nor overflow.
    noise = np.random.default_rng(options.seed).standard_normal((2, options.size, options.size))
    matrices = list(np.linalg.qr(noise).Q.astype(np.float32))

    alone, one_time = sum_of_powers(matrices, options.exponents, [first, first])
    shared, two_time = sum_of_powers(matrices, options.exponents, [first, second])
    print(f"On {first}: {one_time * 1e3:.1f} ms")
    print(f"On {first} and {second}: {two_time * 1e3:.1f} ms")
    print(f"Largest difference: {np.abs(alone - shared).max():.1e}")


if __name__ == "__main__":
    main()
