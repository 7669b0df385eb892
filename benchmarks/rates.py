"""Rates of single operations on data that is already on the device, in the device's own time.

Products are compared with cuBLAS on a GPU and with NumPy on a CPU; the rest with two copies: the driver's, and a
kernel of ours.
"""

import argparse
import sys

import numpy as np

from harness import Interpreter, in_turns, ratio, timer_of


def products(is_gpu):
    """Rows, columns, depth, and which factors are transposed. The last three are shapes that nothing was tuned on."""
    n, odd = (4096, 4001) if is_gpu else (1024, 1001)
    squares = [(n, n, n, a, b) for a in (False, True) for b in (False, True)]
    others = [(3 * n // 4 + 8, n + 200, 5 * n // 8), (n // 8, 2 * n, n), (2 * n, n // 4 + 4, n // 2)]
    return squares + [(*shape, False, False) for shape in [(odd, odd, odd), *others]]


def factors(rows, columns, depth, transpose_a, transpose_b):
    shapes = (rows, depth)[:: -1 if transpose_a else 1], (depth, columns)[:: -1 if transpose_b else 1]
    return [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in shapes]


def on_device(function, *arrays, dtype="float32"):
    """A timer of the kernels, and the norm of the result."""
    import tensor_stream as tf

    with tf.Graph().as_default():
        variables = [tf.Variable(tf.placeholder(dtype, array.shape)) for array in arrays]
        result = function(tf, *variables)
        kept = tf.Variable(tf.zeros(result.shape, dtype))
        step, session = kept.assign(result).op, tf.Session(evaluator="opencl", profile_enabled=True)
    session.run(kept.initializer)
    for variable, array in zip(variables, arrays):
        variable.load(array, session)

    def timer():
        session.run(step)
        return sum(entry.seconds for entry in session.profile.entries)

    timer()
    return timer, float(np.linalg.norm(session.run(kept).astype(float)))


def our_product(case, dtype):
    return on_device(lambda tf, a, b: tf.matmul(a, b, *case[3:]), *factors(*case), dtype=dtype)


def numpy_product(case, dtype):
    a, b = (x.astype(dtype) for x in factors(*case))
    a, b = a.T if case[3] else a, b.T if case[4] else b
    result = a @ b
    return timer_of(lambda: np.matmul(a, b, out=result)), float(np.linalg.norm(result.astype(float)))


def cublas_product(case, dtype):
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    a, b = (torch.tensor(x, device="cuda", dtype=getattr(torch, dtype)) for x in factors(*case))
    a, b = a.T if case[3] else a, b.T if case[4] else b
    result = a @ b
    five = timer_of(lambda: ([torch.mm(a, b, out=result) for _ in range(5)], torch.cuda.synchronize()))
    return lambda: five() / 5, result.double().norm().item()


# Each has its function, and how many arrays it reads and writes in full.
STREAMS = {
    "sigmoid(a*p) * sigmoid(b*q) + c": (lambda tf, a, b, c: tf.sigmoid(a * 0.5) * tf.sigmoid(b * 2) + c, 3, 1),
    "sum along axis 0": (lambda tf, a: tf.reduce_sum(a, 0), 1, 0),
    "sum along axis 1": (lambda tf, a: tf.reduce_sum(a, 1), 1, 0),
    "softmax": (lambda tf, a: tf.nn.softmax(a), 1, 1),
    "transposition": (lambda tf, a: tf.transpose(a), 1, 1),
}


def our_stream(name, side):
    function, reads, _ = STREAMS.get(name, (lambda tf, a: a, 1, 1))
    return on_device(function, *[np.random.default_rng(0).standard_normal((side, side), np.float32)] * reads)


def best_device():
    import pyopencl as cl

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    return max(devices, key=lambda device: device.type == cl.device_type.GPU)


def drivers_copy(side):
    import pyopencl as cl

    context, array = cl.Context([best_device()]), np.ones((side, side), np.float32)
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for _ in range(2)]

    def timer():
        event = cl.enqueue_copy(queue, *buffers)
        event.wait()
        return (event.profile.end - event.profile.start) / 1e9

    return timer, None


def compare_products(ours, peer, is_gpu, dtype, turns):
    peer_name = "cuBLAS" if is_gpu else "NumPy"
    print(f"{'GFLOP/s':32} {'ours':>8} {peer_name:>8}")
    for case in products(is_gpu):
        norms = [
            ours.prepare("rates:our_product", case, dtype),
            peer.prepare(f"rates:{peer_name.lower()}_product", case, dtype),
        ]
        if not np.isclose(*norms, rtol=1e-5):
            sys.exit(f"the results disagree for {case}")
        times = list(in_turns({"ours": ours, "peer": peer}, turns).values())
        name, flops = "{} x {} x {} ".format(*case) + "".join("NT"[flag] for flag in case[3:]), 2e-9 * np.prod(case[:3])
        print("{:32} {:8,.0f} {:8,.0f} {:6.2f}x".format(name, *flops / np.median(times, 1), 1 / ratio(*times)))


def compare_streams(ours, driver, kernel, side, turns):
    print(f"{'GB/s':32} {'ours':>8} {'the driver copies':>23} {'our kernel copies':>23}")
    driver.prepare("rates:drivers_copy", side)
    kernel.prepare("rates:our_stream", "copy", side)
    for name, (_, reads, writes) in STREAMS.items():
        ours.prepare("rates:our_stream", name, side)
        times = in_turns({"ours": ours, "driver": driver, "kernel": kernel}, turns).values()
        rate, *copies = (arrays * 4e-9 * side**2 / each for arrays, each in zip((reads + writes, 2, 2), times))
        shares = (f"{np.median(copy):17,.1f} {ratio(rate, copy):5.0%}" for copy in copies)
        print(f"{name:32} {np.median(rate):8,.1f}", *shares)


def main():
    import pyopencl as cl

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument(
        "--dtype", choices=["float32", "bfloat16"], default="float32", help="bfloat16: a GPU's products"
    )
    options, is_gpu = parser.parse_args(), best_device().type == cl.device_type.GPU
    if options.dtype == "bfloat16" and not is_gpu:
        parser.error("NumPy has no bfloat16 product to compare with")
    with Interpreter() as ours, Interpreter() as peer, Interpreter() as copier:
        compare_products(ours, peer, is_gpu, options.dtype, options.turns)
        if options.dtype == "float32":
            print()
            compare_streams(ours, peer, copier, 2**13 if is_gpu else 2**12, options.turns)


if __name__ == "__main__":
    main()
