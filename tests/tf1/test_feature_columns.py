"""Feature columns and premade estimators. test_recorded.py compares their values with TensorFlow's."""

import numpy as np
import pytest

import tensor_stream as tf

columns = tf.feature_column
X, COLOR = columns.numeric_column("x"), columns.categorical_column_with_vocabulary_list("color", ["red", "blue"])


@pytest.fixture(autouse=True)
def on_the_reference_evaluator(monkeypatch):
    monkeypatch.setenv("TS_EVALUATOR", "reference")


def examples():
    colors = np.array([b"red", b"blue"] * 4, object)
    return {"x": np.linspace(-1, 1, 8, dtype=np.float32), "color": colors}, np.array([b"no", b"yes"] * 4, object)


def batches():
    return tf.data.Dataset.from_tensor_slices(examples()).batch(8)


def test_a_premade_classifier_learns_resumes_and_is_served(tmp_path):
    def estimator():
        return tf.estimator.DNNLinearCombinedClassifier(
            tmp_path,
            linear_feature_columns=[COLOR],
            linear_optimizer=tf.train.ProximalAdagradOptimizer(1.0),
            dnn_feature_columns=[X, columns.embedding_column(COLOR, 2)],
            dnn_hidden_units=[3],
            dnn_dropout=0.1,
            batch_norm=True,
            label_vocabulary=["no", "yes"],
        )

    estimator().train(lambda: batches().repeat(4))
    trained = estimator().train(lambda: batches().repeat(4))
    assert trained.get_variable_value("linear/linear_model/color/weights").shape == (2, 1)
    results = tf.estimator.add_metrics(trained, lambda features: {"x": tf.metrics.mean(features["x"] + 3)}).evaluate(
        batches
    )
    assert (results["accuracy"], results["global_step"], results["x"]) == (1, 8, pytest.approx(3))
    assert [each["classes"][0] for each in trained.predict(batches)] == examples()[1].tolist()

    receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(columns.make_parse_example_spec([X, COLOR]))
    served = tf.contrib.predictor.from_saved_model(trained.export_saved_model(tmp_path / "served", receiver))
    features = {"x": {"float_list": {"value": [0]}}, "color": {"bytes_list": {"value": [b"blue"]}}}
    features = {key: tf.train.Feature(**value) for key, value in features.items()}
    answer = served({"inputs": [tf.train.Example(features={"feature": features}).SerializeToString()]})
    assert answer["classes"][0, answer["scores"].argmax()] == b"yes"


def test_a_label_outside_the_classes_is_an_error(tmp_path):
    with pytest.raises(tf.errors.InvalidArgumentError, match="not one of 2 classes"):
        tf.estimator.LinearClassifier([X], tmp_path).train(lambda: ({"x": [1.0, 2.0]}, tf.constant([0, 2])), steps=1)


def test_a_vocabulary_file_gives_ids_and_buckets(reference, tmp_path):
    (tmp_path / "words").write_text("a\nb\n")
    words = columns.categorical_column_with_vocabulary_file("word", tmp_path / "words", num_oov_buckets=1)
    counts = columns.input_layer({"word": [["b", "b"], ["z", ""], ["", ""]]}, columns.indicator_column(words))
    reference.run(tf.tables_initializer())
    assert reference.run(counts).tolist() == [[0, 2, 0], [0, 0, 1], [0, 0, 0]]


def test_an_id_out_of_range_names_its_feature(reference):
    column = columns.indicator_column(columns.categorical_column_with_identity("day", 7))
    with pytest.raises(tf.errors.InvalidArgumentError, match="day must be from 0 to 6"):
        reference.run(columns.input_layer({"day": [7]}, [column]))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: columns.input_layer({"color": ["red"]}, [COLOR]), "wrap the categorical column color"),
        (lambda: columns.input_layer({"y": [1.0]}, [X]), "Feature x is not in"),
        (lambda: columns.linear_model({"x": [1.0]}, [X, X]), "Duplicate"),
        (lambda: columns.linear_model({"color": [1]}, [COLOR]), "its feature is int32"),
        (lambda: columns.bucketized_column(X, [2, 1]), "rising"),
        (lambda: columns.embedding_column(X, 2), "expected a categorical column"),
        (lambda: columns.categorical_column_with_vocabulary_list("a", "xx"), "twice"),
        (lambda: columns.make_parse_example_spec([X, columns.numeric_column("x", 2)]), "both as"),
        (lambda: tf.estimator.DNNRegressor([2], [X], optimizer="Newton"), "Newton"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
