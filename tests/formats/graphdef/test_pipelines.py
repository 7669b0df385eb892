"""TensorFlow's own queues, readers and datasets, in a graph that it wrote."""

import json

import pytest

import tensor_stream as tf
from support import ROOT

FOLDER = ROOT / "tests/fixtures/pipelines"
RECORDED = json.loads((FOLDER / "results.json").read_text())


@pytest.mark.parametrize("scope", ["", "old"])
def test_they_give_tensorflows_elements(monkeypatch, scope):
    monkeypatch.chdir(FOLDER)
    tf.train.import_meta_graph("pipelines.meta", import_scope=scope)
    with tf.Session(evaluator="reference", config=tf.ConfigProto(operation_timeout_in_ms=20000)) as session:
        session.run(tf.get_collection("start"))
        threads = tf.train.start_queue_runners(session, coordinator := tf.train.Coordinator())
        for names, elements in RECORDED.values():
            fetches = [f"{scope}/{name}".lstrip("/") for name in names]
            assert [[x.tolist() for x in session.run(fetches)] for _ in elements] == elements
            with pytest.raises(tf.errors.OutOfRangeError):
                session.run(fetches)
        coordinator.request_stop()
        coordinator.join(threads)


def test_they_are_written_as_they_were_read(graph):
    original = tf.MetaGraphDef.FromString((FOLDER / "pipelines.meta").read_bytes()).graph_def
    tf.import_graph_def(original, name="")
    written = {node.name: node.op for node in graph.as_graph_def().node}
    inputs = {node.name: node.op for node in original.node if "Queue" in node.op or "Iterator" in node.op}
    assert inputs.items() <= written.items()
    assert not [op_type for op_type in written.values() if op_type.startswith("TensorStream")]
