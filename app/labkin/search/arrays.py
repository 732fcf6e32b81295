"""How the search lays out arrays, and how it cuts large ones up."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_BLOCK_CELLS = 1 << 16  # in float64, a block and its temporaries stay in cache


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that a vector load never straddles two."""
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % 64)


def blocks(n_rows: int, width: int, min_rows: int = 1) -> Iterator[slice]:
    """Cut `n_rows` rows of `width` cells into runs that are cheap to copy."""
    step = max(min_rows, _BLOCK_CELLS // max(width, 1))
    return (slice(start, start + step) for start in range(0, n_rows, step))
