"""What the formats built on HDF5 share: opening a file that may refer only to itself."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables.draft import Request
from labkin.tables.sources import File, size_of


class Hdf5:
    def __init__(self, file: File, request: Request) -> None:
        try:
            import h5py
        except ImportError:
            raise InvalidInput(
                "Reading h5ad and other HDF5 files needs h5py: pip install 'labkin[h5ad]'."
            ) from None
        self.request, self.size, self.loaded = request, size_of(file), 0
        self.root = h5py.File(file, "r")
        if self.root.visititems_links(lambda _, link: hasattr(link, "filename") or None):
            raise _refers_outside()

    def load(self, dataset: Any) -> NDArray[Any]:
        if dataset.external or dataset.is_virtual:
            raise _refers_outside()
        self.loaded += math.prod(dataset.shape) * dataset.dtype.itemsize
        self.request.limits.check_bytes(self.loaded, self.size)
        return np.asarray(dataset[()])


def is_group(node: Any) -> bool:
    return not hasattr(node, "dtype")


def _refers_outside() -> InvalidInput:
    return InvalidInput("The file keeps its data in other files. Save it as one whole file.")
