"""3x3 convolutions by minimal filtering keep float32's tolerance."""

import pytest

import tensor_stream as tf
from opencl_support import first_target
from support import assert_all_close, normal
from ts_opencl.codegen.cpu.schedule import CpuSchedule
from ts_opencl.lowering import winograd


def with_gradients(session, shape, filters, padding):
    x, w = session.feed(normal(*shape) + 1), tf.constant(normal(3, 3, shape[3], filters))
    y = tf.nn.conv2d(x, w, 1, padding)
    return [y, *tf.gradients(tf.sin(y / 30), [x, w])]


def uses_it(compiled):
    return any(
        task.routine and task.routine.template == "winograd"
        for launch in compiled[-1].launches
        for task in launch.tasks
    )


@pytest.mark.parametrize(("side", "padding"), [(2, "VALID"), (4, "SAME"), (4, [[0, 0], [3, 0], [1, 2], [0, 0]])])
def test_tiles_that_overhang(opencl, reference, compiled, follow, monkeypatch, side, padding):
    follow(CpuSchedule(first_target().limits))
    monkeypatch.setattr(winograd, "tile_side", lambda *_: side)
    fetches = with_gradients(opencl, (2, 7, 5, 8), 24, padding)
    assert_all_close(opencl.run(fetches), reference.run(fetches, opencl.feeds))
    assert uses_it(compiled)


@pytest.mark.large
@pytest.mark.parametrize(
    ("shape", "is_used"), [((3, 30, 30, 64), True), ((2, 14, 14, 256), True), ((1, 2, 2, 256), False)]
)
def test_it_is_used_where_it_saves_work(opencl, reference, compiled, follow, shape, is_used):
    follow(CpuSchedule(first_target().limits))
    fetches = with_gradients(opencl, shape, shape[3], "SAME")
    assert_all_close(opencl.run(fetches), reference.run(fetches, opencl.feeds))
    assert uses_it(compiled) == is_used
