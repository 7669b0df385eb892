"""Kills savers at random moments, and checks what each leaves. It runs in a process of its own, which forks."""

import os
import random
import signal
import sys
import time
from pathlib import Path

import numpy as np

import tensor_stream as tf

folder, kills = Path(sys.argv[1]), int(sys.argv[2])
step = tf.Variable(0)
counts = tf.Variable(tf.zeros([200_000], tf.int32))
advance = tf.group(step.assign_add(1), counts.assign_add(tf.ones_like(counts)))
saver = tf.train.Saver(max_to_keep=1)
session = tf.Session(evaluator="reference")
session.run(tf.global_variables_initializer())


def save(overwriting):
    session.run(advance)
    saver.save(session, folder / "model", None if overwriting else step)


def save_until_killed(overwriting, pipe):
    try:
        os.write(pipe, b"started\n")
        while True:
            save(overwriting)
            os.write(pipe, b"saved\n")
    finally:
        os._exit(1)


save(overwriting=True)
start = time.perf_counter()
save(overwriting=True)
duration, moments, interrupted = time.perf_counter() - start, random.Random(0), 0
for kill in range(kills):
    before = session.run(step)
    saver.recover_last_checkpoints([tf.train.latest_checkpoint(folder)])
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        save_until_killed(kill // 5 % 2 == 0, writing)
    os.close(writing)
    with os.fdopen(reading) as reports:
        reports.readline()
        time.sleep(moments.uniform(0, 3 * duration))
        os.kill(child, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "a save failed"
        finished = len(reports.readlines())
    saver.restore(session, tf.train.latest_checkpoint(folder))
    assert session.run(step) - before in (finished, finished + 1)
    assert np.all(session.run(counts) == session.run(step))
    leftovers = len(list(folder.glob("*.partial")))
    assert leftovers <= 1
    interrupted += leftovers
print(interrupted)
