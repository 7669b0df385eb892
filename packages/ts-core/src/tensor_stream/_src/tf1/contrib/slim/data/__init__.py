"""Slim's input: descriptions of data sets, and the queues that read and decode them."""

from .....namespaces import on_first_use
from . import dataset, dataset_data_provider, parallel_reader, prefetch_queue, tfexample_decoder

__getattr__ = on_first_use(__name__)

__all__ = ["dataset", "dataset_data_provider", "parallel_reader", "prefetch_queue", "tfexample_decoder"]
