import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close


def test_variables_take_the_variable_scopes_name_and_ops_the_name_scopes():
    with tf.variable_scope("a"):
        pass
    with tf.variable_scope("a") as scope, tf.name_scope("n"), tf.variable_scope("b"):
        assert tf.get_variable("w", [2]).name == "a/b/w:0"
        assert tf.constant(1).name == "a_1/n/b/Const:0"
    assert (scope.name, scope.original_name_scope) == ("a", "a_1/")
    assert tf.get_variable_scope().name == ""


def test_a_scope_object_is_reopened_with_its_own_name_and_settings():
    with tf.variable_scope("a"), tf.variable_scope("b", dtype=tf.float64) as inner:
        pass
    with tf.variable_scope("c", reuse=True), tf.variable_scope(inner):
        w = tf.get_variable("w", [])
        assert (w.name, w.dtype, tf.constant(1).name) == ("a/b/w:0", tf.float64, "c/b/Const:0")
    with tf.variable_scope(inner, reuse=True, auxiliary_name_scope=False):
        assert tf.get_variable("w") is w
        assert tf.constant(1).name == "Const:0"
    assert not inner.reuse


def test_reuse_is_inherited_and_ends_with_its_scope():
    with tf.variable_scope("a") as scope:
        with tf.variable_scope("b"):
            w = tf.get_variable("w", [2], tf.int32)
        scope.reuse_variables()
        with tf.variable_scope("b", reuse=False):
            assert tf.get_variable("w", [None]) is w
    with tf.variable_scope("a") as again:
        assert not again.reuse


def test_a_model_with_default_names_is_shared_by_a_second_visit():
    def layer():
        with tf.variable_scope(None, "layer"):
            return tf.get_variable("w", [1])

    def model():
        with tf.variable_scope("model", reuse=tf.AUTO_REUSE):
            return [layer(), layer()]

    first = model()
    assert [w.name for w in first] == ["model/layer/w:0", "model/layer_1/w:0"]
    assert model() == first == tf.global_variables()


def test_a_scope_lists_its_variables():
    with tf.variable_scope("a") as scope:
        w, count = tf.get_variable("w", []), tf.get_variable("count", [], trainable=False)
    with tf.variable_scope("ab"):
        tf.get_variable("w", [])
    assert (scope.global_variables(), scope.trainable_variables()) == ([w, count], [w])


@pytest.mark.parametrize(
    ("reuse", "name", "arguments", "message"),
    [
        (None, "w", {"shape": [2]}, r"(?s)'a/w' already exists.*test_variable_scopes\.py"),
        (True, "v", {"shape": [2]}, "'a/v' does not exist"),
        (True, "w", {"shape": [3]}, r"shape \(3,\), as it has \(2,\)"),
        (True, "w", {"dtype": tf.int32}, "as int32, as it is float32"),
        (None, "v", {}, "fully known shape"),
        (None, "v", {"shape": [None]}, "fully known shape"),
        (None, "v", {"shape": [1], "initializer": [1.0]}, "leave out `shape`"),
        (None, "v", {"dtype": tf.float64, "initializer": [1]}, "its initializer is int32"),
    ],
)
def test_get_variable_says_what_is_wrong(reuse, name, arguments, message):
    with tf.variable_scope("a"):
        tf.get_variable("w", [2])
    with tf.variable_scope("a", reuse=reuse), pytest.raises(ValueError, match=message):
        tf.get_variable(name, **arguments)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"name_or_scope": None}, TypeError, "needs a name"),
        ({"name_or_scope": 3}, TypeError, "got int"),
        ({"name_or_scope": "a", "reuse": "yes"}, ValueError, "not 'yes'"),
        ({"name_or_scope": None, "default_name": "d", "reuse": True}, ValueError, "reuse needs a name"),
    ],
)
def test_variable_scope_says_what_is_wrong(arguments, error, message):
    with pytest.raises(error, match=message), tf.variable_scope(**arguments):
        pass


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (lambda: {"shape": 2, "dtype": tf.int64}, np.int64([0, 0])),
        (lambda: {"shape": [1], "dtype": tf.bool}, [False]),
        (lambda: {"shape": [1], "initializer": tf.ones_initializer}, np.float32([1])),
        (lambda: {"shape": [3], "initializer": tf.constant_initializer([1, 2])}, np.float32([1, 2, 2])),
        (lambda: {"shape": [1], "initializer": lambda shape, dtype: tf.ones(shape, dtype)}, np.float32([1])),
        (lambda: {"shape": [], "initializer": lambda shape, dtype, partition_info: 2.0}, np.float32(2)),
        (lambda: {"initializer": lambda: tf.ones([2])}, np.float32([1, 1])),
        (lambda: {"initializer": np.float64([1, 2])}, np.float64([1, 2])),
        (lambda: {"initializer": tf.constant([3])}, np.int32([3])),
        (lambda: {"initializer": tf.Variable([4.0])}, np.float32([4])),
    ],
)
def test_each_kind_of_initializer(reference, arguments, expected):
    w = tf.get_variable("w", **arguments())
    reference.initialize()
    assert_close(reference.run(w), expected)


def test_scopes_pass_down_their_initializer_and_regularizer(reference):
    with tf.variable_scope("a", initializer=tf.ones_initializer(), regularizer=tf.reduce_sum), tf.variable_scope("b"):
        tf.get_variable("w", [3])
        tf.get_variable("free", [2], regularizer=lambda _: None)
    reference.initialize()
    assert reference.run(tf.get_collection("regularization_losses")) == [3]


def test_initializing_ignores_the_control_dependencies_in_force(reference):
    with tf.control_dependencies([tf.placeholder(tf.float32)]):
        w = tf.get_variable("w", [], initializer=tf.ones_initializer)
    reference.initialize()
    assert reference.run(w) == 1


def test_threads_share_variables_but_not_the_current_scope(graph):
    def find():
        with graph.as_default(), tf.variable_scope("a", reuse=True):
            return tf.get_variable("w")

    with tf.variable_scope("a"), ThreadPoolExecutor() as pool:
        w = tf.get_variable("w", [])
        assert pool.submit(find).result() is w


def test_each_graph_has_its_own_scopes_and_can_be_collected():
    with tf.variable_scope("a"), tf.Graph().as_default() as other:
        tf.get_variable_scope().initializer = tf.constant(1.0)
        assert tf.get_variable("w").name == "w:0"
    dead = weakref.ref(other)
    del other
    gc.collect()
    assert dead() is None


def test_custom_getters_nest(reference):
    with (
        tf.variable_scope("a", custom_getter=lambda getter, *args, **kwargs: getter(*args, **kwargs) * 2),
        tf.variable_scope("b", custom_getter=lambda getter, name, **kwargs: getter(f"{name}_raw", **kwargs) + 1),
    ):
        w = tf.get_variable("w", initializer=np.float64(3))
    reference.initialize()
    assert reference.run(w) == 7
    assert [variable.name for variable in tf.global_variables()] == ["a/b/w_raw:0"]


def test_a_template_refuses_variables_that_it_cannot_share():
    template = tf.make_template("t", lambda: tf.Variable(1.0))
    template()
    with pytest.raises(ValueError, match="use get_variable"):
        template()


def test_a_local_variable_is_neither_global_nor_trainable():
    assert [tf.get_local_variable("count", [])] == tf.local_variables()
    assert not tf.global_variables() + tf.trainable_variables()


def test_a_template_that_makes_its_scope_at_once_leaves_the_plain_name_to_its_first_call():
    template = tf.make_template("block", lambda: tf.identity(tf.get_variable("w", []), "out"), create_scope_now_=True)
    assert [template().name, template().name] == ["block/out:0", "block_1/out:0"]
    assert (template.variable_scope_name, [each.name for each in template.variables]) == ("block/", ["block/w:0"])


def test_a_variable_def_is_refused():
    with pytest.raises(NotImplementedError, match="variable_def"):
        tf.Variable(1.0, variable_def=object())
