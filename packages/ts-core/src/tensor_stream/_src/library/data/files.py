"""Datasets of the records or the lines of files."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ...formats.data_files import compression_of, read_csv_rows, read_fixed_length, read_lines
from ...graph import dtypes
from ...graph.dtypes import Array, DType
from ...graph.operation import Operation
from ...graph.shapes import compatible
from ...graph.tensor import Spec, Tensor
from ...ir.op_def import OpDef
from ...ops.basic.callbacks import box
from ...ops.basic.shapes import reshape
from ...ops.basic.sources import constant
from ...ops.io.files import as_file_names
from ...ops.io.host_ops import scalar_of
from ...ops.io.parsing import decode_csv
from ...ops.io.strings import as_string_tensor
from .dataset import Dataset, _count, _scope
from .definitions import dataset_op, tuned
from .nested import interleaved
from .streams import Element, State, Stream, arrays_of, element_of, stream_of


def _records(read: Callable[[bytes, str], Iterator[bytes]], names: Array, compression: Array, cycle: Array) -> Stream:
    kind = compression_of(scalar_of(compression, "compression_type"))

    def opens(state: State, name: Element) -> Iterator[Element]:
        return (element_of([box(record)]) for record in read(scalar_of(arrays_of(name)[0], "a file's name"), kind))

    return interleaved(stream_of(names), opens, tuned(cycle, "num_parallel_reads"), 1)


@dataset_op("TFRecordDataset")
def TF_RECORDS(op: Operation, *inputs: Array) -> Stream:
    from ...formats.tfrecords import tf_record_iterator  # its checksums need an extra

    return _records(tf_record_iterator, *inputs)


@dataset_op("TextLineDataset")
def TEXT_LINES(op: Operation, *inputs: Array) -> Stream:
    return _records(read_lines, *inputs)


@dataset_op("FixedLengthRecordDatasetV2")
def FIXED_LENGTH(op: Operation, names: Array, compression: Array, cycle: Array, *sizes: Array) -> Stream:
    size, header, footer = map(scalar_of, sizes, ("record_bytes", "header_bytes", "footer_bytes"), (1, 0, 0))
    return _records(partial(read_fixed_length, size=size, header=header, footer=footer), names, compression, cycle)


@dataset_op("CsvRowDataset")
def CSV_ROWS(op: Operation, names: Array, compression: Array, cycle: Array, *flags: Array) -> Stream:
    has_header, has_quotes, keeps_blanks = map(bool, flags)

    def rows(path: bytes, kind: str) -> Iterator[bytes]:
        found = read_csv_rows(path, kind, has_header, has_quotes)
        return (row or b'""' * has_quotes for row in found if keeps_blanks or row.strip(b" "))

    return _records(rows, names, compression, cycle)


def _names(filenames: Any) -> Dataset:
    if not isinstance(filenames, Dataset):
        return Dataset.from_tensor_slices(reshape(as_file_names(filenames), [-1]))
    spec = filenames._specs
    if type(spec) is not Spec or spec.dtype is not dtypes.string or not compatible(spec.shape, ()):
        raise TypeError(f"a dataset of file names has scalar strings, not {spec}")
    return filenames


class _FileDataset(Dataset):
    def __init__(
        self, definition: OpDef, filenames: Any, compression: Any, cycle: Any, name: str | None, *sizes: Any
    ) -> None:
        with _scope(definition, name, [filenames._handle if isinstance(filenames, Dataset) else filenames]) as scope:
            kind = as_string_tensor(compression if isinstance(compression, Tensor) else compression_of(compression))
            counts = [_count(1 if cycle is None else cycle), *(_count(0 if size is None else size) for size in sizes)]
            handle = definition.build(_names(filenames)._handle, kind, *counts, name=scope)
        super().__init__(handle, Spec(dtypes.string, ()))


class TFRecordDataset(_FileDataset):
    """The records of some TFRecord files, which are named by strings or by a dataset of them.

    `compression_type` is "", "ZLIB" or "GZIP". With `num_parallel_reads`, that many files take turns.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(TF_RECORDS, filenames, compression_type, num_parallel_reads, name)


class TextLineDataset(_FileDataset):
    """The lines of some text files, without their ends. The options are those of TFRecordDataset."""

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(TEXT_LINES, filenames, compression_type, num_parallel_reads, name)


class FixedLengthRecordDataset(_FileDataset):
    """Records of `record_bytes` each, between each file's header and footer."""

    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        sizes = record_bytes, header_bytes, footer_bytes
        super().__init__(FIXED_LENGTH, filenames, compression_type, num_parallel_reads, name, *sizes)


class CsvDataset(Dataset):
    """A tuple of scalars for each row of some CSV files, as `tf.decode_csv` gives them. A default may be a dtype."""

    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: Any = None,
        buffer_size: Any = None,
        header: bool = False,
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
        select_cols: Sequence[int] | None = None,
    ) -> None:
        def parsed(line: Tensor) -> Any:
            defaults = [constant([], each) if isinstance(each, DType) else each for each in record_defaults]
            return decode_csv(line, defaults, field_delim, use_quote_delim, None, na_value, select_cols)

        keeps_blanks = len(record_defaults) == 1 and not select_cols  # there, a blank line is a missing value
        flags = int(header), int(use_quote_delim), int(keeps_blanks)
        rows = _FileDataset(CSV_ROWS, filenames, compression_type, None, None, *flags).map(parsed)
        super().__init__(rows._handle, rows._specs)
