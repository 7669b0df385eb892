"""Graphs that have each op type of strings, tables, files, datasets and queues."""

import atexit
import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import tensor_stream as tf
from support import ROOT

LICENSE, Dataset, experimental = ROOT / "LICENSE", tf.data.Dataset, tf.data.experimental
_FOLDER = tempfile.TemporaryDirectory()
atexit.register(_FOLDER.cleanup)


def fed(value):
    return tf.placeholder_with_default(value, np.shape(value))


def records():
    path = Path(_FOLDER.name, "records")
    with tf.io.TFRecordWriter(path) as writer:
        steps = {"feature_list": {"x": tf.train.FeatureList(feature=[{"float_list": {"value": [1.5]}}])}}
        writer.write(tf.train.SequenceExample(feature_lists=steps).SerializeToString())
    return str(path)


def strings():
    words, text = fed([" a b", "Cd "]), tf.strings
    cased = [text.lower(words), text.upper(words), text.strip(words), text.substr(words, 1, 2), text.length(words)]
    joined = [text.join([words, tf.as_string(fed(1.5))], "-"), text.reduce_join(words, 0)]
    matched = [text.regex_replace(words, "[a-z]", "_"), text.regex_full_match(words, "C.*")]
    coded = [
        tf.decode_base64(tf.encode_base64(words)),
        text.to_hash_bucket(words, 9),
        text.to_hash_bucket_strong(words, 9, [1, 2]),
        text.to_hash_bucket_fast(words, 9),
    ]
    return [[*cased, *joined, *matched, *coded, *tf.string_split(words).parts, *text.split(words).parts]]


def rarities():
    words, numbers, text = fed([["a", "b"]]), fed([[1, 2]]), tf.strings
    texts = [
        text.format("{}!", words),
        text.unsorted_segment_join(words, [0], 1),
        text.unicode_encode(numbers, "UTF-8"),
    ]
    texts += [text.unicode_transcode(words, "latin-1", "UTF-16-BE"), tf.sparse.cross([words, numbers]).values]
    bits = [
        getattr(tf.bitwise, name)(numbers, 3) for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "left_shift")
    ]
    bits += [tf.bitcast(numbers, tf.uint8), tf.sets.union(numbers, [[5]]).values, tf.random_poisson(fed(3.0), [2])]
    images = [tf.image.decode_gif(image_file("GIF")), tf.image.decode_bmp(image_file("BMP"))]
    return [[*texts, *bits, *images, tf.image.extract_jpeg_shape(image_file("JPEG")), *tf.linalg.lu(fed([[2.0]]))]]


def image_file(kind):
    Image.new("RGB", (3, 2), "red").save(file := io.BytesIO(), kind)
    return fed(file.getvalue())


def tables():
    given = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1.5, 2.5]), 0)
    read = tf.contrib.lookup.index_to_string_table_from_file(LICENSE, vocab_size=1)
    mutable = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, [0, 0])
    changes = [tf.tables_initializer(), mutable.insert(["a", "b"], [[1, 2], [3, 4]]), mutable.remove(["a"])]
    return [changes, [given.lookup(fed(["b", "c"])), *given.export(), read.size(), *mutable.export()]]


def files():
    described = {"n": tf.FixedLenFeature([2], tf.int64, [1, 2])}, {"x": tf.FixedLenSequenceFeature([], tf.float32)}
    parsed = tf.data.TFRecordDataset(records()).map(lambda x: tf.parse_single_sequence_example(x, *described)[1]["x"])
    names = Dataset.list_files(LICENSE)
    read = names.map(tf.read_file, 2)
    datasets = [parsed.prefetch(1), tf.data.TextLineDataset(names), tf.data.FixedLengthRecordDataset(names, 1), read]
    datasets.append(experimental.CsvDataset(names, [[""]]).map(lambda text: text))
    context = tf.parse_single_example(tf.decode_json_example("{}"), described[0])["n"]
    sparse = tf.string_split(["a b", "c"])
    restored = [
        tf.deserialize_many_sparse(x, tf.string)
        for x in (tf.serialize_many_sparse(sparse), [tf.serialize_sparse(sparse)])
    ]
    others = [context, tf.parse_tensor(tf.serialize_tensor(context), tf.int64), *(x.indices for x in restored)]
    written = tf.write_file(Path(_FOLDER.name, "text"), "text")
    return [[*(experimental.get_single_element(dataset.take(1)) for dataset in datasets), *others, written]]


def nested_datasets():
    numbers = Dataset.range(20).shard(2, 1).take_while(lambda n: n < 15).unique().ignore_errors().batch(2).unbatch()
    sums = numbers.window(2).map(lambda window: window.reduce(np.int64(0), tf.add))
    groups = sums.apply(experimental.group_by_window(lambda n: n % 3, lambda _, window: window, 2))
    return [
        [experimental.get_single_element(experimental.choose_from_datasets([groups, sums], Dataset.range(2)).batch(2))]
    ]


def queues():
    names = tf.FIFOQueue(9, tf.string, [()])
    fills = [names.enqueue(records()), names.enqueue_many([[str(LICENSE)] * 4])]
    readers = [tf.TFRecordReader(), tf.TextLineReader(1)]
    read = [*readers[0].read(names), *readers[1].read_up_to(names, 2), readers[1].num_records_produced()]
    taken = [names.dequeue(), names.dequeue_many(1), names.size(), names.is_closed(), names.close(), readers[0].reset()]
    return [
        fills,
        read,
        taken,
        [tf.Variable(0).count_up_to(2)],
        [tf.train.limit_epochs(tf.train.match_filenames_once(LICENSE), 1)],
    ]


def speech():
    sound, rate = tf.audio.decode_wav(tf.audio.encode_wav(fed(np.sin(np.arange(99, dtype=np.float32))[:, None]), 8000))
    logits = tf.transpose(tf.audio.mfcc(tf.audio.audio_spectrogram(sound, 32, 16), rate, 3000, 0, 4, 3), [1, 0, 2])
    truth = tf.SparseTensor([[0, 0]], fed(np.int32([1])), [1, 1])
    (greedy,), (best, _) = tf.nn.ctc_greedy_decoder(logits, [5])[0], tf.nn.ctc_beam_search_decoder(logits, [5], 3, 2)[0]
    return [
        [tf.nn.ctc_loss(truth, logits, [5]), best.values, tf.edit_distance(greedy, best), tf.random_gamma([2], 3.0)]
    ]


def crosses():
    column = tf.feature_column.indicator_column(tf.feature_column.crossed_column(["a", "b"], 5))
    return [[tf.feature_column.input_layer({"a": fed([1, 2]), "b": ["x", "y"]}, column)]]


CASES = {case.__name__: case for case in (speech, crosses, rarities, strings, tables, files, nested_datasets, queues)}
