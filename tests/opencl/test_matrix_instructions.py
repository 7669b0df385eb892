"""Half-precision products on each matrix instruction. Small whole numbers make every sum exact."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, integers, normal
from tensor_stream.backend import dtypes
from ts_opencl.codegen.gpu.instructions import MMA, SHORT_MMA, WGMMA
from ts_opencl.codegen.schedule import Schedule
from ts_opencl.lowering import attention

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("not_on_pocl")]

KINDS = {"wgmma-bf16": (WGMMA, "bfloat16"), "mma-bf16": (MMA, "bfloat16"), "short-f16": (SHORT_MMA, "float16")}
MORE_KINDS = {"wgmma-f16": (WGMMA, "float16"), "mma-f16": (MMA, "float16")}


def large(*values, **options):
    return pytest.param(*values, marks=pytest.mark.large, **options)


@pytest.fixture(
    params=[
        *(pytest.param(kind, id=name) for name, kind in KINDS.items()),
        *(large(kind, id=name) for name, kind in MORE_KINDS.items()),
    ]
)
def dtype(request, offer, compiled):
    instruction, name = request.param
    offer(instruction, cores=1)
    yield tf.as_dtype(name).numpy
    assert any(used is instruction for launch in compiled[-1].launches for used, _ in launch.instructions)


def stored(session, dtype, *shapes):
    arrays = [integers(-1, 2, *shape, dtype="float32", seed=at) for at, shape in enumerate(shapes)]
    variables = [tf.Variable(array.astype(dtype)) for array in arrays]
    session.initialize()
    return arrays, variables


@pytest.mark.parametrize(
    ("rows", "columns", "depth"),
    [(24, 16, 40), (13, 7, 9), large(72, 36, 136), large(136, 130, 24), large(200, 264, 520), large(40, 72, 2056)],
)
def test_each_transposition(opencl, dtype, rows, columns, depth):
    (a, b), _ = stored(opencl, dtype, (rows, depth), (depth, columns))
    lefts, rights = ([tf.Variable(each.astype(dtype)) for each in (x, x.T)] for x in (a, b))
    opencl.initialize()
    products = [tf.matmul(lefts[i], rights[j], i, j) for i in (0, 1) for j in (0, 1)]
    np.testing.assert_array_equal(opencl.run(products), [(a @ b).astype(dtype)] * 4)


@pytest.mark.large
@pytest.mark.parametrize("height", [64, 128])
@pytest.mark.parametrize("width", [16, 32, 64, 128, 192, 256])
def test_each_tile(opencl, dtype, monkeypatch, height, width):
    monkeypatch.setattr(Schedule, "choices_for", lambda *_: {"height": height, "width": width})
    (a, b), (x, y) = stored(opencl, dtype, (328, 328), (328, 328))
    got = opencl.run([x @ y, tf.matmul(x, y, True, True)])
    np.testing.assert_array_equal(got, np.array([a @ b, a.T @ b.T]).astype(dtype))


@pytest.mark.parametrize(("channels", "stride"), [(8, 2), large(3, 2), large(40, 1)])
def test_a_convolution_and_its_gradients(opencl, reference, dtype, channels, stride):
    side = 6 // stride
    _, (x, w, dy) = stored(opencl, dtype, (1, 6, 6, channels), (3, 3, channels, 8), (1, side, side, 8))
    reference.initialize()
    y = tf.nn.conv2d(x, w, stride, "SAME")
    results = [tf.nn.relu(y), *tf.gradients(y, [x, w], dy)]
    for got, expected in zip(opencl.run(results), reference.run(results)):
        np.testing.assert_array_equal(got, expected)


def test_the_epilogue_sums_the_columns(opencl, dtype, compiled):
    (a, b), (x, y) = stored(opencl, dtype, (150, 16), (16, 40))
    product = tf.cast(x @ y, tf.float32)
    got = opencl.run([product, tf.reduce_sum(product * product, 0)])
    assert_all_close(got, [a @ b, np.square(a @ b).sum(0)])
    assert compiled[-1].launches[0].tasks[0].extent


@pytest.mark.parametrize("sizes", [(17, 18, 8), large((150, 200, 64)), large((128, 128, 128))])
@pytest.mark.parametrize(("instruction", "name"), [KINDS["mma-bf16"], large(*KINDS["short-f16"])], ids=["mma", "short"])
def test_attention(opencl, reference, offer, compiled, monkeypatch, instruction, name, sizes):
    offer(instruction)
    monkeypatch.setattr(attention, "_WORTH_FUSING", 0)
    queries, keys, depth = sizes
    inputs = [tf.constant(normal(1, rows, 1, depth, seed=at)) for at, rows in enumerate((queries, keys, keys))]
    y = tf.nn.dot_product_attention(*inputs, is_causal=True)
    y.graph._scaled_losses.add(loss := y * y)  # or float16 would leave the gradients in float32
    fetches = [y, *tf.gradients(loss, inputs)]
    with tf.Session(evaluator="opencl", precision=name) as session:
        for got, expected in zip(session.run(fetches), reference.run(fetches)):
            assert np.linalg.norm(got - expected) < 2 * float(dtypes.finfo(name).eps) * np.linalg.norm(expected)
    assert [bool(launch.instructions) for launch in compiled[-1].launches if launch.tasks[0].attention] == [True] * 2
