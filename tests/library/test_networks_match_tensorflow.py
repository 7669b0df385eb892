import json

import numpy as np
import pytest

import tensor_stream as tf
from fixtures.layers import programs
from support import assert_close

RECORDED = json.loads(programs.RECORDED.read_text())


@pytest.mark.large
@pytest.mark.parametrize("program", programs.TRAINING)
def test_ten_steps_of_training_give_tensorflows_losses(session, program):
    assert_close(program(tf, session), np.float32(RECORDED[program.__name__]))


@pytest.mark.parametrize("program", programs.VALUES)
def test_values_are_tensorflows(reference, program):
    np.testing.assert_allclose(program(tf, reference), RECORDED[program.__name__], rtol=2e-5, atol=2e-6)


def test_variables_have_tensorflows_names_shapes_and_order():
    assert programs.variable_names(tf, None) == RECORDED["variable_names"]
