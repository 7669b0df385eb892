import subprocess
import sys
from operator import attrgetter

import pytest

import tensor_stream as tf
from support import ROOT


def test_the_rarer_functions_load_on_first_use():
    loaded = "print('tensor_stream._src.ops.linalg.einsum' in sys.modules)"
    program = f"import sys, tensor_stream as tf; hasattr(tf, '__wrapped__'); {loaded}; tf.einsum; {loaded}"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False", "True"]


def test_the_catalog_is_listed_and_shadows_nothing():
    assert {"one_hot", "newaxis", "matmul"} <= set(dir(tf))
    program = "import tensor_stream as tf; names = [*vars(tf), *tf.__getattr__.names]; print(len(names), len({*names}))"
    count, distinct = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert count == distinct


def test_building_a_graph_loads_neither_the_engine_nor_plugins():
    program = """
import sys, tensor_stream as tf
tf.train.AdamOptimizer().minimize(tf.Variable(1.0) ** 2)
assert "Session" in dir(tf) and "exponential_decay" in dir(tf.train)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not [name for name in loaded if {"planning", "runtime", "plugins", "pluggy"} & set(name.split("."))]


@pytest.mark.parametrize("namespace", ["math", "linalg", "random", "image"])
def test_a_namespace_has_only_functions_and_names_what_it_lacks(namespace):
    module = getattr(tf, namespace)
    assert all(callable(getattr(module, name)) for name in module.__all__)
    with pytest.raises(AttributeError, match=rf"has no tf\.{namespace}\.absent"):
        _ = module.absent


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("estimator.BaselineClassifier", "BaselineClassifier"),
        ("nn.ctc_loss_v2", "ctc_loss_v2"),
        ("nn.absent", None),
        ("matmull", None),
    ],
)
def test_a_missing_name_points_to_the_differences_only_if_they_help(name, row):
    with pytest.raises(AttributeError, match=f"^TensorStream has no tf.{name}") as raised:
        attrgetter(name)(tf)
    absences = (ROOT / "docs/differences.md").read_text("utf-8").partition("### Not present")[2].partition("###")[0]
    assert ("docs/differences.md#not-present" in str(raised.value)) == (row is not None and row in absences)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("train.Server", "ts-mpi"),
        ("complex64", "two tensors"),
        ("contrib.factorization", "scikit-learn's KMeans"),
        ("contrib.tensor_forest", "scikit-learn's ensembles"),
    ],
)
def test_what_is_left_out_says_what_to_use_instead(name, advice):
    with pytest.raises(AttributeError, match=f"^TensorStream has no tf.{name}: .*{advice}"):
        attrgetter(name)(tf)


@pytest.mark.parametrize("make", [lambda: tf.constant([1j]), lambda: tf.placeholder("complex64")])
def test_complex_values_and_dtypes_say_what_to_use_instead(make):
    with pytest.raises(TypeError, match=r"TensorStream has no complex.*two tensors"):
        make()


def test_uninitialized_variables_are_reported(reference):
    first, _ = tf.Variable(1, name="first"), tf.Variable(2, name="second")
    reference.run(first.initializer)
    assert reference.run(tf.report_uninitialized_variables()).tolist() == [b"second"]
    reference.run(tf.initialize_all_variables())
    assert reference.run(tf.report_uninitialized_variables()).size == 0


def test_a_tuple_waits_for_all_its_members(reference):
    count = tf.Variable(0)
    first, nothing, _ = tf.tuple([tf.constant(1), None, count.assign_add(1)])
    reference.initialize()
    assert (reference.run(first), nothing, reference.run(count)) == (1, None, 1)


def test_asserting_that_variables_have_values(reference):
    check = tf.assert_variables_initialized([tf.Variable(1, name="late")])
    with pytest.raises(tf.errors.FailedPreconditionError, match="late"):
        reference.run(check)
    reference.initialize()
    assert reference.run(check) is None
