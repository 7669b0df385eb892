"""Drivers with small limits and with faults. docs/hardware.md has the commands for the whole suite on each."""

import pytest

from opencl_support import CONFORMANCE, RUSTICL, finish, start, start_tests

pytestmark = pytest.mark.slow

ONE_ITEM = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_MAX_WORK_GROUP_SIZE": 1, "TS_OPENCL_SCHEDULE": "gpu"}


@pytest.mark.parametrize("settings", [ONE_ITEM, RUSTICL], ids=["groups of one", "rusticl"])
def test_a_few_conformance_cases(settings):
    assert "2 passed" in finish(start_tests(*CONFORMANCE, "-k", "[Max-int32] or [FloorDiv-int64]", **settings))


@pytest.mark.parametrize("limit", ["--max-wgsize 64", "--local-mem-size 16384", "--local-mem-size 1024"])
def test_small_limits(tmp_path, limit):
    program = """
        random, fetches = np.random.default_rng(0), []
        for dtype in ("float32", "float64"):
            images, filters, weights = (random.random(n).astype(dtype) for n in [(1, 4, 4, 2), (2, 2, 2, 3), (3, 20)])
            hidden = tf.reshape(tf.nn.conv2d(images, filters, 1, "VALID"), [9, 3])
            fetches.append(tf.nn.softmax(hidden @ weights))
        np.testing.assert_allclose(session.run(fetches), tf.Session(evaluator="reference").run(fetches), rtol=1e-4)
    """
    log = tmp_path / "oclgrind.log"
    finish(start(program, under=["oclgrind", *limit.split(), "--log", str(log)], TS_OPENCL_SCHEDULE="gpu"))
    assert log.read_text()[:4000] == ""


def test_rusticl_is_right_or_refuses():
    """It has no float64, and gives a work-item 65,535 rounds of all its loops together."""
    program = """
        assert "llvmpipe" in session.list_devices()[-1].physical_device_desc
        data = np.random.default_rng(0).integers(-3, 4, (2, 10**6)).astype("float32")
        x = tf.placeholder(tf.float32, [2, None])
        fetches = [tf.reduce_sum(x, 1), tf.matmul(x, x, transpose_b=True), tf.cumsum(x, 1)]
        assert list(session.explain(fetches, {x: data}).devices) == ["/ts:opencl:0"]
        for got, expected in zip(session.run(fetches, {x: data}), [data.sum(1), data @ data.T, data.cumsum(1)]):
            np.testing.assert_array_equal(got, expected)

        last = tf.Variable([0.0, 0.0])
        halves = tf.reshape(x, [2, 2, -1])
        products = tf.matmul(halves, tf.ones_like(halves), transpose_b=True, name="deep")
        step = last.assign_add(tf.reduce_sum(products, [1, 2]) / 2)
        session.run(last.initializer)
        with pytest.raises(tf.errors.UnimplementedError, match="'deep': llvmpipe.* ends long loops early"):
            session.run(step, {x: data})
        assert session.run(step, {x: data[:, :30000]}).tolist() == data[:, :30000].sum(1).tolist()
        assert list(tf.Session().explain(step, {x: data}).devices) == ["/ts:reference:0"]

        wide = tf.Variable(np.array([1 + 2**-40, 2]))
        with pytest.warns(RuntimeWarning, match="run on /ts:reference:0, since /ts:opencl:0 has no float64"):
            session.run(wide.initializer)
            assert session.run(wide.assign_sub(tf.cast(last * 0 + 1, tf.float64))).tolist() == [2**-40, 1]
    """
    finish(start(program, **RUSTICL))
