"""Large graphs, planning that must end, and graphs built in several threads at once."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import tensor_stream as tf
from tensor_stream import backend
from tensor_stream._src.ir.op_def import DEFINITIONS


def calls_for_a_chain(length):
    """How many Python functions it takes to build, differentiate and run one."""
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += 1

    with tf.Graph().as_default():
        sys.setprofile(count)
        try:
            y = x = tf.placeholder(tf.float32, [None])
            for _ in range(length):
                y = tf.negative(y)
            results = tf.Session(evaluator="reference").run([y, *tf.gradients(y, x)], {x: [3]})
        finally:
            sys.setprofile(None)
    assert results == [3, 1]
    return calls


def test_work_is_linear_in_a_chains_length():
    calls_for_a_chain(2)  # loads the plugins
    length = sys.getrecursionlimit() // 4 * 2
    assert calls_for_a_chain(3 * length) < 3.05 * calls_for_a_chain(length)


def test_defaults_and_scopes_belong_to_their_thread():
    everyone = threading.Barrier(8, timeout=30)

    def build(number):
        with tf.Graph().as_default(), tf.Session(evaluator="reference"), tf.variable_scope(f"s{number}"):
            everyone.wait()
            variable = tf.get_variable("v", initializer=number)
            everyone.wait()
            tf.global_variables_initializer().run()
            return [each.name for each in tf.global_variables()], variable.eval()

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(build, range(8))) == [([f"s{number}/v:0"], number) for number in range(8)]


def test_planning_ends_when_a_deciding_value_is_made_anew(reference, request):
    counted = backend.OpDef("CountedUp", lambda x: backend.Spec(x.dtype, ()))
    request.addfinalizer(lambda: DEFINITIONS.pop(counted.type))

    @counted.rewrite
    def rule(x):
        total = backend.planner().known(x + backend.OP_TYPES["Iota"](size=x.size, dtype=x.dtype)).sum()
        return x.like(total)

    assert reference.run(counted.build(reference.feed([5] * 100, "int32"))) == 5450
