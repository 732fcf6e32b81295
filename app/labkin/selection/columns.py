"""Passes over a table's columns that never copy the whole of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

BLOCK_CELLS = 2**20


def column_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Runs of columns that are small enough to copy."""
    width = max(1, BLOCK_CELLS // n_rows)
    return (slice(start, start + width) for start in range(0, n_columns, width))


def distinct_columns(X: Floats, columns: Indices) -> Indices:
    """`columns` without those that repeat an earlier one's values."""
    first: dict[bytes, int] = {}
    for block in column_blocks(len(X), len(columns)):
        # Adding zero turns -0.0 into 0.0, which has other bytes.
        features = np.add(X.T[columns[block]], 0.0, order="C")
        for column, values in zip(columns[block].tolist(), features, strict=True):
            first.setdefault(xxh3_128_digest(values), column)
    return np.fromiter(first.values(), np.intp)


def moments(X: Floats, rows: Indices | slice, columns: Indices) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each column over `rows`, in float64."""
    mean, deviation = np.empty((2, len(columns)))
    for block in column_blocks(len(X), len(columns)):
        values = X[:, columns[block]][rows].astype(np.float64)
        unit = _largest_magnitude(values, axis=0)  # keeps the squares in range
        values /= unit
        mean[block], deviation[block] = values.mean(axis=0) * unit, values.std(axis=0) * unit
    return mean, deviation


def centered(X: Floats, rows: Indices, columns: Indices) -> Floats:
    """A float32 copy with centred columns, scaled as a whole so that the mean |row|^2 is 1.

    Centring and scaling come before rounding, so offsets and units cost no precision.
    """
    values = np.empty((len(rows), len(columns)), np.float32)
    units = np.empty(len(columns))
    for block in column_blocks(len(rows), len(columns)):
        part = X[np.ix_(rows, columns[block])].astype(np.float64)
        part -= part.mean(axis=0)
        units[block] = unit = _largest_magnitude(part)
        np.divide(part, unit, out=values[:, block], casting="same_kind")
    units /= units.max()
    total = np.einsum("ij,ij->j", values, values) @ units**2
    values *= (units * np.sqrt(len(rows) / (total or 1.0))).astype(np.float32)
    return values


def _largest_magnitude(values: Floats, axis: int | None = None) -> Floats:
    largest: Floats = np.maximum(values.max(axis=axis), -values.min(axis=axis))
    return np.maximum(largest, np.finfo(np.float64).tiny)
