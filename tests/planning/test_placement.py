"""Placement, on two pretend GPUs that count their transfers."""

import threading
from collections import Counter
from contextlib import ExitStack

import numpy as np
import pytest

import tensor_stream as tf
import ts_reference
from support import assert_close, normal
from tensor_stream import backend
from tensor_stream._src.plugins import registry

HOST, FIRST, SECOND = "/ts:reference:0", "/ts:pair:0", "/ts:pair:1"
LARGE = 2**18


class Pair(backend.Evaluator):
    """An array is (device, NumPy array), so that one which misses a transfer is caught."""

    name, api_version = "pair", 1

    def __init__(self):
        self.uploads, self.downloads, self.before_matmul = Counter(), Counter(), lambda: None

    def devices(self):
        types = backend.dtypes.ALL - {tf.float64, tf.string}
        return [backend.Device(self, index, "gpu", "pretend", speed=9 - index, dtypes=types) for index in (0, 1)]

    def to_device(self, array, device):
        self.uploads[device.name, array.shape] += 1
        return device, array.copy()

    def to_host(self, array, device):
        assert array[0] in (device, None)
        self.downloads[device.name, array[1].shape] += 1
        return np.array(array[1])

    def _wrapped(self, kernel):
        def function(*inputs, **attrs):
            (device,) = {device for device, _ in inputs} - {None} or {None}
            if kernel.op_type == "MatMul":
                self.before_matmul()
            return device, kernel.function(*(array for _, array in inputs), **attrs)

        return backend.Kernel(self.name, kernel.op_type, function)

    @backend.hookimpl
    def ts_evaluators(self):
        return [self]

    @backend.hookimpl
    def ts_kernels(self):
        return [self._wrapped(each) for each in ts_reference.ts_kernels() if each.op_type not in ("Callback", "Tan")]


@pytest.fixture(autouse=True)
def pair(monkeypatch):
    plugins, pair = registry.Registry(), Pair()
    plugins.register(ts_reference, "reference")
    plugins.register(pair, "pair")
    monkeypatch.setattr(registry, "_load", lambda: plugins)
    return pair


def place_of(tensor, session=None):
    return (session or tf.Session()).explain(tensor).placement[tensor.op.name]


def some_work():
    return tf.exp(tf.ones([3]))


@pytest.mark.parametrize(
    ("scopes", "name", "device"),
    [
        (["/gpu:1"], "/device:GPU:1", SECOND),
        (["GPU:0"], "/device:GPU:0", FIRST),
        (["/gpu"], "/device:GPU:*", FIRST),
        (["/gpu:1", "/cpu:0"], "/device:CPU:0", HOST),
        (["/gpu:1", "/job:localhost"], "/job:localhost/device:GPU:1", SECOND),
        (["/job:localhost/task:0", "/ts:pair:1"], "/job:localhost/task:0/ts:pair:1", SECOND),
        (["/ts:pair:1", "/gpu:0"], "/device:GPU:0", FIRST),
        (["/gpu:1", ""], "/device:GPU:1", SECOND),
        (["/gpu:1", None], "", HOST),
        (["/gpu:1", lambda op: None], "/device:GPU:1", SECOND),
        ([lambda op: "/gpu:1" if op.node_def.op == "Exp" else op.device, "/gpu:0"], "/device:GPU:1", SECOND),
    ],
)
def test_scopes_combine_as_tensorflows_do(graph, scopes, name, device):
    with ExitStack() as stack:
        for scope in scopes:
            stack.enter_context(tf.device(scope))
        y = some_work()
    assert (y.device, place_of(y)) == (name, device)


def test_colocation_overrides_scopes():
    with tf.device("/gpu:1"):
        leader = tf.Variable([1.0, 2])
    with tf.device("/gpu:0"), tf.colocate_with(leader):
        with tf.device("/cpu:0"):
            follower = some_work()
        with tf.colocate_with(None, ignore_existing=True):
            free = some_work()
    assert (place_of(follower), place_of(free)) == (SECOND, FIRST)


@pytest.mark.parametrize("by_plugin", [False, True])
def test_gradients_and_slots_follow_their_op_and_variable(by_plugin):
    class Policy:
        @backend.hookimpl
        def ts_place(self, node):
            return registry.installed().devices()[2] if node.origin.name in ("far", "far_product") else None

    registry.installed().register(Policy(), "policy")
    with tf.device(None if by_plugin else "/gpu:1"):
        far = tf.Variable(normal(3, 3), name="far")
        hidden = tf.matmul(normal(2, 3), far, name="far_product")
    train = tf.train.AdamOptimizer().minimize(tf.reduce_sum(hidden @ tf.Variable(normal(3, 3), name="near")))
    placement = tf.Session().explain(train).placement
    assert [placement[name] for name in ("far/Adam", "far/Adam_1", "near/Adam")] == [SECOND, SECOND, HOST]
    assert {device for name, device in placement.items() if "far_product_grad" in name} == {SECOND}


def test_config(capsys):
    with tf.device("/gpu:1"):
        y = some_work()
    config = tf.ConfigProto(device_count={"GPU": 1})
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"no device '/device:GPU:1'; there are .*/ts:pair:0 \(pretend\)\n"
    ):
        tf.Session(config=config).run(y)
    config.allow_soft_placement = config.log_device_placement = config.gpu_options.allow_growth = True
    session = tf.Session(config=config)
    session.run(y), session.run([y, y])
    assert capsys.readouterr().err.count(f"Exp: (Exp): {HOST}\n") == 1

    large = tf.exp(tf.ones([LARGE]))
    configs = [tf.ConfigProto(device_count={"GPU": 0}), tf.ConfigProto(gpu_options=tf.GPUOptions("1")), None]
    assert [place_of(large, tf.Session(config=config)) for config in configs] == [HOST, SECOND, FIRST]
    config.graph_options.optimizer_options.global_jit_level = tf.OptimizerOptions.ON_1
    config.graph_options = tf.GraphOptions(optimizer_options=tf.OptimizerOptions(opt_level=tf.OptimizerOptions.L0))
    assert place_of(large, tf.Session(config=config)) == FIRST
    with pytest.raises(AttributeError):
        config.allow_soft_placment = True


def test_a_config_may_ask_for_more_cpus_than_there_are():
    with tf.device("/cpu:2"):
        y = some_work()
    assert place_of(y, tf.Session(config=tf.ConfigProto(device_count={"CPU": 3}))) == HOST
    with pytest.raises(tf.errors.InvalidArgumentError, match="no device '/device:CPU:2'"):
        tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})).run(y)


def test_a_value_crosses_to_a_device_once_a_run(pair):
    x, flag = tf.placeholder(tf.float32, [5, 4]), tf.placeholder(tf.bool, [])
    with tf.device("/gpu:0"):
        first = x * 2
    with tf.device("/gpu:1"):
        second = tf.reduce_sum(first, 0)
    with tf.device("/gpu:0"):
        third = tf.reduce_sum(second * x, 1, keepdims=True)
    with tf.device("/gpu:1"):
        fourth = tf.reduce_sum(first * third)
    with tf.device("/gpu:0"):
        last = tf.cond(flag & (fourth > -1e9), lambda: tf.reduce_sum(x * fourth), lambda: fourth)
    value = normal(5, 4)
    expected = (value * 2 * ((value * 2).sum(0) * value).sum(1, keepdims=True)).sum() * value.sum()
    assert_close(tf.Session().run(last, {x: value, flag: True}), expected)
    assert (pair.uploads[FIRST, (5, 4)], pair.uploads[SECOND, (5, 4)], pair.downloads[FIRST, (5, 4)]) == (1, 1, 1)


@pytest.mark.parametrize("sum_on", ["/gpu:0", "/gpu:1", "/cpu:0"])
def test_independent_work_overlaps(pair, sum_on):
    """Neither product can start until the other has."""
    pair.before_matmul, x, products = threading.Barrier(2, timeout=30).wait, normal(400, 400), []
    for device in ("/gpu:0", "/gpu:1"):
        with tf.device(device):
            products.append(tf.matmul(x, x))
    with tf.device(sum_on):
        total = tf.add_n(products)
    assert_close(tf.Session().run(total), 2 * x @ x)


def test_a_failure_beside_an_update_changes_no_variable():
    with tf.device("/gpu:0"):
        weights = tf.Variable(tf.ones([LARGE]))
    with tf.device("/gpu:1"):
        fails = tf.py_func(lambda x: 1 / 0, [tf.exp(tf.ones([LARGE]))], tf.float32)
    session = tf.Session()
    session.run(weights.initializer)
    with pytest.raises(tf.errors.UnknownError):
        session.run([weights.assign(weights * 2), fails])
    assert session.run(weights).max() == 1


@pytest.mark.parametrize(
    ("dtype", "least", "reason"), [("float32", LARGE, "has no Tan for float32"), ("float64", 9, "has no float64")]
)
def test_large_work_and_float64_warn_that_they_fall_back_and_only_once(dtype, least, reason):
    x, session = tf.placeholder(dtype, [None]), tf.Session(evaluator="pair")
    y = tf.tan(tf.tan(x))
    if least > 9:
        session.run(y, {x: np.ones(9)})
    with pytest.warns(RuntimeWarning, match=f"Tan 'Tan' and its like run on {HOST}, since {FIRST} {reason}") as caught:
        results = [session.run(y, {x: np.ones(size)}) for size in (least, least + 1)]
    assert [warning.filename for warning in caught] == [__file__]
    assert_close(results[0], np.tan(np.tan(np.ones(least, dtype))))


def test_small_runs_between_steps_do_not_take_variables_from_the_device(pair):
    weights, bias = tf.Variable(tf.ones([LARGE])), tf.Variable(tf.ones([7]))
    train = tf.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_mean(weights) + tf.reduce_sum(bias))
    small, session = tf.reduce_max(bias), tf.Session()
    session.run(tf.global_variables_initializer())
    session.run(train)
    pair.uploads.clear()
    assert [(session.run(small), session.run(train))[0] for _ in range(3)] == [0.75, 0.5, 0.25]
    assert place_of(small, session) == HOST
    assert not pair.uploads and pair.downloads == {(FIRST, (7,)): 3}


def test_a_loop_goes_where_its_body_is_worth_and_its_inputs_cross_once(pair):
    x = tf.placeholder(tf.float32, [None, 1])
    total = tf.foldl(lambda total, n: total + n * tf.reduce_sum(x * tf.transpose(x)), tf.constant([1.0, 2, 3]), 0.0)
    session = tf.Session()
    assert session.run(total, {x: np.ones((4, 1))}) == 6 * 16
    assert not pair.uploads
    assert session.run(total, {x: np.ones((512, 1))}) == 6 * 512**2
    assert pair.uploads[FIRST, (512, 1)] == 1
