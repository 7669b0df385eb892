"""Trains up to a step on this rank's share of each batch, from the last checkpoint if any, and saves."""

import sys
from pathlib import Path

import numpy as np

import tensor_stream as tf
import ts_mpi as hvd

BATCH, WORDS = 12, 40
folder, last_step = Path(sys.argv[1]), int(sys.argv[2])

hvd.init()
tf.set_random_seed(hvd.rank())  # only the broadcast makes the ranks start alike
words, labels = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.int32, [None])
membership = tf.placeholder(tf.float32, [None, None])  # of words in sentences
table, weights = tf.Variable(tf.random_normal([WORDS, 4]), name="table"), tf.Variable(tf.random_normal([4, 3]))
bias = tf.Variable(tf.zeros([3]), name="bias")
logits = tf.tanh(membership @ tf.gather(table, words)) @ weights + bias
loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
global_step = tf.train.get_or_create_global_step()
optimizer = hvd.DistributedOptimizer(tf.train.MomentumOptimizer(0.3, 0.9))
gradients = optimizer.compute_gradients(loss, [table, weights, bias][:: -1 if hvd.rank() else 1])
assert [isinstance(grad, tf.IndexedSlices) for grad, _ in gradients].count(True) == 1
train = optimizer.apply_gradients(gradients, global_step)
saver = tf.train.Saver()

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    if hvd.rank() == 0 and (latest := tf.train.latest_checkpoint(folder)):
        saver.restore(session, latest)
    session.run(hvd.broadcast_global_variables(0))
    for step in range(session.run(global_step), last_step):
        random = np.random.default_rng(step)
        batch = [
            (random.integers(WORDS, size=4 if at > 8 + step % 2 else 3), random.integers(3)) for at in range(BATCH)
        ]
        sentences, classes = zip(*batch[hvd.rank() * BATCH // hvd.size() :][: BATCH // hvd.size()])
        members = np.repeat(np.eye(len(sentences)), list(map(len, sentences)), axis=1)
        session.run(train, {words: np.concatenate(sentences), membership: members, labels: classes})
    np.savez(
        f"{folder}-{hvd.rank()}", **session.run({variable.op.name: variable for variable in tf.global_variables()})
    )
    if hvd.rank() == 0:
        saver.save(session, folder / "model", global_step)
