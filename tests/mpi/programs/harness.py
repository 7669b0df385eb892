"""Runs a program's `check_` functions on every rank, each in a new graph and session. Arguments may choose some."""

import sys

import tensor_stream as tf
import ts_mpi as hvd


def run_checks(names):
    for name, check in list(names.items()):
        if name.startswith(tuple(sys.argv[1:]) or "check_"):
            with tf.Graph().as_default(), tf.Session() as session:
                check(session)
    print(f"rank {hvd.rank()} of {hvd.size()} passed")
