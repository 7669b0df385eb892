"""Times jobs whose shapes change at every step, beside TensorFlow, with all planning and building counted.

Each job is a TensorFlow 1 program that both libraries run, under their default sessions and from the same weights.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from harness import Interpreter
from with_graphs import Weights, library_named

Job = tuple[Any, Callable[[np.random.Generator], dict[Any, Any]]]  # the fetches, loss first; and a maker of feeds

LOSS_TOLERANCE = 2e-3
_STEPS_IN_A_TURN = 50


def _trained(tf: Any, loss: Any) -> list[Any]:
    return [loss, tf.train.AdamOptimizer(0.001).minimize(loss)]


def _cross_entropy(tf: Any, labels: Any, logits: Any) -> Any:
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def sentences(tf: Any, weights: Weights) -> Job:
    """Convolutions over 32 sentences of 8 to 200 words."""
    ids, labels = tf.placeholder(tf.int32, [32, None]), tf.placeholder(tf.int32, [32])
    words = tf.nn.embedding_lookup(weights.matrix(5000, 64), ids)
    maps = (tf.nn.conv1d(words, weights.matrix(width, 64, 64), 1, "VALID") + weights.bias(64) for width in (3, 4, 5))
    features = tf.concat([tf.reduce_max(tf.nn.relu(each), 1) for each in maps], 1)
    loss = tf.reduce_mean(_cross_entropy(tf, labels, weights.dense(features, 2)))
    return _trained(tf, loss), lambda r: {
        ids: r.integers(0, 5000, (32, r.integers(8, 201))),
        labels: r.integers(0, 2, 32),
    }


def tagger(tf: Any, weights: Weights) -> Job:
    """A bidirectional GRU over 24 sequences of up to 60 steps, with the padding masked out of the loss."""
    x, lengths = tf.placeholder(tf.float32, [24, None, 32]), tf.placeholder(tf.int32, [24])
    labels = tf.placeholder(tf.int32, [24, None])
    cells = [tf.nn.rnn_cell.GRUCell(96, kernel_initializer=weights.initializer) for _ in range(2)]
    outputs, _ = tf.nn.bidirectional_dynamic_rnn(*cells, x, lengths, dtype=tf.float32)
    logits = tf.tensordot(tf.concat(outputs, 2), weights.matrix(192, 12), 1)
    loss = tf.reduce_mean(
        tf.boolean_mask(_cross_entropy(tf, labels, logits), tf.sequence_mask(lengths, tf.shape(x)[1]))
    )

    def feeds(r: np.random.Generator) -> dict[Any, Any]:
        sizes = r.integers(3, r.integers(10, 61) + 1, 24)
        shape = (24, sizes.max())
        return {x: r.standard_normal((*shape, 32), np.float32), lengths: sizes, labels: r.integers(0, 12, shape)}

    return _trained(tf, loss), feeds


def episodes(tf: Any, weights: Weights) -> Job:
    """A policy gradient over an episode of 20 to 2,000 steps."""
    states, actions = tf.placeholder(tf.float32, [None, 24]), tf.placeholder(tf.int32, [None])
    returns = tf.placeholder(tf.float32, [None])
    logits = weights.dense(tf.tanh(weights.dense(tf.tanh(weights.dense(states, 128)), 128)), 4)

    def feeds(r: np.random.Generator) -> dict[Any, Any]:
        n = r.integers(20, 2001)
        return {
            states: r.standard_normal((n, 24), np.float32),
            actions: r.integers(0, 4, n),
            returns: r.random(n, np.float32),
        }

    return _trained(tf, tf.reduce_mean(_cross_entropy(tf, actions, logits) * returns)), feeds


def graphs(tf: Any, weights: Weights) -> Job:
    """Two graph convolutions over 1,500 to 3,000 nodes, with sparse features and edges."""
    features, edges = tf.sparse_placeholder(tf.float32), tf.sparse_placeholder(tf.float32)
    labels, times = tf.placeholder(tf.int32, [None]), tf.sparse_tensor_dense_matmul
    hidden = tf.nn.relu(times(edges, times(features, weights.matrix(1000, 32))))
    logits = times(edges, tf.matmul(hidden, weights.matrix(32, 7)))

    def sparse(r: np.random.Generator, rows: int, columns: int, each: int) -> tuple[Any, ...]:
        indices = np.stack([np.repeat(np.arange(rows), each), np.sort(r.integers(0, columns, (rows, each))).ravel()], 1)
        return indices, r.random(rows * each, np.float32) / each, (rows, columns)

    def feeds(r: np.random.Generator) -> dict[Any, Any]:
        n = r.integers(1500, 3001)
        return {features: sparse(r, n, 1000, 18), edges: sparse(r, n, n, 5), labels: r.integers(0, 7, n)}

    return _trained(tf, tf.reduce_mean(_cross_entropy(tf, labels, logits))), feeds


def decoder(tf: Any, weights: Weights) -> Job:
    """20 to 200 greedy tokens, from attention whose cache grows by `concat`."""
    first, count = tf.placeholder(tf.int32, [1]), tf.placeholder(tf.int32, [])
    words, to_logits = weights.matrix(2000, 256), weights.matrix(256, 2000)
    to_query, to_key, to_value = (weights.matrix(256, 256) for _ in range(3))

    def step(at: Any, tokens: Any, keys: Any, values: Any, score: Any) -> tuple[Any, ...]:
        x = tf.gather(words, tokens[-1:]) * 40
        keys, values = tf.concat([keys, x @ to_key], 0), tf.concat([values, x @ to_value], 0)
        logits = tf.tanh(x + tf.nn.softmax(tf.matmul(x @ to_query, keys, transpose_b=True) / 16) @ values) @ to_logits
        return (
            at + 1,
            tf.concat([tokens, tf.argmax(logits, 1, output_type=tf.int32)], 0),
            keys,
            values,
            score + tf.reduce_max(logits),
        )

    start = (0, first, tf.zeros([0, 256]), tf.zeros([0, 256]), 0.0)
    shapes = tuple(map(tf.TensorShape, ([], [None], [None, 256], [None, 256], [])))
    _, tokens, _, _, score = tf.while_loop(lambda at, *_: at < count, step, start, shapes)
    return [score, tokens], lambda r: {first: r.integers(0, 2000, 1), count: r.integers(20, 201)}


JOBS = {job.__name__: job for job in (sentences, tagger, episodes, graphs, decoder)}
_steps: Iterator[tuple[float, float]]


def steps_of(library: str, job: str) -> Iterator[tuple[float, float]]:
    """Each step's seconds and loss."""
    tf, random = library_named(library), np.random.default_rng(1)
    fetches, feeds = JOBS[job](tf, Weights(tf))
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    while True:
        fed, start = feeds(random), time.perf_counter()
        loss = session.run(fetches, fed)[0]
        yield time.perf_counter() - start, float(loss)


def begin(library: str, job: str, cache: str) -> float:
    """Gives the first step's seconds."""
    global _steps
    os.environ |= {"POCL_CACHE_DIR": cache, "TS_OPENCL_CACHE": cache, "CUDA_CACHE_PATH": cache}
    _steps = steps_of(library, job)
    return next(_steps)[0]


def go_on(count: int) -> list[tuple[float, float]]:
    return list(itertools.islice(_steps, count))


def compare(job: str, cache: str, options: argparse.Namespace) -> tuple[float, float, float, bool]:
    """Our first step's seconds, each library's mean over the later ones, and whether the losses agree."""
    with Interpreter() as ours, Interpreter(options.peers) as theirs:
        first = ours.call("changing_shapes:begin", "tensor_stream", job, cache)
        theirs.call("changing_shapes:begin", "tensorflow", job, cache)
        turns = [
            [each.call("changing_shapes:go_on", _STEPS_IN_A_TURN) for each in (ours, theirs)]
            for _ in range(options.steps // _STEPS_IN_A_TURN)
        ]
    seconds, losses = np.transpose(turns, (3, 1, 0, 2)).reshape(2, 2, -1)
    return first, *seconds.mean(1), np.allclose(*losses[:, :10], rtol=LOSS_TOLERANCE, atol=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the interpreter that has TensorFlow")
    parser.add_argument("--steps", type=int, default=1000)
    options = parser.parse_args()
    print("job       cache  first step, s  ms a step  TensorFlow  ratio")
    for job in options.jobs:
        with tempfile.TemporaryDirectory() as cache:
            for state in ("cold", "warm"):
                first, ours, theirs, agrees = compare(job, cache, options)
                times = f"{first:15.2f} {ours * 1e3:10.2f} {theirs * 1e3:11.2f}"
                print(f"{job:9} {state} {times} {ours / theirs:5.2f}x", flush=True)
                if not agrees:
                    sys.exit(f"the losses differ by more than {LOSS_TOLERANCE:.1%} on {job}")


if __name__ == "__main__":
    main()
