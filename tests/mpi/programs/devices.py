"""For two ranks, with two pretend GPUs, and a CPU that belongs to the same evaluator."""

from dataclasses import replace

import numpy as np

import tensor_stream as tf
import ts_mpi as hvd
import ts_reference
from harness import run_checks
from tensor_stream import backend
from tensor_stream._src.plugins.registry import installed


class Pretend(backend.Evaluator):
    name, api_version = "pretend", 1

    def devices(self):
        return [backend.Device(self, at, kind, "", speed=9 - at) for at, kind in enumerate(["gpu", "gpu", "cpu"])]

    def to_device(self, array, device):
        return array

    def to_host(self, array, device):
        return np.array(array)

    @backend.hookimpl
    def ts_evaluators(self):
        return [self]

    @backend.hookimpl
    def ts_kernels(self):
        return [replace(kernel, evaluator=self.name) for kernel in ts_reference.ts_kernels()]


hvd.init()
installed().register(Pretend(), "pretend")


def check_placement(_):
    own, other = hvd.local_rank(), 1 - hvd.local_rank()
    x = tf.placeholder(tf.float32, [2, 2])
    free = x @ tf.Variable(tf.ones([2, 2]))
    with tf.device("/gpu:0"):
        pinned = tf.exp(x)
    for config, expected in [
        (tf.ConfigProto(), (own, 0)),
        (tf.ConfigProto(gpu_options=tf.GPUOptions(visible_device_list=str(own))), (own, own)),
        (tf.ConfigProto(gpu_options=tf.GPUOptions(visible_device_list=str(other))), (other, other)),
        (tf.ConfigProto(device_count={"GPU": 0}, allow_soft_placement=True), (2, 2)),
    ]:
        placement = tf.Session(config=config, evaluator="pretend").explain([free, pinned], {x: np.eye(2)}).placement
        assert [placement[each.op.name] for each in (free, pinned)] == [f"/ts:pretend:{at}" for at in expected]


def check_updates_are_fused_and_in_place(_):
    x, labels = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.int32, [None])
    variables = weights, bias = tf.Variable(tf.ones([4, 3])), tf.Variable(tf.ones([3]))
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=x @ weights + bias)
    pairs = hvd.DistributedOptimizer(tf.train.AdamOptimizer()).compute_gradients(loss)
    train = tf.train.AdamOptimizer().apply_gradients([(tf.check_numerics(g, "gradient"), v) for g, v in pairs])
    evaluator, segments = installed().evaluators["opencl"], []
    compile_segment = evaluator.compile
    evaluator.compile = lambda segment: segments.append(segment) or compile_segment(segment)
    config = tf.ConfigProto(gpu_options=tf.GPUOptions(visible_device_list=str(hvd.local_rank())))
    tf.Session(config=config, evaluator="opencl").explain(train, {x: np.ones([2, 4]), labels: [0, 1]})
    _, update = segments
    assert [node.type for node, _ in update.steps].count("AdamStep") == len(variables)
    assert sum(value.size for value in update.replaces) >= 3 * (4 * 3 + 3)


run_checks(globals())
