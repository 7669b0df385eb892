"""What the tests ask of TensorFlow, in a Python that has it.

python in_tensorflow.py write FOLDER   writes the files of tests/fixtures/tensorflow_graphs
python in_tensorflow.py run FOLDER     runs the graph files there, and writes results.npz
python in_tensorflow.py train FOLDER   takes ten steps with each graph file there, several times, and writes results.npz
"""

import sys
from pathlib import Path

import models
import numpy as np
import tensorflow.compat.v1 as tf

# TensorFlow 1 has reference variables and Switch and Merge; TensorFlow 2 has resources and functions.
WRITTEN = {1: ["cnn", "branches", "arrays", "dilated", "counted"], 2: ["cnn", "branches", "counted"]}


def write(folder):
    seen = {}
    for version, names in WRITTEN.items():
        (tf.enable_resource_variables if version == 2 else tf.disable_resource_variables)()
        (tf.enable_control_flow_v2 if version == 2 else tf.disable_control_flow_v2)()
        for name in names:
            with tf.Graph().as_default() as graph, tf.Session() as session:
                models.build(tf, name)
                tf.train.write_graph(graph, str(folder), f"{name}-{version}.pb", as_text=False)
                seen[f"{name}-{version}"] = models.observe(session, name)
                if name == "cnn":
                    saver = tf.train.Saver({f"saved/{v.op.name}": v for v in tf.trainable_variables()}, max_to_keep=2)
                    saver.save(session, str(folder / f"trained-{version}"), write_state=False)
                    frozen = models.frozen(tf, session)
                    tf.train.write_graph(frozen, str(folder), f"frozen-{version}.pb", as_text=False)
    np.savez_compressed(folder / "results.npz", **seen)


def run(folder):
    seen = {}
    for file in [*folder.glob("*.pb"), *folder.glob("*.meta")]:
        with tf.Graph().as_default(), tf.Session() as session:
            if file.suffix == ".meta":
                tf.train.import_meta_graph(str(file))
                session.run(tf.variables_initializer(tf.trainable_variables()))
            else:
                tf.import_graph_def(tf.GraphDef.FromString(file.read_bytes()), name="")
            seen[file.name] = session.run("result:0", {"x:0": models.X})
    np.savez(folder / "results.npz", **seen)


def train(folder):
    """Nodes that race may run in another order with the graph optimizer off, or on one thread."""
    configs = [tf.ConfigProto(inter_op_parallelism_threads=threads) for threads in (8, -1, 8, -1)]
    for config in configs[2:]:
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    seen = {}
    for file in folder.glob("*.pb"):
        graph_def = tf.GraphDef.FromString(file.read_bytes())
        with tf.Graph().as_default():
            tf.import_graph_def(graph_def, name="")
            seen[file.stem] = [models.ten_steps(tf.Session(config=config).run, graph_def) for config in configs]
    np.savez(folder / "results.npz", **seen)


if __name__ == "__main__":
    tf.disable_eager_execution()
    {"write": write, "run": run, "train": train}[sys.argv[1]](Path(sys.argv[2]))
