"""What the tests ask of TensorFlow, in a Python that has it and Keras 2.

python by_tensorflow.py write FOLDER   writes the files of tests/fixtures/saved_models
python by_tensorflow.py cross FOLDER   runs each model there, saves it again as NAME-back, and writes results.npz
"""

import shutil
import sys
import tempfile
from pathlib import Path

import loop_models
import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf


def write(folder):
    """A name ends in 1 for frames, TensorArrays and references, and in 2 for functions, lists and resources."""
    seen = {"keras": write_keras(folder / "keras")}
    for name, version in [("lstm", 1), ("scanned", 1), ("nested", 1), ("scanned", 2), ("nested", 2)]:
        (tf.enable_resource_variables if version == 2 else tf.disable_resource_variables)()
        (tf.enable_control_flow_v2 if version == 2 else tf.disable_control_flow_v2)()
        with tf.Graph().as_default() as graph, tf.Session() as session:
            x, result = loop_models.build(tf, name)
            session.run(tf.global_variables_initializer())
            tf.saved_model.simple_save(session, str(folder / f"{name}-{version}"), {"x": x}, {"result": result})
            if name == "lstm":
                frozen = tf.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["result"])
                tf.train.write_graph(frozen, str(folder), "frozen-lstm.pb", as_text=False)
            seen[f"{name}-{version}"] = loop_models.observe(session)
    write_with_parts_and_asset(folder / "parts")
    np.savez_compressed(folder / "results.npz", **seen)


def write_keras(folder):
    layers = tf2.keras.layers
    model = tf2.keras.Sequential([layers.Input((None, 4)), layers.GRU(3, return_sequences=True), layers.Dense(2)])
    module = tf2.Module()
    module.weights = model.weights
    serve = tf2.function(lambda x: {"result": model(x)}, input_signature=[tf2.TensorSpec([None, None, 4])])
    tf2.saved_model.save(module, str(folder), {"serving_default": serve})
    (folder / "fingerprint.pb").unlink()
    shutil.rmtree(folder / "assets")
    return model(loop_models.X).numpy()


def write_with_parts_and_asset(folder):
    tf.disable_resource_variables()
    with tempfile.TemporaryDirectory() as scratch, tf.Graph().as_default(), tf.Session() as session:
        Path(scratch, "word.txt").write_text("asset")
        path = tf.constant(f"{scratch}/word.txt")
        word = tf.Variable("", collections=[], trainable=False, name="word")
        start = tf.constant(np.arange(12, dtype="float32").reshape(6, 2))
        table = tf.get_variable("table", initializer=start, partitioner=tf.fixed_size_partitioner(2))
        tf.identity(table, name="result")
        session.run(tf.global_variables_initializer())
        session.run([part.assign(part * 2) for part in table])
        builder, read = tf.saved_model.Builder(str(folder)), word.assign(tf.read_file(path)).op
        builder.add_meta_graph_and_variables(session, ["serve"], {}, [path], main_op=read, strip_default_attrs=True)
        builder.save(as_text=True)


def cross(folder):
    seen = {}
    for model in sorted(folder.iterdir()):
        served = tf2.saved_model.load(str(model)).signatures["serving_default"]
        seen[f"{model.name}-served"] = served(x=tf2.constant(loop_models.X))["result"].numpy()
        with tf.Graph().as_default() as graph, tf.Session() as session:
            signature = tf.saved_model.load(session, ["serve"], str(model)).signature_def["serving_default"]
            x, result = (graph.get_tensor_by_name(y.name) for y in (signature.inputs["x"], signature.outputs["result"]))
            seen[model.name] = loop_models.observe(session)
            tf.saved_model.simple_save(session, f"{model}-back", {"x": x}, {"result": result})
            seen[f"{model.name}-back"] = loop_models.observe(session)
    np.savez(folder / "results.npz", **seen)


if __name__ == "__main__":
    {"write": write, "cross": cross}[sys.argv[1]](Path(sys.argv[2]))
