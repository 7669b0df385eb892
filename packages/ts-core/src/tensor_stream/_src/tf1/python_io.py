"""The older home of the classes that read and write TFRecord files."""

from ..formats.tfrecords import TFRecordCompressionType, TFRecordOptions, TFRecordWriter, tf_record_iterator
from ..namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = ["TFRecordCompressionType", "TFRecordOptions", "TFRecordWriter", "tf_record_iterator"]
