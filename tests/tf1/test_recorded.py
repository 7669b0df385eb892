"""Variables, values and gradients, against what TensorFlow 1.15 gives."""

import json

import numpy as np
import pytest

import tensor_stream as tf
from fixtures.contrib import recording

PROGRAMS, RECORDED = recording.programs(), json.loads(recording.RECORDED.read_text())
ON_OPENCL = "crf", "beam_search_with_penalties"


@pytest.mark.parametrize(
    ("name", "evaluator"),
    [
        *((name, "reference") for name in PROGRAMS),
        *(pytest.param(name, "opencl", marks=pytest.mark.on_device) for name in ON_OPENCL),
    ],
)
def test_a_program_gives_tensorflows_results(name, evaluator):
    with tf.Session(evaluator=evaluator) as session:
        got, expected = recording.observe(tf, session, PROGRAMS[name]), RECORDED[name]
    assert (got["variables"], got["names"]) == (expected["variables"], expected["names"])
    assert [kind for kind, *_ in got["values"]] == [kind for kind, *_ in expected["values"]]
    for place, ((_, *found), (_, *wanted)) in enumerate(zip(got["values"], expected["values"])):
        tolerance = 1e-4 * max([0.1, *(abs(x) for x in wanted if np.isfinite(x))])
        np.testing.assert_allclose(found, wanted, atol=tolerance, err_msg=f"result {place}")
