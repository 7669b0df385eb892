import numpy as np
import pytest

import tensor_stream as tf
from support import normal

WHOLE = normal(7, 3)


def trained(parts):
    """A table with an optimizer's slot and an average."""
    table = tf.get_variable("table", initializer=WHOLE, partitioner=parts and tf.fixed_size_partitioner(*parts))
    average = tf.train.ExponentialMovingAverage(0.5, name="mean")
    step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(tf.square(table)))
    return table, [step, average.apply()], average


@pytest.mark.parametrize(("saved", "restored"), [((3,), None), (None, (2, 1)), ((2,), (4,))])
def test_a_checkpoint_fits_any_other_partitioning(tmp_path, saved, restored):
    with tf.Graph().as_default(), tf.Session(evaluator="reference") as session:
        table, step, _ = trained(saved)
        session.run(tf.global_variables_initializer())
        session.run(step)
        prefix = tf.train.Saver().save(session, tmp_path / "model")
        session.run(step)
        expected = session.run(table)
    assert tf.train.list_variables(prefix) == [(name, [7, 3]) for name in ("table", "table/Momentum", "table/mean")]
    with tf.Session(evaluator="reference") as session:
        table, step, average = trained(restored)
        tf.train.Saver().restore(session, prefix)
        session.run(step)
        np.testing.assert_array_equal(session.run(table), expected)
        tf.train.Saver(average.variables_to_restore()).restore(session, prefix)
        np.testing.assert_array_equal(session.run(table), tf.train.load_variable(prefix, "table/mean"))


@pytest.fixture
def prefix(tmp_path):
    with tf.Graph().as_default(), tf.Session(evaluator="reference") as session:
        session.run(tf.variables_initializer(trained((3,))[0]))
        return tf.train.Saver({"old": tf.trainable_variables()}).save(session, tmp_path / "model")


def test_a_meta_graph_remembers_the_parts(reference, prefix):
    tf.train.import_meta_graph(f"{prefix}.meta").restore(reference, prefix)
    np.testing.assert_array_equal(reference.run("table/part_1:0"), WHOLE[3:5])


@pytest.mark.parametrize("target", [lambda table: table, list, lambda table: "new"])
def test_parts_start_from_a_checkpoint(reference, prefix, target):
    table = tf.get_variable("new", [7, 3], partitioner=tf.fixed_size_partitioner(2))
    tf.train.init_from_checkpoint(prefix, {"old": target(table)})
    reference.initialize()
    np.testing.assert_array_equal(reference.run(table), WHOLE)


def test_a_whole_of_another_shape_and_missing_parts_are_refused(reference, prefix, tmp_path):
    table = tf.get_variable("old", [6, 3], partitioner=tf.fixed_size_partitioner(2))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"part of \[6, 3\], but 'old' .* is \[7, 3\]"):
        tf.train.Saver().restore(reference, prefix)
    reference.initialize()
    with pytest.raises(ValueError, match="only 1 of its parts"):
        tf.train.Saver(list(table)[:1]).save(reference, tmp_path / "half")


def test_the_whole_is_shared_read_in_order_and_written(reference):
    with tf.variable_scope("a", partitioner=tf.fixed_size_partitioner(2), reuse=tf.AUTO_REUSE):
        whole = tf.get_variable("w", initializer=[1, 2, 3])
        assert tf.get_variable("w") is whole
    with tf.control_dependencies(whole.assign_add([10, 20, 30])):
        after = whole + 0
    reference.initialize()
    assert reference.run(after).tolist() == [11, 22, 33]


def test_a_program_s_own_initializer_is_told_of_each_part(reference):
    def offsets(shape, dtype, partition_info):
        return tf.fill(shape, float(partition_info.var_offset[0]) if partition_info else -1.0)

    whole = tf.get_variable("w", [3], initializer=offsets, partitioner=tf.fixed_size_partitioner(2))
    reference.initialize()
    assert reference.run(whole).tolist() == [0, 0, 2]


@pytest.mark.parametrize("counts", [[2, 2], [2], [5, 1], [0, 1]])
def test_a_partitioner_must_cut_one_axis(counts):
    with pytest.raises(ValueError, match="cannot cut 'w'"):
        tf.get_variable("w", [4, 4], partitioner=lambda shape, dtype: counts)
