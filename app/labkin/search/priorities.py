"""Dimensional choice: a dimension's priority for a query is `variance + C * |q - mean|`."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from labkin.search.distances import power_of_two
from labkin.tables.table import Floats, Indices


class Moments(NamedTuple):
    """Each dimension's mean, range and variance; the variance is in squared `unit`s."""

    mean: Floats
    low: Floats
    high: Floats
    variance: Floats
    unit: float  # about half the widest range, so that no square overflows

    @classmethod
    def of(cls, read: Callable[[], Iterable[Floats]], width: int) -> "Moments":
        """The moments of the blocks of rows that each call of `read` yields."""
        low, high, count = np.full(width, np.inf), np.full(width, -np.inf), 0
        for block in read():
            np.minimum(low, block.min(axis=0, initial=np.inf), out=low)
            np.maximum(high, block.max(axis=0, initial=-np.inf), out=high)
            count += len(block)
        if not count:
            zeros = np.zeros(width)
            return cls(zeros, zeros, zeros, zeros, 1.0)
        middle = low / 2 + high / 2
        unit = float(power_of_two((high - middle).max()))
        sums, squares = np.zeros((2, width))
        for block in read():
            centered = block - middle
            centered /= unit
            sums += centered.sum(axis=0)
            squares += np.einsum("ij,ij->j", centered, centered)
        variance = np.maximum(squares / count - (sums / count) ** 2, 0)
        return cls(middle + sums / count * unit, low, high, variance, unit)

    def priorities(self, q: Floats, c: float | None, columns: Indices | None) -> Floats:
        """The priorities of `columns`, in squared units; `q` holds those columns only."""
        mean, variance = self.mean, self.variance
        if columns is not None:
            mean, variance = mean[columns], variance[columns]
        weight = default_c(variance) if c is None else c / self.unit
        if weight == 0:
            return variance
        with np.errstate(over="ignore", invalid="ignore"):
            priorities: Floats = np.abs(q - mean)
            priorities /= self.unit
            priorities *= min(weight, 1e300)
        priorities += variance
        return priorities


def default_c(variance: Floats) -> float:
    """Twice the typical spread: rescaling the data then changes no ranking."""
    return 2 * math.sqrt(variance.sum() / len(variance))


def highest(priorities: Floats, count: int) -> Indices:
    """The positions of the `count` highest priorities, ascending; ties go to the earlier."""
    if count >= len(priorities):
        return np.arange(len(priorities))
    cut = np.partition(priorities, -count)[-count]
    chosen = np.flatnonzero(priorities >= cut)
    if surplus := len(chosen) - count:
        chosen = np.delete(chosen, np.flatnonzero(priorities[chosen] == cut)[-surplus:])
    return chosen
