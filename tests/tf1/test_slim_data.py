"""Slim's data providers, and batching by buckets."""

import numpy as np
import pytest

import tensor_stream as tf

slim = tf.contrib.slim
handlers = slim.tfexample_decoder
PIXELS = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)


def example(label, kind, image):
    features = {
        "image/encoded": {"bytes_list": {"value": [image]}},
        "image/format": {"bytes_list": {"value": [kind]}},
        "label": {"int64_list": {"value": [label]}},
        **{f"box/{side}": {"float_list": {"value": [at] * label}} for at, side in enumerate("abcd")},
    }
    features = {key: tf.train.Feature(**value) for key, value in features.items()}
    return tf.train.Example(features={"feature": features}).SerializeToString()


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_provider_decodes_every_record_once(reference, tmp_path, shuffle):
    png = reference.run(tf.image.encode_png(PIXELS))
    for label, record in enumerate([(b"png", png), (b"raw", PIXELS.tobytes()), (b"png", png)]):
        with tf.io.TFRecordWriter(tmp_path / f"part{label}") as writer:
            writer.write(example(label, *record))
    features = {key: tf.FixedLenFeature([], tf.string) for key in ("image/encoded", "image/format")}
    features |= {"label": tf.VarLenFeature(tf.int64)} | {f"box/{side}": tf.VarLenFeature(tf.float32) for side in "abcd"}
    items = {
        "label": handlers.Tensor("label", shape=[]),
        "image": handlers.Image(shape=[2, 2, 3]),
        "boxes": handlers.BoundingBox("abcd", "box/"),
    }
    decoder = handlers.TFExampleDecoder(features, items)
    dataset = slim.dataset.Dataset(tmp_path / "part*", tf.TFRecordReader, decoder, 3, {})
    provider = slim.dataset_data_provider.DatasetDataProvider(dataset, num_readers=2, shuffle=shuffle, num_epochs=1)
    ahead = slim.prefetch_queue.prefetch_queue(provider.get(list(items)), dynamic_pad=True).dequeue()
    reference.run(tf.local_variables_initializer())
    with slim.queues.QueueRunners(reference):
        found = {label: (image, boxes) for label, image, boxes in (reference.run(ahead) for _ in range(3))}
        with pytest.raises(tf.errors.OutOfRangeError):
            reference.run(ahead)
    for label in range(3):
        np.testing.assert_array_equal(found[label][0], PIXELS)
        assert found[label][1].tolist() == [[0, 1, 2, 3]] * label


def test_a_pattern_without_files_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="No data files"):
        slim.parallel_reader.get_data_files([tmp_path / "*.tfrecord"])


def test_buckets_hold_like_lengths_and_lose_nothing(reference):
    length = tf.data.Dataset.from_tensor_slices([1, 5, 2, 9, 6, 3, 4]).make_one_shot_iterator().get_next()
    lengths, batch = tf.contrib.training.bucket_by_sequence_length(
        length, {"x": tf.ones([length])}, 2, [3, 7], dynamic_pad=True, allow_smaller_final_batch=True
    )
    with slim.queues.QueueRunners(reference):
        found = [reference.run([lengths, batch["x"]]) for _ in range(4)]
        with pytest.raises(tf.errors.OutOfRangeError):
            reference.run(lengths)
    assert sorted(sizes.tolist() for sizes, _ in found) == [[1, 2], [3, 4], [5, 6], [9]]
    assert all((x.sum(1) == sizes).all() and x.shape[1] == sizes.max() for sizes, x in found)
