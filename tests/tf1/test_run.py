"""`tensor-stream run`, in processes of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

from tensor_stream._src import cli

COMMAND = ["-c", "import sys; from tensor_stream._src.cli import main; sys.exit(main())", "run"]


@pytest.fixture
def run(tmp_path):
    """Runs a program beside a `tensorflow` package that must stay unused."""
    for name in ("site/tensorflow/__init__.py", "site/tensorflow/keras.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the installed TensorFlow was imported')")
    (tmp_path / "my code").mkdir()
    path = os.pathsep.join([str(tmp_path / "site"), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | {"PYTHONPATH": path, "TS_EVALUATOR": "reference", "KERAS_BACKEND": "jax"}

    def run(source, *arguments, command=COMMAND):
        (tmp_path / "my code" / "main.py").write_bytes(
            textwrap.dedent(source).encode() if isinstance(source, str) else source
        )
        line = [sys.executable, *command, "my code/main.py", *arguments]
        finished = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        return finished.returncode, finished.stdout, finished.stderr

    return run


SURROUNDINGS = """
    import atexit, pickle, sys
    class Mine: ...
    print(sys.argv, sys.path[0], __name__, __file__, __spec__, __package__, type(__builtins__))
    atexit.register(lambda: print(pickle.dumps(Mine())))
    sys.exit(3)
"""


@pytest.mark.parametrize(
    "source",
    [
        SURROUNDINGS,
        "def fail():\n    raise ValueError('mine')\nfail()",
        "print 'Python 2'",
        b"\xef\xbb\xbfprint(ascii('\xc3\xa9'))\r\n",
        b"# coding: latin-1\nraise SystemExit(ascii('\xe9'))",
    ],
    ids=["surroundings", "traceback", "syntax error", "saved on Windows", "declared encoding"],
)
def test_a_program_runs_as_under_python(run, source):
    arguments = "--", "--help", "-x", "a b", "--version", "--"
    assert run(source, *arguments) == run(source, *arguments, command=[])


def test_a_missing_script_is_one_line(capsys):
    assert cli.main(["run", "absent.py"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("tensor-stream run: ")
    assert "absent.py" in line


def test_a_tutorial_program_trains(run):
    program = """
        import tensorflow as tf
        from tensorflow.examples.tutorials.mnist import input_data

        assert tf.__version__.startswith("1.")
        tf.app.flags.DEFINE_string("log_dir", "/usr/share/datasets/fashion-mnist", "A name that absl.logging has too.")
        tf.app.flags.DEFINE_integer("steps", 0, "")
        FLAGS = tf.app.flags.FLAGS

        def main(_):
            mnist = input_data.read_data_sets(FLAGS.log_dir, one_hot=True, seed=0)
            x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
            logits = tf.matmul(x, tf.Variable(tf.zeros([784, 10])))
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=y, logits=logits))
            step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
            with tf.Session():
                tf.global_variables_initializer().run()
                for _ in range(FLAGS.steps):
                    step.run(dict(zip([x, y], mnist.train.next_batch(100))))
                tf.logging.warning("%.2f", loss.eval({x: mnist.test.images, y: mnist.test.labels}))

        if __name__ == "__main__":
            tf.app.run()
    """
    status, _, log = run(program, "--steps", "100")
    assert status == 0, log
    assert float(log.removeprefix("WARNING:tensorflow:")) < 1


def test_every_spelling_gives_our_modules_loaded_once(run):
    program = """
        import importlib, sys
        import tensorflow as tf
        import tensorflow.compat.v1 as v1
        import tensorflow.contrib.layers
        import input_data
        from tensorflow.compat.v1.train import AdamOptimizer
        from tensorflow.contrib import rnn
        from tensorflow.nn.rnn_cell import LSTMCell
        from tensorflow.python.client import device_lib
        from tensorflow.python.framework import ops
        from tensorflow.python.platform import gfile
        from tensorboard.compat import tf as seen_by_tensorboard
        import tensor_stream
        from tensor_stream._src.tf1.import_hook import _SOURCES

        assert v1 is tf is tf.compat.v1 and tensorflow.contrib.layers is tensor_stream.contrib.layers
        assert AdamOptimizer is tensor_stream.train.AdamOptimizer and gfile is tensor_stream.gfile
        assert LSTMCell is rnn.LSTMCell
        assert ops.reset_default_graph is tensor_stream.reset_default_graph and input_data is tensor_stream.datasets
        assert seen_by_tensorboard.__version__ == "stub"
        with tf.device(next(each.name for each in device_lib.list_local_devices() if each.device_type == "CPU")):
            assert tf.Session().run(tf.constant(1) + 1) == 2
        for name in _SOURCES:
            importlib.import_module(name)
        modules = {each for each in sys.modules.values() if "tensor_stream" in str(vars(each).get("__file__"))}
        assert len({module.__file__ for module in modules}) == len(modules)
        assert all(module.__spec__.name.startswith("tensor_stream") for module in modules)
    """
    assert run(program) == (0, "", "")


def test_the_inner_modules_of_the_libraries(run):
    program = """
        import tensorflow as tf
        import tf_slim
        from tensor_stream._src.tf1.import_hook import _SOURCES
        from tensorflow.contrib.layers.python.layers import utils
        from tensorflow.contrib.framework.python.ops import audio_ops
        from tensorflow.contrib.slim.nets import resnet_v2
        from tensorflow.contrib.slim.python.slim.nets import inception_v3, vgg
        from tensorflow.python.eager import context
        from tensorflow.python.ops import gen_nn_ops, metrics_impl, nccl_ops, rnn_cell_impl

        for name in _SOURCES:
            __import__(name)
        from tensorflow.python.ops.rnn_cell import *
        assert audio_ops is tf.audio and RNNCell is tf.nn.rnn_cell.RNNCell
        assert tf_slim is tf.contrib.slim and vgg is tf_slim.nets.vgg and utils is tf_slim.utils
        assert not context.executing_eagerly() and rnn_cell_impl.LSTMCell is tf.nn.rnn_cell.LSTMCell
        x = tf.constant([[-1.0, 2.0]])
        dense = rnn_cell_impl._linear([x, x], 1, True, tf.ones_initializer(), tf.ones_initializer())
        pooled = gen_nn_ops._max_pool_grad(x[None, ..., None], None, [[[[5.0]]]], [1, 1, 2, 1], [1] * 4, "VALID")
        _, confused = metrics_impl._streaming_confusion_matrix([0, 1], [1, 1], 2)
        with tf.Session() as session:
            session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
            assert [session.run(confused) for _ in range(2)][1].tolist() == [[0, 2], [0, 2]]
            found = session.run([gen_nn_ops.relu_grad(x + 5, x), nccl_ops.all_sum([x, x])[1], dense, pooled])
        print(*(each.ravel().tolist() for each in found))
    """
    assert run(program) == (0, "[0.0, 7.0] [-2.0, 4.0] [3.0] [0.0, 5.0]\n", "")


def test_what_we_lack_is_named(run):
    expected = {
        "import tensorflow as tf; tf.lite": "AttributeError TensorStream has no tf.lite",
        "import tensorflow.keras.layers": "ModuleNotFoundError TensorStream has no tensorflow.keras.layers",
        "from tensorflow.keras import Model": "ModuleNotFoundError TensorStream has no tensorflow.keras.Model",
        "import tensorflow as tf; tf.keras.Model": "AttributeError TensorStream has no tf.keras.Model",
        "import tensorflow.compat.v2 as v2; v2.add": "AttributeError TensorStream has no tensorflow.compat.v2.add",
        "from tensorflow import lite": "ModuleNotFoundError TensorStream has no tensorflow.lite",
        "from tensorflow.nn import conv4d": "ModuleNotFoundError TensorStream has no tensorflow.nn.conv4d",
        "from tensorflow.python import grappler": "ModuleNotFoundError TensorStream has no tensorflow.python.grappler",
        "import tensorflow.python as p; p.grappler": "AttributeError TensorStream has no tensorflow.python.grappler",
        "from tensorflow.python import debug; debug.a": "AttributeError TensorStream has no tensorflow.python.debug.a",
        "from tensorflow.contrib import tfprof; tfprof.a": (
            "AttributeError TensorStream has no tensorflow.contrib.tfprof.a"
        ),
    }
    program = f"""
        for statement in {list(expected)}:
            try:
                exec(statement)
            except Exception as error:
                print(type(error).__name__, str(error).partition(";")[0])
    """
    assert run(program)[1].splitlines() == list(expected.values())


def test_names_that_python_and_numpy_have_removed_are_back(run):
    program = """
        import inspect, numpy as np
        from collections import Iterable
        print(np.zeros(1, np.float).dtype, -np.Inf, isinstance([], Iterable), inspect.getargspec(lambda k: 0).args)
    """
    assert run(program) == (0, "float64 -inf True ['k']\n", "")


def test_ragged_rows_make_an_array_of_objects_but_no_tensor(run):
    program = """
        import pickle, numpy as np, tensorflow as tf
        print(np.array([[1], [2, 3]]).shape, np.asarray([(np.ones(3), np.ones(2))] * 4).shape)
        assert np.array([1], copy=False).tolist() == [1]
        assert pickle.loads(pickle.dumps(np.array)) is np.array
        for refused in (tf.constant, lambda rows: np.array(rows, float)):
            try:
                refused([[1], [2, 3]])
            except ValueError:
                print("refused")
    """
    assert run(program) == (0, "(2,) (4, 2)\nrefused\nrefused\n", "")


def test_a_programs_own_input_data_comes_first(run, tmp_path):
    (tmp_path / "my code" / "input_data.py").write_text("print('mine')")
    assert run("import input_data") == (0, "mine\n", "")


def test_inner_modules_that_programs_import_from(run):
    program = """
        import tensorflow as tf
        from tensorflow.contrib.framework.python.ops import add_arg_scope
        from tensorflow.contrib.layers.python.layers import batch_norm, initializers
        from tensorflow.keras.initializers import he_normal
        from tensorflow.python.framework import graph_io
        from tensorflow.python.util import deprecation

        assert batch_norm is tf.contrib.layers.batch_norm and graph_io.write_graph is tf.train.write_graph
        assert initializers.xavier_initializer is tf.contrib.layers.xavier_initializer
        assert tf.train.start_queue_runners() == []
    """
    assert run(program) == (0, "", "")
