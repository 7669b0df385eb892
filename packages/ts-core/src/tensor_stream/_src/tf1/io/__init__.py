"""Files and parsing, with the names of TensorFlow 1.14 and later."""

from ...namespaces import names_in, on_first_use
from . import gfile

__getattr__ = on_first_use(
    __name__,
    decode_base64="_src.ops.io.strings:decode_base64",
    encode_base64="_src.ops.io.strings:encode_base64",
    decode_csv="_src.ops.io.parsing:decode_csv",
    decode_json_example="_src.library.example_parsing.parsing:decode_json_example",
    decode_raw="_src.ops.io.parsing:decode_raw",
    FixedLenFeature="_src.library.example_parsing.parsing:FixedLenFeature",
    FixedLenSequenceFeature="_src.library.example_parsing.parsing:FixedLenSequenceFeature",
    SparseFeature="_src.library.example_parsing.parsing:SparseFeature",
    VarLenFeature="_src.library.example_parsing.parsing:VarLenFeature",
    parse_example="_src.library.example_parsing.parsing:parse_example",
    parse_single_example="_src.library.example_parsing.parsing:parse_single_example",
    parse_single_sequence_example="_src.library.example_parsing.parsing:parse_single_sequence_example",
    parse_sequence_example="_src.library.example_parsing.parsing:parse_sequence_example",
    TFRecordCompressionType="_src.formats.tfrecords:TFRecordCompressionType",
    TFRecordOptions="_src.formats.tfrecords:TFRecordOptions",
    TFRecordWriter="_src.formats.tfrecords:TFRecordWriter",
    tf_record_iterator="_src.formats.tfrecords:tf_record_iterator",
    matching_files="_src.ops.io.files:matching_files",
    write_file="_src.ops.io.files:write_file",
    deserialize_many_sparse="_src.library.example_parsing.serialization:deserialize_many_sparse",
    parse_tensor="_src.library.example_parsing.serialization:parse_tensor",
    serialize_many_sparse="_src.library.example_parsing.serialization:serialize_many_sparse",
    serialize_sparse="_src.library.example_parsing.serialization:serialize_sparse",
    serialize_tensor="_src.library.example_parsing.serialization:serialize_tensor",
    match_filenames_once="_src.tf1.queues.producers:match_filenames_once",
    read_file="_src.ops.io.parsing:read_file",
    **names_in("_src.ops.image.codecs", "decode_jpeg decode_png encode_jpeg"),
    write_graph="train:write_graph",
    **names_in("_src.tf1.queues.classes", "PaddingFIFOQueue PriorityQueue QueueBase RandomShuffleQueue"),
    **names_in("_src.ops.image.other_files", "decode_bmp decode_gif decode_image extract_jpeg_shape is_jpeg"),
)

__all__ = ["gfile"]
