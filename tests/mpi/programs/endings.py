"""Rank 1 ends in the way that is named, while rank 0 trains or sleeps."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

import tensor_stream as tf
import ts_mpi as hvd

ending, meanwhile = sys.argv[1:]
if ending == "before init" and os.environ["PMI_RANK"] == "1":
    sys.exit(1)
hvd.init()
weight, divisor = tf.Variable(0), tf.placeholder_with_default(1, [])
total = hvd.allreduce(1)
train = weight.assign_add(total)
session = tf.Session()
session.run(weight.initializer)
session.run(train)
with suppress(SystemExit):
    sys.exit("this one is caught")


def finalize():
    from mpi4py import MPI

    MPI.Finalize()


def fail_after_agreeing():
    with suppress(tf.errors.InvalidArgumentError):
        session.run([train, 1 // (total - 1)])
    time.sleep(1000)


def fail_in_the_exchange():
    np.concatenate = None
    with suppress(TypeError):
        session.run(train)
    time.sleep(1000)


ENDINGS = {
    "raise": lambda: {}["the lost key"],
    "bad feed": lambda: session.run(train, {divisor: [1, 2]}),
    "sys.exit": lambda: sys.exit("out of paper"),
    "os._exit": lambda: os._exit(3),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "finish": sys.exit,
    "finalize": finalize,
    "exchange": fail_in_the_exchange,
    "late": fail_after_agreeing,
}

if hvd.rank() == 1:
    Path("ended").touch()
    ENDINGS[ending]()
elif meanwhile == "trains":
    for _ in range(2):
        session.run(train)
elif meanwhile == "sleeps":
    time.sleep(1000)
else:
    time.sleep(1)
    print("rank 0 has worked on")
