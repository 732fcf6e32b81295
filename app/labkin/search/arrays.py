"""How the search lays out arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that a vector load never straddles two."""
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % 64)
