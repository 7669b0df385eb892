"""tf.app, tf.flags, tf.logging and tf.compat."""

import logging
import sys
from pathlib import Path

import absl.flags
import pytest

import tensor_stream as tf

FLAGS = tf.flags.FLAGS


@pytest.fixture
def command_line(monkeypatch):
    """`sys.argv`, for a program with two flags."""
    before = set(FLAGS)
    monkeypatch.setattr(sys, "argv", ["train.py"])
    tf.flags.DEFINE_integer("steps", 10, "How many steps.")
    tf.app.flags.DEFINE_float(flag_name="rate", default_value=0.5, docstring="The learning rate.")
    yield sys.argv
    for name in set(FLAGS) - before:
        delattr(FLAGS, name)
    FLAGS.unparse_flags()


def test_flags_parse_when_one_is_first_read(command_line):
    command_line += ["--steps=3", "--noshuffle", "--sizes", "4,5"]
    tf.flags.DEFINE_boolean("shuffle", True, "Whether to shuffle.")
    tf.flags.DEFINE_list("sizes", [], "The layers.")
    assert "steps" in FLAGS
    assert not FLAGS.is_parsed()
    assert (FLAGS.steps, FLAGS.rate, FLAGS.shuffle, FLAGS.sizes) == (3, 0.5, False, ["4", "5"])
    FLAGS.steps = 7
    assert FLAGS["steps"].value == FLAGS.flag_values_dict()["steps"] == absl.flags.FLAGS.steps == 7
    assert FLAGS.find_module_defining_flag("steps") == __name__


def test_a_program_may_keep_its_own_values_among_the_flags(command_line):
    FLAGS.steps_per_epoch = 4
    assert (FLAGS.steps_per_epoch, "steps_per_epoch" in FLAGS) == (4, False)
    del FLAGS.steps_per_epoch
    assert not hasattr(FLAGS, "steps_per_epoch")


def test_the_oldest_way_to_list_flags(command_line):
    command_line += ["--steps=3", "--other"]
    assert FLAGS._parse_flags() == ["--other"]
    assert FLAGS.__flags["steps"].value == 3


@pytest.mark.parametrize(
    ("argument", "error"), [("--step=3", "UnrecognizedFlagError"), ("--steps=many", "IllegalFlagValueError")]
)
def test_a_bad_flag_is_named(command_line, argument, error):
    command_line.append(argument)
    with pytest.raises(getattr(tf.flags, error), match="step"):
        _ = FLAGS.rate


def test_run_passes_on_what_is_no_flag_and_exits_with_the_result(command_line):
    command_line += ["in.txt", "--steps", "4", "--other"]
    with pytest.raises(SystemExit) as exited:
        tf.app.run(lambda argv: (argv, FLAGS.steps))
    assert exited.value.code == (["train.py", "in.txt", "--other"], 4)


def test_help_lists_the_flags_and_runs_nothing(command_line, capsys):
    with pytest.raises(SystemExit) as exited:
        tf.app.run(lambda argv: 1, ["train.py", "--help"])
    assert exited.value.code is None
    assert "--rate: The learning rate." in capsys.readouterr().out


def test_logging(caplog):
    caplog.set_level(logging.DEBUG, "tensorflow")  # and restore it afterwards
    tf.logging.set_verbosity(tf.logging.INFO)
    tf.logging.debug("hidden")
    tf.logging.warn("100% of it")
    for step in range(5):
        tf.logging.log_every_n(tf.logging.INFO, "every %d", 3, step)
        tf.logging.log_first_n(tf.logging.INFO, "first %d", 2, step)
        tf.logging.log_if(tf.logging.ERROR, "if %d", step == 4, step)
    assert caplog.messages == ["100% of it", "every 0", "first 0", "first 1", "every 3", "if 4"]
    assert {record.pathname for record in caplog.records} == {__file__}
    assert tf.logging.get_verbosity() == tf.get_logger().level == logging.INFO


def test_text_and_bytes():
    assert tf.compat.as_bytes("é") == tf.compat.as_bytes(bytearray(b"\xc3\xa9")) == b"\xc3\xa9"
    assert tf.compat.as_str(b"\xc3\xa9") == tf.compat.as_text(b"\xe9", "latin-1") == tf.compat.as_text("é") == "é"
    assert [tf.compat.as_str_any(3), tf.compat.as_str_any(b"a"), tf.compat.path_to_str(Path("b"))] == ["3", "a", "b"]
    with pytest.raises(TypeError, match="expected text or bytes, not 3"):
        tf.compat.as_bytes(3)


def test_v1_has_all_of_the_package():
    import tensor_stream.compat.v1 as v1

    assert all(getattr(v1, name) is getattr(tf, name) for name in [*tf.__all__, "gfile"])
    assert v1.compat.v1 is v1
    tf.enable_eager_execution()
    v1.disable_v2_behavior()
    assert not tf.executing_eagerly()
    with pytest.raises(AttributeError, match=r"TensorStream has no tf\.lite"):
        _ = v1.lite
