"""A graph that parses Examples and looks words up crosses to TensorFlow and back."""

import subprocess

import pytest

import tensor_stream as tf
from formats.graphdef.test_tensorflow import PYTHON

# Both libraries run this.
_SHARED = """
def build():
    examples = tf.placeholder(tf.string, [None], "examples")
    features = {
        "text": tf.FixedLenFeature([], tf.string),
        "tags": tf.VarLenFeature(tf.int64),
        "scale": tf.FixedLenFeature([1], tf.float32, [2]),
        "more": tf.FixedLenSequenceFeature([], tf.float32, True, 0.5),
        "words": tf.VarLenFeature(tf.string),
    }
    batch, first = tf.parse_example(examples, features), tf.parse_single_example(examples[0], features)
    vocabulary = tf.lookup.KeyValueTensorInitializer(["a", "b"], [0, 1], value_dtype=tf.int64)
    words = tf.string_split(tf.regex_replace(tf.strings.lower(batch["text"]), "[[:punct:]]", " "))
    ids = tf.lookup.StaticVocabularyTable(vocabulary, 1000).lookup(words.values)
    parts = [ids, batch["tags"].indices, batch["tags"].values, batch["scale"], batch["more"], first["tags"].dense_shape]
    tf.concat([tf.cast(tf.reshape(part, [-1]), tf.float32) for part in parts], 0, "result")
    tf.tables_initializer("tables")
    return tf.get_default_graph().as_graph_def().SerializeToString()

def run(data):
    first = {"text": {"bytes_list": {"value": [b"B,tarkus"]}}, "tags": {"int64_list": {"value": [7, 8]}}}
    second = {"text": {"bytes_list": {"value": [b"a"]}}, "more": {"float_list": {"value": [3]}}}
    features = [{name: tf.train.Feature(**value) for name, value in each.items()} for each in (first, second)]
    examples = [tf.train.Example(features={"feature": each}).SerializeToString() for each in features]
    with tf.Session(graph=tf.Graph()) as session:
        tf.import_graph_def(tf.GraphDef.FromString(data), name="")
        session.run("tables")
        return session.run("result:0", {"examples:0": examples}).tolist()
"""
EXPECTED = [1, 866, 0, 0, 0, 0, 1, 7, 8, 2, 2, 0.5, 3, 2]


def shared():
    exec(_SHARED, names := {"tf": tf})
    return names["build"], names["run"]


def test_it_reads_back_here():
    build, run = shared()
    assert run(build()) == EXPECTED


@pytest.mark.skipif(not PYTHON, reason="needs TensorFlow")
def test_each_library_runs_the_graph_of_the_other(tmp_path):
    build, run = shared()
    (tmp_path / "ours").write_bytes(build())
    program = f"import tensorflow.compat.v1 as tf; tf.disable_v2_behavior()\n{_SHARED}\n"
    program += f"assert run(open('ours', 'rb').read()) == {EXPECTED}; open('theirs', 'wb').write(build())"
    subprocess.run([PYTHON, "-c", program], cwd=tmp_path, check=True)
    assert run((tmp_path / "theirs").read_bytes()) == EXPECTED
