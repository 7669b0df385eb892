"""The training and evaluation loops of slim and of `contrib.training`."""

import tensor_stream as tf

slim = tf.contrib.slim


def halving_step():
    return slim.learning.create_train_op(tf.square(tf.Variable(8.0, name="w")), tf.train.GradientDescentOptimizer(0.25))


def test_slim_trains_resumes_and_evaluates(tmp_path):
    for steps, last_loss in [(2, 16), (3, 4)]:
        with tf.Graph().as_default():
            assert slim.learning.train(halving_step(), tmp_path, number_of_steps=steps) == last_loss
    for evaluate, where, limits in [
        (slim.evaluation.evaluate_once, tf.train.latest_checkpoint(tmp_path), {}),
        (slim.evaluation.evaluation_loop, tmp_path, {"eval_interval_secs": 0, "timeout": 0}),
    ]:
        with tf.Graph().as_default():
            item = tf.data.Dataset.range(100).make_one_shot_iterator().get_next()
            mean, update = tf.metrics.mean(tf.Variable(0.0, name="w") * tf.cast(item, tf.float32))
            tf.summary.scalar("score", mean)
            assert evaluate("", where, tmp_path / "eval", 5, eval_op=update, final_op=mean, **limits) == 2
    assert tf.contrib.estimator.read_eval_metrics(tmp_path / "eval") == {3: {"score": 2}}


def test_each_new_checkpoint_is_seen_once(tmp_path):
    step, seen = halving_step(), []

    def train_more():
        tf.contrib.training.train(step, tmp_path, hooks=[tf.train.StopAtStepHook(2)])

    for checkpoint in tf.train.checkpoints_iterator(
        tmp_path, timeout=0, timeout_fn=lambda: len(seen) == 2 or train_more()
    ):
        seen.append(tf.train.load_variable(checkpoint, "w"))
    assert seen == [2, 0.5]
