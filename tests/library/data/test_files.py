import gzip
import zlib

import pytest

import tensor_stream as tf

COMPRESS = {"": bytes, "GZIP": gzip.compress, "ZLIB": zlib.compress}


def outcomes(session, dataset):
    element, found = tf.data.make_one_shot_iterator(dataset).get_next(), []
    while len(found) < 100:
        try:
            found.append(session.run(element))
        except tf.errors.OutOfRangeError:
            return found
        except tf.errors.OpError as error:
            found.append(error)
    return found


def files_of(folder, *contents):
    for number, data in enumerate(contents):
        (folder / f"part-{number}").write_bytes(data)
    return [str(folder / f"part-{number}") for number in range(len(contents))]


def write_records(path, records, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for record in records:
            writer.write(record)
    return str(path)


@pytest.mark.parametrize("compression", COMPRESS)
def test_lines_are_the_same_with_crlf(reference, tmp_path, compression):
    names = files_of(tmp_path, *map(COMPRESS[compression], [b"a\n\n\xffb \n", b"", b"a\r\n\r\n\xffb "]))
    assert outcomes(reference, tf.data.TextLineDataset(names, compression)) == [b"a", b"", b"\xffb "] * 2


@pytest.mark.parametrize("compression", COMPRESS)
def test_files_of_records_take_turns(reference, tmp_path, compression):
    for name, records in {"a": [b"1", b"2\0", b""], "b": [b"x"], "c": []}.items():
        write_records(tmp_path / name, records, compression)
    names = tf.data.Dataset.list_files(str(tmp_path / "*"), shuffle=False)
    assert outcomes(reference, tf.data.TFRecordDataset(names, compression)) == [b"1", b"2\0", b"", b"x"]
    assert outcomes(reference, tf.data.TFRecordDataset(names, compression, None, 2)) == [b"1", b"x", b"2\0", b""]


def test_listed_files_are_shuffled_at_each_pass(reference, tmp_path):
    names = [name.encode() for name in files_of(tmp_path, *[b""] * 8)]
    found = outcomes(reference, tf.data.Dataset.list_files(str(tmp_path / "part-?"), seed=1).repeat(2))
    assert sorted(found[:8]) == sorted(found[8:]) == names
    assert found[:8] != found[8:]
    element = tf.data.make_one_shot_iterator(tf.data.Dataset.list_files(str(tmp_path / "absent-*"))).get_next()
    with pytest.raises(tf.errors.InvalidArgumentError, match="absent-"):
        reference.run(element)


def test_fixed_length_records_lie_between_a_header_and_a_footer(reference, tmp_path):
    whole, cut = files_of(tmp_path, b"Haab\0FFF", b"HaabFFF")
    assert outcomes(reference, tf.data.FixedLengthRecordDataset([whole] * 2, 2, 1, 3)) == [b"aa", b"b\0"] * 2
    (error,) = outcomes(reference, tf.data.FixedLengthRecordDataset(cut, 2, 1, 3))
    assert isinstance(error, tf.errors.DataLossError) and cut in error.message
    (packed,) = files_of(tmp_path, gzip.compress(b"HaabFFF"))
    first, error = outcomes(reference, tf.data.FixedLengthRecordDataset(packed, 2, 1, 3, compression_type="GZIP"))
    assert (first, type(error)) == (b"aa", tf.errors.DataLossError)


def test_a_damaged_or_missing_file_fails_one_run_and_is_named(reference, tmp_path):
    good, bad = (write_records(tmp_path / name, [b"one", b"two"]) for name in ("good", "bad"))
    (tmp_path / "bad").write_bytes((tmp_path / "bad").read_bytes()[:-1])
    dataset = tf.data.TFRecordDataset([bad, str(tmp_path / "absent"), good]).prefetch(2)
    first, damage, absence, *rest = outcomes(reference, dataset)
    assert [first, *rest] == [b"one", b"one", b"two"]
    assert (type(damage), type(absence)) == (tf.errors.DataLossError, tf.errors.NotFoundError)
    assert bad in damage.message and "absent" in absence.message
    assert outcomes(reference, dataset.apply(tf.data.experimental.ignore_errors())) == [b"one", b"one", b"two"]


def test_csv_rows_may_span_lines_and_have_blank_lines_between(reference, tmp_path):
    names = files_of(tmp_path, b'n,s\r\n1,"a,\r\n""b"""\r\n\r\n', b"n,s\n \n2,\n", b"1\n\n3\n")
    dataset = tf.data.experimental.CsvDataset(names[:2], [tf.int32, ["?"]], header=True)
    assert outcomes(reference, dataset) == [(1, b'a,\n"b"'), (2, b"?")]
    assert outcomes(reference, tf.data.experimental.CsvDataset(names[2], [[0]])) == [(1,), (0,), (3,)]
