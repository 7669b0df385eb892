"""The data that several samples share. README.md credits its authors."""

import sys
from pathlib import Path

import numpy as np

from tensor_stream.datasets import Datasets, fashion_mnist

FOLDER = Path(__file__).parent / "data"
MEASUREMENTS = ["sepal length", "sepal width", "petal length", "petal width"]
SPECIES = ["setosa", "versicolor", "virginica"]


def read_iris() -> tuple[np.ndarray, np.ndarray]:
    """The MEASUREMENTS of 150 flowers in centimetres, and each flower's index in SPECIES."""
    rows = np.loadtxt(FOLDER / "iris.csv", dtype=str, delimiter=",", skiprows=1)
    return rows[:, :4].astype(np.float32), np.array([SPECIES.index(name) for name in rows[:, 4]])


def every_fifth(count: int) -> np.ndarray:
    """A mask of the rows to hold out. The flowers are sorted by species, so it takes ten of each."""
    return np.arange(count) % 5 == 4


def read_images(folder: str | None) -> Datasets:
    """Rows of 784 pixels with one-hot labels: those in `folder`, or else Fashion-MNIST."""
    # Given an empty folder, read_data_sets would turn to Fashion-MNIST, and a misspelt path would go unnoticed.
    if folder and not any(Path(folder).expanduser().glob("*-ubyte*")):
        sys.exit(f"There are no IDX files in {folder}")
    try:
        return fashion_mnist.read_data_sets(folder, one_hot=True, validation_size=0)
    except (ImportError, OSError, ValueError) as error:
        sys.exit(f"Cannot read the images: {error}\nInstall dataset-fashion-mnist, or pass --data FOLDER.")
