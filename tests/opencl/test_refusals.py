"""What happens when a device refuses a kernel, fails in the middle of a run, or would take too long over one launch."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest

import tensor_stream as tf
from opencl_support import first_target
from support import assert_all_close, assert_close, integers, normal
from ts_opencl.codegen import launches
from ts_opencl.codegen.cpu.schedule import CpuSchedule
from ts_opencl.codegen.gpu.instructions import MMA
from ts_opencl.codegen.gpu.schedule import GpuSchedule
from ts_opencl.codegen.schedule import Limits
from ts_opencl.runtime import building, driver
from ts_opencl.runtime.programs import Programs
from ts_opencl.runtime.staging import Staging

SMALL = Limits(cores=4, vector_bytes=16, local_bytes=16 * 1024, argument_bytes=1024)


@pytest.fixture
def device(monkeypatch):
    """The driver, which remembers nothing of the test."""
    own = first_target().driver
    monkeypatch.setattr(own, "programs", Programs(own.programs.builder))
    for name in ("proven", "refused"):
        monkeypatch.setattr(own, name, set())
    return own


def sum_and_product(session):
    x = session.feed(normal(7, 300))
    sums = tf.reduce_sum(x, 1, keepdims=True)
    return sums @ tf.ones([1, 9]), np.tile(normal(7, 300).sum(1, keepdims=True), 9)


def group_sizes(compiled):
    return [launch.kernel.group_size for launch in compiled[-1].launches]


def test_only_the_kernel_that_is_limited_gets_smaller_groups(opencl, compiled, follow, device, monkeypatch):
    follow(GpuSchedule(SMALL), CpuSchedule(SMALL))
    y, expected = sum_and_product(opencl)
    opencl.explain(y, opencl.feeds)
    limited = compiled[0].launches[0].kernel.name
    monkeypatch.setattr(building, "largest_group", lambda kernel, _: 96 if kernel.function_name == limited else 256)
    assert_all_close([opencl.run(y), opencl.run(y)], [expected] * 2)
    assert group_sizes(compiled) == [64, 256]


@pytest.mark.parametrize("what", ["launch", "build"])
def test_a_refusal_tries_smaller_groups(opencl, compiled, follow, device, monkeypatch, what):
    follow(GpuSchedule(SMALL), CpuSchedule(SMALL))
    launch, digest = cl.enqueue_nd_range_kernel, launches._digest
    if what == "launch":
        monkeypatch.setattr(cl, "enqueue_nd_range_kernel", lambda *all: launch(*all[:3], (min(all[3][0], 128),)))
    else:
        monkeypatch.setattr(launches, "_digest", lambda *texts: digest(*texts) + "!" * ("size(256" in "".join(texts)))
    y, expected = sum_and_product(opencl)
    assert_close(opencl.run(y), expected)
    assert group_sizes(compiled) == [128, 128]


def test_the_last_resort_is_groups_of_one(opencl, compiled, follow, device, monkeypatch):
    follow(GpuSchedule(SMALL), CpuSchedule(SMALL))
    monkeypatch.setattr(building, "largest_group", lambda *_: 16)
    y, expected = sum_and_product(opencl)
    with pytest.warns(RuntimeWarning, match="/ts:opencl:0 gives a kernel only 16 work-items in a group"):
        assert_close(opencl.run(y), expected)
    assert set(group_sizes(compiled)) == {1}


def test_a_failed_build_is_an_op_error_with_the_log(opencl, follow, monkeypatch):
    follow(CpuSchedule(SMALL))
    y = tf.negative(opencl.feed(normal(3)), name="negated")
    with monkeypatch.context() as patch:
        patch.setattr(launches, "_PREAMBLE", "no_such_type x;")
        with pytest.raises(tf.errors.InternalError, match=r"(?s)Neg 'negated'.*cannot build a kernel.*no_such_type"):
            opencl.run(y)
    assert_close(opencl.run(tf.identity(y)), -normal(3))


@pytest.mark.parametrize("fault", ["cannot build a kernel", "gets a product wrong"])
def test_an_instruction_that_fails_its_proof_gives_way(opencl, compiled, follow, device, monkeypatch, fault):
    follow(GpuSchedule(replace(SMALL, local_bytes=32 * 1024, instructions=(MMA,))))
    kernels = Programs.kernels

    def spoilt(source):
        parts = (re.sub(r"(#define \w+\(.*?\)) (\\\n)? *asm(.*\\\n)*.*", rf"\1 {text}", part) for part in source.parts)
        return source._replace(parts=tuple(parts))

    text = "no_such_function()" if fault.startswith("cannot") else ""
    monkeypatch.setattr(Programs, "expect", lambda *_: None)
    monkeypatch.setattr(Programs, "kernels", lambda self, sources, user: kernels(self, [*map(spoilt, sources)], user))
    monkeypatch.setattr(device.programs.builder.disk, "write", lambda *_: None)
    monkeypatch.setattr(device.programs.builder, "stored", lambda _: {})
    a = integers(-2, 3, 24, 24, dtype="float16")
    x = opencl.feed(a)
    with pytest.warns(RuntimeWarning, match=f"{fault}.*so its products do without mma.sync") as warned:
        assert_all_close([opencl.run(x @ x), opencl.run(x @ x @ x)], [a @ a, a @ a @ a])
    assert len(warned) == 1
    assert "mma" not in compiled[-1].source


def two_updates(session):
    """The second waits for the first, in a launch of its own."""
    first, second = (tf.Variable(np.ones((300, 300), np.float32)) for _ in range(2))
    amount = tf.reduce_sum(session.feed(np.ones((300, 300), np.float32)), 0)
    step = second.assign_add(tf.transpose(first.assign_add(tf.transpose(tf.tile([amount], [300, 1])))))
    session.initialize()
    return [first, second], step.op


def fail_at(number, device, patch):
    launch, count = device._launch, itertools.count()
    patch.setattr(
        device, "_launch", lambda kernel, *grid: launch(kernel, *(grid if next(count) != number else [(3,)] * 2))
    )


def test_a_launch_that_fails_before_any_update_changes_nothing(opencl, device, monkeypatch):
    variables, step = two_updates(opencl)
    with monkeypatch.context() as patch:
        fail_at(1, device, patch)
        with pytest.raises(tf.errors.InternalError, match=r"cannot run a kernel.*WORK_GROUP_SIZE"):
            opencl.run(step)
    assert (np.array(opencl.run(variables)) == 1).all()


def test_variables_that_are_half_updated_refuse_to_be_read(opencl, device, monkeypatch, tmp_path):
    variables, step = two_updates(opencl)
    saver = tf.train.Saver()
    opencl.run(step)
    expected, path = opencl.run(variables), saver.save(opencl, str(tmp_path / "model"))
    with monkeypatch.context() as patch:
        fail_at(opencl.explain(step, opencl.feeds).launches - 1, device, patch)
        with pytest.raises(tf.errors.InternalError, match="cannot run a kernel"):
            opencl.run(step)
    for action in (lambda: opencl.run(variables[1]), lambda: opencl.run(step), lambda: saver.save(opencl, path)):
        with pytest.raises(tf.errors.DataLossError, match="restore the variables"):
            action()
    saver.restore(opencl, path)
    assert_all_close(opencl.run(variables), expected)
    opencl.run(step)


def test_a_reset_is_an_error_and_never_stale_data(opencl, device, monkeypatch):
    variable = tf.Variable(tf.range(3.0))
    y = opencl.feed(normal(3)) * variable
    opencl.initialize()
    with monkeypatch.context() as patch:
        patch.setattr(driver, "_STATUS", lambda event: cl.status_code.OUT_OF_RESOURCES)
        with pytest.raises(tf.errors.InternalError, match="has stopped a kernel, as it does when it is reset"):
            opencl.run(y)
    with pytest.raises(tf.errors.DataLossError):
        opencl.run(y)
    opencl.initialize()
    assert_close(opencl.run(y), normal(3) * np.arange(3, dtype=np.float32))


def test_long_launches_go_in_pieces(opencl, follow, device, monkeypatch):
    follow(GpuSchedule(SMALL))
    launch, offsets = device._launch, []
    monkeypatch.setattr(device, "work_allowed", 4000)
    monkeypatch.setattr(device, "_launch", lambda *all: offsets.append(all[3:]) or launch(*all))
    x, a = tf.placeholder(tf.float32, [None, 40]), normal(40, 150)
    fetches = [x @ a, -x]
    for rows in (130, 250, 140):
        offsets.clear()
        assert_all_close(opencl.run(fetches, {x: normal(rows, 40)}), [normal(rows, 40) @ a, -normal(rows, 40)])
        assert len(set(offsets)) > 4


@pytest.mark.parametrize("shape", [(1, 1025, 1), (2, 1300, 3), pytest.param((1, 300_000, 1), marks=pytest.mark.large)])
def test_no_work_item_has_a_whole_long_running_total(opencl, compiled, follow, shape):
    follow(GpuSchedule(SMALL))
    x = integers(-9, 9, *shape)
    assert_close(opencl.run(tf.cumsum(opencl.feed(x), 1)), np.cumsum(x, 1, dtype=np.int32))
    assert compiled[-1].launches[0].tasks[0].routine.items >= x.size / 256


@pytest.mark.large
def test_nor_a_whole_long_segment(opencl, compiled, follow):
    follow(GpuSchedule(SMALL))
    ids, rows = np.maximum(integers(-1, 9, 70_000), 0) // 8 * 2 - (np.arange(70_000) < 3000), integers(0, 9, 70_000, 2)
    ids = ids.astype(np.int32)
    expected = np.array([rows[ids == at].sum(0) for at in range(3)], np.int32)
    assert_close(opencl.run(tf.unsorted_segment_sum(opencl.feed(rows), opencl.feed(ids), 3)), expected)
    routines = [task.routine for launch in compiled[-1].launches for task in launch.tasks if task.routine]
    assert [each.template for each in routines].count("segment_sums") == 2


def test_a_large_array_is_staged_whole(device):
    array, staging = integers(0, 2**30, 9_000_001), Staging(device.queue)
    for _ in range(2):
        array += 1
        staging.write((uploaded := device.heap.empty(array.shape, array.dtype)).buffer, array)
        np.testing.assert_array_equal(device.download(uploaded), array)
