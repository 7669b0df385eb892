import collections

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal


def test_results_nest_like_the_fetches(session):
    x, pair = session.feed(2.0, "float32"), collections.namedtuple("pair", "a b")
    tf.add(x, 1, name="sum")
    got = session.run({"list": [x, (x * 2, tf.no_op())], "named": pair("sum:0", "sum")})
    assert got == {"list": [2, (4, None)], "named": pair(3, None)}
    assert type(got["list"][0]) is np.float32
    assert type(got["named"]) is pair


def test_any_tensor_can_be_fed(session):
    hidden = tf.placeholder(tf.float32, [2]) * 2
    assert (hidden + 1).eval({hidden.name: [10, 20]}).tolist() == [11, 21]


@pytest.mark.parametrize(
    "disguise",
    [np.asfortranarray, np.ndarray.tolist, lambda a: a.astype(">f8"), lambda a: np.repeat(a, 2, 1)[:, ::2]],
    ids=["transposed", "list", "big-endian", "strided"],
)
def test_feeds_of_any_layout(session, disguise):
    x = tf.placeholder(tf.float32, [None, 3])
    assert_close(session.run(x + 1, {x: disguise(normal(2, 3))}), normal(2, 3) + 1)


def test_bad_feeds(session):
    x, y = tf.placeholder(tf.float32, [None, 3], name="x"), tf.placeholder(tf.float32, [None, 3])
    with pytest.raises(ValueError, match=r"'x:0'.*\(\?, 3\).*\(2, 4\)"):
        session.run(x, {x: np.zeros((2, 4))})
    with pytest.raises(TypeError, match="a fed value must be"):
        session.run(x, {x: y})
    with pytest.raises(tf.errors.InvalidArgumentError, match="Placeholder 'x': this placeholder needs a value"):
        session.run(x + 1)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)AddV2.*\(2, 3\) and \(4, 3\).*test_session\.py"):
        session.run(x + y, {x: np.zeros((2, 3)), y: np.zeros((4, 3))})


def test_a_new_size_is_not_planned_again(session, planned):
    x, rate = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [])
    y = tf.reduce_sum(x) * rate
    got = [session.run(y, {x: np.ones(size), rate: step}) for step, size in enumerate([3, 3, 4, 3, 4])]
    assert got == [0, 3, 8, 9, 16]
    assert len(planned) == 1


def test_equal_work_is_done_once(session):
    x = session.feed(normal(4, 4))
    assert session.explain(x @ x + x @ x, session.feeds).launches == session.explain(x @ x + x, session.feeds).launches


def test_explaining_runs_nothing(session):
    v = tf.Variable(0.0)
    step = v.assign_add(1)
    session.initialize()
    explanation = session.explain(step)
    assert explanation.placement[step.op.name] == f"/ts:{session.evaluator}:0"
    assert f"{explanation.launches} launches, {explanation.transfers} transfers" in str(explanation)
    assert session.run(v) == 0


def test_a_closed_session(session):
    session.close()
    with pytest.raises(RuntimeError, match="closed"):
        session.run(tf.no_op())
