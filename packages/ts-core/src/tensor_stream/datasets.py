"""MNIST and Fashion-MNIST, with the interface of TensorFlow 1's `input_data`.

`mnist.read_data_sets` and `fashion_mnist.read_data_sets` differ in what they fetch if the folder has no files.
`read_data_sets` is MNIST's, as in TensorFlow.
"""

from ._src.library.datasets.batches import DataSet, Datasets
from ._src.library.datasets.sources import fashion_mnist, mnist
from ._src.namespaces import on_first_use

read_data_sets = mnist.read_data_sets

__getattr__ = on_first_use(__name__)

__all__ = ["DataSet", "Datasets", "fashion_mnist", "mnist", "read_data_sets"]
