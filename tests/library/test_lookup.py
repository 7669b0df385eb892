import numpy as np
import pytest

import tensor_stream as tf

lookup = tf.contrib.lookup


def file_of(tmp_path, data):
    (tmp_path / "words.txt").write_bytes(data)
    return str(tmp_path / "words.txt")


def test_a_table_needs_its_initializer_in_each_session(reference):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1.5, 2.5]), -1)
    found = table.lookup(tf.constant([["b", "c"]]))
    assert found.shape.as_list() == [1, 2]
    for session in (reference, tf.Session()):
        with pytest.raises(tf.errors.FailedPreconditionError, match="not initialized"):
            session.run(found)
        for _ in range(2):
            session.run(tf.tables_initializer())
        assert session.run(found).tolist() == [[2.5, -1]]
    assert reference.run(table.size()) == 2
    assert dict(zip(*reference.run(table.export()))) == {b"a": 1.5, b"b": 2.5}


@pytest.mark.parametrize("data", [b"a\nb\nc\n\n", b"a\r\nb\r\nc", b"\xef\xbb\xbfa\r\nb\r\nc\r\n", b"a\rb\rc\r"])
def test_a_vocabulary_file_both_ways(reference, tmp_path, data):
    ids = lookup.index_table_from_file(path := file_of(tmp_path, data), default_value=7)
    words = lookup.index_to_string_table_from_file(path, vocab_size=2)
    reference.run(tf.tables_initializer())
    numbers = ids.lookup(tf.constant(["a", "c", "b", "x"]))
    assert reference.run(numbers).tolist() == [0, 2, 1, 7]
    assert reference.run(words.lookup(numbers)).tolist() == [b"a", b"UNK", b"b", b"UNK"]


def test_unknown_words_go_to_tensorflows_buckets(reference):
    words = lookup.index_table_from_tensor(["brain", "salad", "surgery"], num_oov_buckets=1000)
    numbers = lookup.index_table_from_tensor([42, 1, -1000], num_oov_buckets=1000, dtype=tf.int32)
    reference.run(tf.tables_initializer())
    found = reference.run(words.lookup(tf.string_split(["salad tarkus", "toccata"])))
    assert (found.values.tolist(), found.dense_shape.tolist()) == ([1, 867, 860], [2, 2])
    assert reference.run(numbers.lookup(tf.constant([1, 11]))).tolist() == [1, 442]
    assert reference.run(words.size()) == 1003


def test_columns_of_a_file_that_is_fed(reference, tmp_path):
    name = tf.placeholder(tf.string, [])
    table = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(name, tf.int64, 2, tf.float32, 0, delimiter=","), 0)
    reference.run(table.initializer, {name: file_of(tmp_path, b"0.5,x,10\r\n2,y,20\r\n")})
    assert reference.run(table.lookup(tf.constant(np.int64([20, 10, 0])))).tolist() == [2, 0.5, 0]
    with pytest.raises(TypeError):
        table.lookup(tf.constant("x"))


@pytest.mark.parametrize(
    ("data", "size", "error", "message"),
    [
        (b"a\n\nb\n", None, tf.errors.InvalidArgumentError, "line 2 of .*words.txt is empty"),
        (b"a\nb\n", 3, tf.errors.InvalidArgumentError, "words.txt has 2 lines"),
        (b"a\nb\na\n", None, tf.errors.FailedPreconditionError, "words.txt, the key b'a' has the values 0 and 2"),
        ("a\nb\n".encode("utf-16"), None, tf.errors.InvalidArgumentError, "words.txt is UTF-16"),
    ],
)
def test_a_bad_vocabulary_is_refused_and_leaves_the_table_empty(reference, tmp_path, data, size, error, message):
    table = lookup.index_table_from_file(file_of(tmp_path, data), vocab_size=size)
    with pytest.raises(error, match=message):
        reference.run(table.initializer)
    assert reference.run(table.size()) == 0


def test_a_table_that_is_made_inside_a_loop_feeds_a_device(session):
    def embedded(word):
        return tf.gather(tf.constant([1.0, 2.0]), lookup.index_table_from_tensor(["a", "b"]).lookup(word)) * 2

    result = tf.map_fn(embedded, tf.constant(["b", "a", "b"]), tf.float32)
    tf.Session.run(session, tf.tables_initializer())
    assert tf.Session.run(session, result).tolist() == [4, 2, 4]


def test_a_mutable_table_is_changed_by_runs(reference):
    table = lookup.MutableHashTable(tf.string, tf.float32, [0, -1])
    reference.run(table.insert(["a", "b", "a", "c"], [[1, 2], [3, 4], [5, 6], [7, 8]]))
    reference.run(table.remove(["c", "absent"]))
    found = table.lookup([["a", "c"]])
    assert found.shape.as_list() == [1, 2, 2]
    assert reference.run(found).tolist() == [[[5, 6], [0, -1]]]
    keys, values = reference.run(table.export())
    assert (keys.tolist(), values.tolist()) == ([b"a", b"b"], [[5, 6], [3, 4]])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"must have the shape \[1, 2\]"):
        reference.run(table.insert(["d"], [1, 2]))
    assert (reference.run(table.size()), tf.Session().run(table.size())) == (2, 0)


@pytest.mark.parametrize("route", ["saver", "meta graph", "saved model"])
def test_a_mutable_table_is_saved_with_the_model(reference, tmp_path, route):
    table = tf.lookup.experimental.DenseHashTable(tf.int64, tf.string, "?", empty_key=-1, deleted_key=-2, name="t")
    lookup.MutableHashTable(tf.int64, tf.int64, 0, checkpoint=False)
    keys = tf.placeholder(tf.int64, [None], "keys")
    found = tf.identity(table.lookup(keys), "found")
    reference.run(table.insert([3, 5], ["three", "five\0"]))
    prefix = (saver := tf.train.Saver()).save(reference, tmp_path / "model")
    assert [name for name, _ in tf.train.list_variables(prefix)] == ["t-keys", "t-values"]
    tf.saved_model.simple_save(reference, tmp_path / "export", {"keys": keys}, {"found": found})
    with tf.Session(graph=found.graph if route == "saver" else tf.Graph()) as session:
        if route == "saver":
            session.run(table.insert([4], ["stale"]))
            saver.restore(session, prefix)
        elif route == "meta graph":
            tf.train.import_meta_graph(f"{prefix}.meta").restore(session, prefix)
        else:
            tf.saved_model.load(session, ["serve"], tmp_path / "export")
        assert session.run("found:0", {"keys:0": [5, 4, 3]}).tolist() == [b"five\0", b"?", b"three"]


def test_a_checkpoint_without_a_table_restores_nothing(reference, tmp_path):
    count = tf.Variable(1)
    reference.initialize()
    prefix = tf.train.Saver().save(reference, tmp_path / "model")
    lookup.MutableHashTable(tf.int64, tf.int64, 0, name="late")
    reference.run(count.assign(2))
    with pytest.raises(tf.errors.NotFoundError, match="late-keys"):
        tf.train.Saver().restore(reference, prefix)
    assert reference.run(count) == 2


def test_a_file_that_a_constant_names_is_an_asset():
    names = tf.constant("words.txt"), tf.placeholder(tf.string, [])
    for name in names:
        lookup.index_table_from_file(name)
    assert tf.get_collection(tf.GraphKeys.ASSET_FILEPATHS) == [names[0]]
