"""GraphML and Graphviz."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import tensor_stream as tf

GRAPHML = {"": "http://graphml.graphdrawing.org/xmlns", "y": "http://www.yworks.com/xml/graphml"}
AWKWARD = ["<b>&amp;</b>", 'a "b" \'c\' \\"', "\\N \\G \\l \\", "]]> é 漢 {a|b}"]
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot")


@pytest.fixture
def model():
    x = tf.placeholder(tf.float32, [None, 2], "x")
    with tf.name_scope("net"), tf.name_scope("layer"), tf.device("/device:CPU:0"):
        product = tf.matmul(x, tf.Variable([[1.0], [2.0]], name="w"))
    with tf.name_scope("net/"), tf.control_dependencies([tf.no_op("first")]):
        y = tf.multiply(product, 0.5, "y")
    tf.negative(x, "unused")
    return x, y


def graphml_nodes(text):
    """The plain data of each node and group, by name."""
    nodes = ElementTree.fromstring(text).iterfind(".//node", GRAPHML)
    found = [{data.get("key"): data.text for data in node.findall("data", GRAPHML)} | node.attrib for node in nodes]
    return {node["name"]: node for node in found}


def laid_out(drawing):
    """What dot made of a drawing: its boxes and clusters, each by its first line of text, and its edges."""
    layout = json.loads(drawing.pipe("json"))
    for item in layout["objects"]:
        item["lines"] = [step["text"] for step in item["_ldraw_"] if step["op"] == "T"]
    title = {item["_gvid"]: item["lines"][0] for item in layout["objects"]}
    boxes = {item["lines"][0]: item for item in layout["objects"] if "nodes" not in item}
    clusters = {item["lines"][0]: set(map(title.get, item["nodes"])) for item in layout["objects"] if "nodes" in item}
    edges = {(title[edge["tail"]], title[edge["head"]]): edge.get("style") for edge in layout.get("edges", [])}
    return boxes, clusters, edges


def test_graphml_has_every_operation_and_edge_in_nested_groups(graph, model):
    text = tf.to_graphml()
    nodes, root = graphml_nodes(text), ElementTree.fromstring(text)
    assert {name for name in nodes if not name.endswith("/")} == {op.name for op in graph.get_operations()}
    product = nodes["net/layer/MatMul"]
    assert (product["type"], product["outputs"], product["device"]) == ("MatMul", "float32(?, 1)", "/device:CPU:0")
    outer, inner = nodes["net/"]["id"], nodes["net/layer/"]["id"]
    path = f"graph/node[@id='{outer}']/graph/node[@id='{inner}']/graph/node[@id='{product['id']}']"
    assert root.find(path + "//y:NodeLabel", GRAPHML).text.splitlines()[0] == "MatMul"
    names = {node["id"]: name for name, node in nodes.items()}
    into_y = root.findall(f"graph/edge[@target='{nodes['net/y']['id']}']", GRAPHML)
    styles = {names[edge.get("source")]: edge.find(".//y:LineStyle", GRAPHML).get("type") for edge in into_y}
    assert (len(styles), styles["net/layer/MatMul"], styles["net/first"]) == (3, "line", "dashed")


def test_graphml_shows_the_values_of_one_run(model):
    x, y = model
    count = tf.Variable(0)
    chosen = tf.cond(y[0, 0] > 0, lambda: tf.abs(y, "taken"), lambda: tf.square(y, "other"), name="choice")
    fetches = [tf.identity(chosen, "out"), tf.assign_add(count, 1).op]
    session = tf.Session(evaluator="reference")
    session.run(tf.global_variables_initializer())
    nodes = graphml_nodes(tf.to_graphml(fetches, session, {x: [[1, 2], [3, 4]]}))
    assert [nodes[name]["value"] for name in ("x", "out")] == ["[[1., 2.], [3., 4.]]", "[[2.5], [5.5]]"]
    assert "value" not in nodes["choice/other"]
    assert "unused" not in nodes
    assert session.run(count) == 1
    with pytest.raises(ValueError, match="give the fetches"):
        tf.to_graphml(session=session)
    with pytest.raises(ValueError, match="needs a session"):
        tf.to_graphml(y, feed_dict={x: [[1, 2]]})


def test_the_handle_of_a_dataset_shows_no_value():
    iterator = tf.data.Dataset.range(3).make_initializable_iterator()
    assert "value" not in graphml_nodes(tf.to_graphml(iterator.initializer, tf.Session()))["RangeDataset"]


def test_long_values_are_cut_short():
    tf.constant(np.zeros((300, 300, 3)), name="array"), tf.constant("x" * 10**6, name="text")
    assert [len(node["value"]) for node in graphml_nodes(tf.to_graphml()).values()] == [60, 60]


@needs_dot
def test_a_drawing_is_grouped_by_scope_and_coloured_as_pinned(model):
    drawing = tf.to_graphviz(model[1])
    boxes, clusters, edges = laid_out(drawing)
    assert clusters == {"net": {"w", "MatMul", "first", "y"}, "layer": {"w", "MatMul"}}
    assert edges == {("x", "MatMul"): None, ("w", "MatMul"): None, ("MatMul", "y"): None, ("first", "y"): "dashed"}
    assert boxes["y"]["lines"] == ["y", "Mul float32(?, 1)", "0.5"]
    assert boxes["w"]["fillcolor"] == boxes["MatMul"]["fillcolor"] != boxes["y"]["fillcolor"]
    assert "/device:CPU:0" in drawing._repr_mimebundle_()["image/svg+xml"]


@needs_dot
def test_a_drawing_is_coloured_by_a_placement_and_a_folded_scope_shows_each_device(model):
    x, y = model
    explanation = tf.Session(evaluator="reference").explain(y, {x: [[1, 2]]})
    assert explanation.placement["net/y"] != explanation.placement["net/layer/MatMul"]
    boxes, _, _ = laid_out(tf.to_graphviz(y, placement=explanation))
    assert len({boxes[name]["fillcolor"] for name in ("x", "MatMul", "y")}) == 3
    folded, clusters, edges = laid_out(tf.to_graphviz(y, placement=explanation.placement, depth=1))
    assert set(folded["net"]["fillcolor"].split(":")) == {boxes["MatMul"]["fillcolor"], boxes["y"]["fillcolor"]}
    assert (clusters, list(edges)) == ({}, [("x", "net")])
    with pytest.raises(ValueError, match="depth"):
        tf.to_graphviz(y, depth=0)


def test_a_long_graph_folds_to_its_scopes():
    x = tf.placeholder(tf.float32)
    for _ in range(30):
        with tf.name_scope("layer"):
            for _ in range(50):
                x = -x
    assert tf.to_graphviz(x).source.count(" -> ") == 30
    assert tf.to_graphviz(x, depth=2).source.count(" -> ") == tf.to_graphml(x).count("<edge ") == 1500


def test_an_empty_graph_can_be_drawn():
    assert graphml_nodes(tf.to_graphml(tf.Graph())) == {}
    assert "->" not in tf.to_graphviz(tf.Graph()).source


@pytest.mark.parametrize(("text", "shown"), [*zip(AWKWARD, AWKWARD), ("a\0\n\ufffe", r"a\x00\n\ufffe")])
class TestTextStaysText:
    @pytest.fixture(autouse=True)
    def constant(self, text):
        op, name = tf.constant(text).op, text.replace("/", "")
        op.name, op.device = f"{name}/{name}", text  # building would refuse or tidy these

    def test_in_graphml(self, shown):
        name = shown.replace("/", "")
        node = graphml_nodes(tf.to_graphml().encode("cp1252"))[f"{name}/{name}"]
        assert (node["device"], node["value"]) == (shown, f'"{shown}"')

    @needs_dot
    def test_in_a_drawing(self, shown):
        name, picture = shown.replace("/", ""), ElementTree.fromstring(tf.to_graphviz().pipe("svg"))
        lines = [element.text for element in picture.iterfind(".//{*}text")]
        assert lines == [shown, name, name, "Const string()", f'"{shown}"']


def test_a_loop_is_drawn_with_its_body_and_shows_the_value_of_its_result():
    doubled = tf.while_loop(lambda x: x < 10, lambda x: tf.multiply(x, 2, "twice"), [tf.constant(1)], name="loop")
    nodes = graphml_nodes(tf.to_graphml(tf.identity(doubled, "out"), tf.Session(evaluator="reference")))
    assert ("value" in nodes["loop/twice"], nodes["out"]["value"]) == (False, "16")
    assert "twice" in tf.to_graphviz(doubled).source
