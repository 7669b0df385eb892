"""Finding or fetching the four files of a data set."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from .batches import CLASSES, DataSet, Datasets
from .idx import read_idx

_NAMES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")


@dataclass(frozen=True)
class Source:
    """A published data set: where it may be installed, where it is served, and its gzipped files' SHA-256 sums."""

    name: str
    url: str
    checksums: tuple[str, ...]
    installed_at: Path | None = None

    def read_data_sets(
        self,
        train_dir: str | os.PathLike[str] | None = None,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = dtypes.float32,
        reshape: bool = True,
        validation_size: int = 5000,
        seed: int | None = None,
        source_url: str | None = None,
    ) -> Datasets:
        """The training, validation and test sets, from `train_dir`, an installed copy, or a download, in that order.

        Images are float32 in [0, 1], or uint8 if that is the `dtype`; they are [n, rows * columns], or [n, rows,
        columns, 1] without `reshape`. The first `validation_size` training images form the validation set. Batches
        are shuffled by `seed`, or else by the default graph's. `source_url` downloads from another server, whose
        files may be different ones, and so have no checksums. `fake_data` reads nothing; see `next_batch`.
        """
        if fake_data:
            return Datasets(*(DataSet([], [], fake_data, one_hot, dtype) for _ in Datasets._fields))
        installed = None if source_url else self.installed_at
        paths = _files_in(train_dir) or _files_in(installed) or self._downloaded(source_url, train_dir)
        train, test = _examples(*paths[:2]), _examples(*paths[2:])
        if not 0 <= validation_size <= len(train[0]):
            raise ValueError(f"validation_size must be between 0 and {len(train[0])}, not {validation_size}")

        def data_set(examples: tuple[Array, Array], part: slice) -> DataSet:
            images, labels = (array[part].copy() for array in examples)
            labels = np.eye(CLASSES)[labels] if one_hot else labels
            return DataSet(images[..., None], labels, False, one_hot, dtype, reshape, seed)

        parts = (train, slice(validation_size, None)), (train, slice(validation_size)), (test, slice(None))
        return Datasets(*(data_set(*part) for part in parts))

    def _downloaded(self, other_url: str | None, train_dir: object) -> list[Path]:
        try:
            import pooch
        except ImportError:
            raise ImportError(
                f"{self.name} is not on this machine, and downloading it needs: pip install pooch"
            ) from None
        base, checksums = (other_url, [None] * len(_NAMES)) if other_url else (self.url, self.checksums)
        urls, cache = (f"{base.rstrip('/')}/{name}.gz" for name in _NAMES), pooch.os_cache("tensor_stream")
        try:
            return [Path(pooch.retrieve(url, checksum, path=cache)) for url, checksum in zip(urls, checksums)]
        except OSError as error:
            remedy = f"put {', '.join(_NAMES)} in {train_dir or 'a folder, and give it as train_dir'}"
            raise OSError(f"{self.name} could not be downloaded ({error}); {remedy}") from None


def _files_in(folder: str | os.PathLike[str] | None) -> list[Path]:
    """All four files, or none. Making up the missing ones from elsewhere could mix two data sets."""
    if folder is None:
        return []
    directory, found = Path(folder).expanduser(), {}
    if directory.is_file():
        raise NotADirectoryError(f"{directory} is a file; give the folder that holds the four IDX files")
    for name in _NAMES:
        spellings = (stem + suffix for stem in (name, name.replace("-idx", ".idx")) for suffix in ("", ".gz"))
        if path := next((directory / spelling for spelling in spellings if (directory / spelling).is_file()), None):
            found[name] = path
    if found and (missing := [name for name in _NAMES if name not in found]):
        raise FileNotFoundError(f"{directory} holds only part of a data set: it lacks {', '.join(missing)}")
    return list(found.values())


def _examples(images_path: Path, labels_path: Path) -> tuple[Array, Array]:
    images, labels = read_idx(images_path, rank=3), read_idx(labels_path, rank=1)
    if len(images) != len(labels):
        raise ValueError(f"{images_path} has {len(images)} images, but {labels_path} has {len(labels)} labels")
    if labels.max(initial=0) >= CLASSES:
        raise ValueError(f"{labels_path} has the label {labels.max()}, but there are only {CLASSES} classes")
    return images, labels


# LeCun, Cortes and Burges.
mnist = Source(
    "MNIST",
    "https://storage.googleapis.com/cvdf-datasets/mnist",
    (
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ),
)

# Xiao, Rasul and Vollgraf, of Zalando Research.
fashion_mnist = Source(
    "Fashion-MNIST",
    "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
    (
        "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
        "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
        "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
        "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    ),
    installed_at=Path("/usr/share/datasets/fashion-mnist"),  # by Debian's dataset-fashion-mnist
)
