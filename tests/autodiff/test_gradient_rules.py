"""Every gradient rule, against finite differences to the second order."""

import importlib
import pkgutil

import pytest

import gradient_cases
import tensor_stream as tf
from tensor_stream._src.ir.op_def import DEFINITIONS, no_gradient

FAMILIES = [
    importlib.import_module(f"gradient_cases.{each.name}") for each in pkgutil.iter_modules(gradient_cases.__path__)
]
CASES = {name: case for family in FAMILIES for name, case in family.CASES.items()}
NOT_DIFFERENTIABLE = {op_type for family in FAMILIES for op_type in getattr(family, "NOT_DIFFERENTIABLE", ())}


def curved(function):
    """With a sine after it, even a linear op's gradient depends on the input, so that its own rule is needed."""

    def wrapped(*inputs):
        result = function(*inputs)
        return [tf.sin(y) for y in (result if isinstance(result, list) else [result])]

    return wrapped


@pytest.mark.parametrize("name", CASES)
def test_against_finite_differences(name):
    function, *arrays = CASES[name]
    tf.testing.check_gradients(curved(function), *arrays, order=2, evaluator="reference")


def test_every_rule_has_a_case(monkeypatch):
    unused = set()

    def watch(definition):
        rule = definition._gradient

        def watched(*arguments):
            unused.discard(definition.type)
            return rule(*arguments)

        unused.add(definition.type)
        monkeypatch.setattr(definition, "_gradient", watched)

    for definition in DEFINITIONS.values():
        rule = definition._gradient
        if rule not in (None, no_gradient) and rule.__module__.startswith("tensor_stream."):
            watch(definition)
    assert {"MatMul", "MirrorPadGrad"} <= unused
    for function, *arrays in CASES.values():
        inputs = [tf.placeholder(array.dtype, array.shape) for array in arrays]
        grads = tf.gradients(curved(function)(*inputs), inputs)
        tf.gradients([tf.convert_to_tensor(grad) for grad in grads if grad is not None], inputs)
    assert unused <= NOT_DIFFERENTIABLE
