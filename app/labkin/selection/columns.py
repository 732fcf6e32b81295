"""Passes over a table's columns that never copy the whole of it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from labkin.tables.blocks import LARGE, blocks
from labkin.tables.table import Floats, Indices


def distinct_columns(X: Floats, columns: Indices) -> Indices:
    """`columns` without those that repeat an earlier one's values."""
    first: dict[bytes, int] = {}
    for block in blocks(len(columns), len(X), LARGE):
        # Adding zero turns -0.0 into 0.0, which has other bytes.
        features = np.add(X.T[columns[block]], 0.0, order="C")
        for column, values in zip(columns[block].tolist(), features, strict=True):
            first.setdefault(xxh3_128_digest(values), column)
    return np.fromiter(first.values(), np.intp)


def centered_blocks(
    X: Floats, rows: Indices, columns: Indices
) -> Iterator[tuple[slice, Floats, NDArray[np.intc]]]:
    """For each run of `columns`: its place, its centred float64 values, and their binary exponents.

    Each column is divided by a power of two, which is exact and keeps its squares in range.
    """
    for block in blocks(len(columns), len(rows), LARGE):
        values = X[np.ix_(rows, columns[block])].astype(np.float64, copy=False)
        _, exponents = np.frexp(np.abs(values).max(axis=0))
        np.ldexp(values, -exponents, out=values)
        values -= values.mean(axis=0)
        yield block, values, exponents


def centered(X: Floats, rows: Indices, columns: Indices) -> Floats:
    """A float32 copy with centred columns, scaled as a whole so that the mean |row|^2 is 1.

    Centring and scaling come before rounding, so offsets and units cost no precision.
    """
    values = np.empty((len(rows), len(columns)), np.float32)
    exponents = np.empty(len(columns), np.intc)
    for block, part, part_exponents in centered_blocks(X, rows, columns):
        values[:, block], exponents[block] = part, part_exponents
    units = np.ldexp(1.0, exponents - exponents.max())
    total = squared_lengths(values) @ units**2
    values *= (units * np.sqrt(len(rows) / (total or 1.0))).astype(np.float32)
    return values


def squared_lengths(X: Floats) -> Floats:
    """|x_j|^2 for each column, as float64."""
    lengths: Floats = np.einsum("ij,ij->j", X, X).astype(np.float64)
    return lengths
