import json

import pytest

import tensor_stream as tf
from support import normal


@pytest.fixture(params=["reference", "opencl"])
def profiled(request):
    x = tf.placeholder(tf.float32, [None, 8])
    hidden = tf.tanh(tf.matmul(x, normal(8, 6), name="product") * 2, name="squashed")
    total = tf.reduce_sum(hidden, 0, name="total")
    session = tf.session(request.param, profile_enabled=True)
    assert session.profile is None
    for _ in range(2):
        session.run(total, {x: normal(9000, 8)})
    return request.param, session.profile, session.explain(total, {x: normal(9000, 8)})


def test_each_launch_of_the_last_run_lists_its_ops(profiled):
    evaluator, profile, explained = profiled
    launches = [entry for entry in profile.entries if entry.ops]
    assert (len(launches), len(profile.entries)) == (explained.launches, explained.launches + explained.transfers)
    assert {entry.device for entry in launches} == {f"/ts:{evaluator}:0"}
    assert launches[0].ops == (("product", "mul", "squashed") if evaluator == "opencl" else ("product",))
    assert (launches[0].shape, launches[-1].ops) == ((9000, 6), ("total",))
    assert all(entry.seconds >= 0 for entry in launches)

    assert "MatMul" in str(profile)
    assert json.loads(profile.to_json())["entries"][-1 - bool(explained.transfers)]["types"] == ["Sum"]
    events = json.loads(profile.to_chrome_trace())["traceEvents"]
    assert [event["dur"] for event in events if event["ph"] == "X"] == [x.seconds * 1e6 for x in profile.entries]


def test_options_profile_one_run_with_all_its_iterations():
    result = tf.while_loop(lambda x: x < 100, lambda x: tf.square(x, name="step"), [2.0])
    session, metadata = tf.Session(evaluator="reference"), tf.RunMetadata()
    assert session.run(result) == 256
    assert session.profile is None
    session.run(result, options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), run_metadata=metadata)
    (device,) = metadata.step_stats.dev_stats
    assert [node.node_name for node in device.node_stats].count("while/step") == 3
