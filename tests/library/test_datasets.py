import dataclasses
import functools
import gzip
import hashlib
import http.server
import struct
import threading

import numpy as np
import pytest

from support import integers
from tensor_stream import datasets

ARRAYS = {
    "train-images-idx3-ubyte": integers(0, 256, 12, 4, 3, dtype="uint8"),
    "train-labels-idx1-ubyte": np.arange(12, dtype="uint8") % 10,
    "t10k-images-idx3-ubyte": integers(0, 256, 5, 4, 3, dtype="uint8"),
    "t10k-labels-idx1-ubyte": np.arange(5, dtype="uint8"),
}


def idx(array):
    return struct.pack(f">3sB{array.ndim}I", b"\0\0\x08", array.ndim, *array.shape) + array.tobytes()


def write(folder, spell=lambda name: f"{name}.gz", encode=gzip.compress):
    folder.mkdir(exist_ok=True)
    for name, array in ARRAYS.items():
        (folder / spell(name)).write_bytes(encode(idx(array)))
    return folder


@pytest.mark.parametrize(
    ("spell", "encode"),
    [
        (lambda name: f"{name}.gz", gzip.compress),
        (lambda name: name, bytes),
        (lambda name: f"{name}.gz", bytes),
        (lambda name: name, gzip.compress),
        (lambda name: name.replace("-idx", ".idx"), bytes),
    ],
    ids=["gzipped", "plain", "unpacked by a browser", "renamed", "unpacked on Windows"],
)
def test_files_read_the_same_however_they_were_saved(tmp_path, spell, encode):
    data = datasets.read_data_sets(write(tmp_path / "données 1", spell, encode), validation_size=2)
    assert [part.num_examples for part in data] == [10, 2, 5]
    np.testing.assert_allclose(data.train.images, ARRAYS["train-images-idx3-ubyte"][2:].reshape(10, 12) / 255, 1e-6)
    assert data.train.images.dtype == np.float32
    assert (data.validation.labels.tolist(), data.test.labels.tolist()) == ([0, 1], [0, 1, 2, 3, 4])


def test_options(tmp_path):
    data = datasets.read_data_sets(str(write(tmp_path)), one_hot=True, reshape=False, dtype="uint8", validation_size=0)
    np.testing.assert_array_equal(data.test.images, ARRAYS["t10k-images-idx3-ubyte"][..., None], strict=True)
    np.testing.assert_array_equal(data.test.labels, np.eye(5, 10))
    assert data.validation.images.shape == (0, 4, 3, 1)
    with pytest.raises(ValueError, match="validation_size must be between 0 and 12, not 5000"):
        datasets.read_data_sets(tmp_path)


def test_a_program_can_make_and_change_data_sets():
    pixels = integers(0, 256, 6, 4, 3, 1, dtype="uint8")
    examples = datasets.DataSet(pixels, np.arange(6), one_hot=True)
    np.testing.assert_allclose(examples.images, pixels.reshape(6, 12) / 255, 1e-6)
    examples._images, examples._labels, examples._num_examples = examples.images[4:], examples.labels[4:], 2
    assert examples.next_batch(3, shuffle=False)[1].tolist() == [4, 5, 4]
    with pytest.raises(ValueError, match="6 images, but 5 labels"):
        datasets.DataSet(pixels, np.arange(5))
    with pytest.raises(TypeError, match="uint8 or float32, not int32"):
        datasets.DataSet(pixels, np.arange(6), dtype="int32")


@pytest.mark.parametrize(("one_hot", "label"), [(False, 0), (True, [1] + [0] * 9)])
def test_fake_data_needs_no_files(one_hot, label):
    train = datasets.read_data_sets("absent", fake_data=True, one_hot=one_hot).train
    images, labels = train.next_batch(2, fake_data=True)
    assert (images.tolist(), labels.tolist(), train.num_examples) == ([[1] * 784] * 2, [label] * 2, 10_000)
    with pytest.raises(ValueError, match="fake ones need fake_data"):
        train.next_batch(2)


def test_each_epoch_serves_every_example_once():
    examples = datasets.DataSet(np.arange(10) * 2, np.arange(10), dtype="uint8", seed=0)
    images, labels = (np.concatenate(part) for part in zip(*(examples.next_batch(size) for size in (4, 4, 25, 7))))
    assert (images == 2 * labels).all()
    assert (np.sort(labels.reshape(4, 10)) == np.arange(10)).all()
    assert labels[:10].tolist() != labels[10:20].tolist()
    assert examples.epochs_completed == 3


@pytest.mark.parametrize("encode", [gzip.compress, bytes])
@pytest.mark.parametrize("keep", [0, 2, 9, 30, -1])
def test_a_truncated_file_is_named(tmp_path, encode, keep):
    path = write(tmp_path, encode=encode) / "t10k-images-idx3-ubyte.gz"
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ValueError, match=r"t10k-images-idx3-ubyte\.gz is truncated"):
        datasets.read_data_sets(tmp_path, validation_size=0)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"<html>Not found</html>", "is not an IDX file"),
        (idx(np.zeros(4, "uint8")), "has 4 labels"),
        (idx(np.full(5, 12, "uint8")), "has the label 12"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, content, problem):
    (write(tmp_path) / "t10k-labels-idx1-ubyte.gz").write_bytes(content)
    with pytest.raises(ValueError, match=rf"t10k-labels-idx1-ubyte\.gz {problem}"):
        datasets.read_data_sets(tmp_path, validation_size=0)


def test_a_missing_file_is_not_made_up_from_elsewhere(tmp_path):
    (write(tmp_path) / "t10k-labels-idx1-ubyte.gz").unlink()
    with pytest.raises(FileNotFoundError, match="lacks t10k-labels-idx1-ubyte"):
        datasets.fashion_mnist.read_data_sets(tmp_path)


def test_fashion_mnist(tmp_path):
    data = datasets.fashion_mnist.read_data_sets(tmp_path)
    assert [part.images.shape for part in data] == [(55000, 784), (5000, 784), (10000, 784)]
    assert np.bincount(data.test.labels).tolist() == [1000] * 10


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A data set on a loopback server, and the paths that have been requested from it."""
    folder, requests = write(tmp_path / "served"), []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        checksums = tuple(hashlib.sha256((folder / f"{name}.gz").read_bytes()).hexdigest() for name in ARRAYS)
        yield (
            dataclasses.replace(datasets.mnist, url=f"http://127.0.0.1:{server.server_port}", checksums=checksums),
            requests,
        )
        server.shutdown()


def test_downloads_happen_once(served, tmp_path):
    source, requests = served
    for _ in range(2):
        assert source.read_data_sets(tmp_path / "absent", validation_size=0).train.num_examples == 12
    assert requests == [f"/{name}.gz" for name in ARRAYS]


def test_a_download_with_the_wrong_checksum_is_not_kept(served, tmp_path):
    source, _ = served
    (tmp_path / "served" / "train-images-idx3-ubyte.gz").write_bytes(b"something else")
    with pytest.raises(ValueError, match=r"train-images-idx3-ubyte\.gz.* does not match"):
        source.read_data_sets()
    assert not list((tmp_path / "cache").iterdir())


def test_a_failed_download_says_where_the_files_go(served, tmp_path):
    (tmp_path / "served" / "train-images-idx3-ubyte.gz").unlink()
    with pytest.raises(OSError, match=r"MNIST could not be downloaded .*404.* put train-images.* in MNIST_data"):
        served[0].read_data_sets("MNIST_data")


def test_source_url_names_another_server(served):
    data = datasets.fashion_mnist.read_data_sets(source_url=served[0].url + "/", validation_size=0)
    assert data.test.num_examples == 5
