"""Times the first mlp step at each batch size of a size class that has been seen: planning it, and running it."""

import statistics
import time

import tensor_stream as tf
from with_graphs import build
from workloads import WORKLOADS

images, labels, fetches = build(tf, WORKLOADS["mlp"])
x, y = WORKLOADS["mlp"].batches(1)[0]
with tf.Session(evaluator="opencl") as session:
    session.run(tf.global_variables_initializer())
    session.run(fetches, {images: x, labels: y})
    times = []
    for size in range(65, 100):
        start = time.perf_counter()
        session.run(fetches, {images: x[:size], labels: y[:size]})
        times.append((time.perf_counter() - start) * 1000)
print(f"{len(times)} new batch sizes: median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms")
