"""Rates of single operations on data that is already on the device, in the device's own time.

Products are compared with cuBLAS on a GPU and with NumPy on a CPU; the rest with the device's copy bandwidth.
"""

import argparse
import statistics
import sys

import numpy as np

from harness import called_apart, median_seconds

SECONDS = 0.5


def products(is_gpu):
    """Rows, columns, depth, and which factors are transposed. The last three are shapes that nothing was tuned on."""
    n, odd = (4096, 4001) if is_gpu else (1024, 1001)
    squares = [(n, n, n, a, b) for a in (False, True) for b in (False, True)]
    others = [(3 * n // 4 + 8, n + 200, 5 * n // 8), (n // 8, 2 * n, n), (2 * n, n // 4 + 4, n // 2)]
    return squares + [(*shape, False, False) for shape in [(odd, odd, odd), *others]]


def factors(rows, columns, depth, transpose_a, transpose_b):
    shapes = (rows, depth)[:: -1 if transpose_a else 1], (depth, columns)[:: -1 if transpose_b else 1]
    return [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in shapes]


def on_device(function, *arrays):
    """The seconds that the kernels take, and the norm of the result."""
    import tensor_stream as tf

    with tf.Graph().as_default(), tf.Session(evaluator="opencl", profile_enabled=True) as session:
        variables = [tf.Variable(tf.placeholder(tf.float32, array.shape)) for array in arrays]
        result = function(tf, *variables)
        kept = tf.Variable(tf.zeros(result.shape))
        step, times = kept.assign(result).op, []
        session.run(kept.initializer)
        for variable, array in zip(variables, arrays):
            variable.load(array)
        session.run(step)
        median_seconds(
            lambda: (session.run(step), times.append(sum(x.seconds for x in session.profile.entries))), SECONDS
        )
        return statistics.median(times), float(np.linalg.norm(session.run(kept).astype(float)))


def our_products(cases):
    return [on_device(lambda tf, a, b, case=case: tf.matmul(a, b, *case[3:]), *factors(*case)) for case in cases]


def peer_products(cases, is_gpu):
    def timed(case):
        a, b = factors(*case)
        if is_gpu:
            a, b = torch.tensor(a, device="cuda"), torch.tensor(b, device="cuda")
        a, b = a.T if case[3] else a, b.T if case[4] else b
        result = a @ b
        if not is_gpu:
            return median_seconds(lambda: np.matmul(a, b, out=result), SECONDS), float(
                np.linalg.norm(result.astype(float))
            )
        five = median_seconds(
            lambda: ([torch.mm(a, b, out=result) for _ in range(5)], torch.cuda.synchronize()), SECONDS
        )
        return five / 5, result.double().norm().item()

    if is_gpu:
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
    return list(map(timed, cases))


# Each has its function, and how many arrays it reads and writes in full.
STREAMS = {
    "sigmoid(a*p) * sigmoid(b*q) + c": (lambda tf, a, b, c: tf.sigmoid(a * 0.5) * tf.sigmoid(b * 2) + c, 3, 1),
    "sum along axis 0": (lambda tf, a: tf.reduce_sum(a, 0), 1, 0),
    "sum along axis 1": (lambda tf, a: tf.reduce_sum(a, 1), 1, 0),
    "softmax": (lambda tf, a: tf.nn.softmax(a), 1, 1),
    "transposition": (lambda tf, a: tf.transpose(a), 1, 1),
}


def streams(side):
    """Bytes a second, by name."""
    array = np.random.default_rng(0).standard_normal((side, side), np.float32)
    rates = {"copy": 2 * array.nbytes / min(on_device(lambda tf, a: a, array)[0], driver_copy(array))}
    for name, (function, reads, writes) in STREAMS.items():
        rates[name] = (reads + writes) * array.nbytes / on_device(function, *[array] * reads)[0]
    return rates


def best_device():
    import pyopencl as cl

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    return max(devices, key=lambda device: device.type == cl.device_type.GPU)


def driver_copy(array):
    import pyopencl as cl

    context = cl.Context([best_device()])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for _ in range(2)]
    events = [cl.enqueue_copy(queue, *buffers) for _ in range(15)]
    queue.finish()
    return statistics.median(event.profile.end - event.profile.start for event in events) / 1e9


def main():
    import pyopencl as cl

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, is_gpu = range(parser.parse_args().rounds), best_device().type == cl.device_type.GPU
    cases, calls = products(is_gpu), (("our_products",), ("peer_products", is_gpu))
    runs = [[called_apart(sys.executable, "rates", name, cases, *more) for name, *more in calls] for _ in rounds]
    print(f"{'GFLOP/s':32} {'ours':>8} {'cuBLAS' if is_gpu else 'NumPy':>8}")
    for case, ((ours, norm), (peer, peer_norm)) in zip(cases, np.median(runs, 0).transpose(1, 0, 2)):
        if not np.isclose(norm, peer_norm, rtol=1e-5):
            sys.exit(f"the results disagree for {case}")
        name, flops = "{} x {} x {} ".format(*case) + "".join("NT"[flag] for flag in case[3:]), 2e-9 * np.prod(case[:3])
        print(f"{name:32} {flops / ours:8,.0f} {flops / peer:8,.0f} {peer / ours:6.2f}x")
    runs = [called_apart(sys.executable, "rates", "streams", 2**13 if is_gpu else 2**12) for _ in rounds]
    print(f"\n{'GB/s':32} {'ours':>8} {'of copy':>8}")
    for name in runs[0]:
        rate, share = np.median([(run[name], run[name] / run["copy"]) for run in runs], 0)
        print(f"{name:32} {rate / 1e9:8,.1f} {share:8.0%}")


if __name__ == "__main__":
    main()
