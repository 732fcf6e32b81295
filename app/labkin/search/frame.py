"""The coordinates that all stages work in: centred, scaled to about 1, in float32."""

from typing import NamedTuple

import numpy as np
from numba import float64
from numpy.typing import NDArray

from labkin.search.distances import SQUARES, normalized
from labkin.search.jit import array, difference, inner, kernel
from labkin.search.priorities import Moments
from labkin.tables.table import Floats

Codes = NDArray[np.int8]


class Grid(NamedTuple):
    """Each column's 8-bit code stands for `middle + step * code`."""

    middle: Floats
    step: Floats

    @classmethod
    def spanning(cls, low: Floats, high: Floats) -> "Grid":
        step = np.maximum((high - low) / 255, 1e-30)
        return cls((low + 128 * step).astype(np.float32), step.astype(np.float32))

    def encode(self, block: Floats) -> tuple[Codes, Floats]:
        """The codes of `block`, and what each one misses of its value."""
        missed = block - self.middle
        levels = missed / self.step
        np.clip(np.rint(levels, out=levels), -128, 127, out=levels)
        codes = levels.astype(np.int8)
        levels *= self.step
        missed -= levels
        return codes, missed


def viewed(block: Floats, form: int) -> Floats:
    """The rows as a family of metrics sees them; an undefined row is zero."""
    if form == SQUARES:
        return block
    rows = normalized(block, form)
    rows[np.isnan(rows[:, 0])] = 0
    return rows


def placed(block: Floats, moments: Moments) -> Floats:
    """Centred in float64 first, so that data near 1e9 keeps its digits."""
    return np.multiply(block - moments.mean, 1 / moments.unit, out=np.empty(block.shape, "f4"))


def squared_norms(block: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", block, block))


@kernel((array(float64), array(float64), float64))
def place(q: Floats, mean: Floats, unit: float) -> tuple[Floats, float]:
    """A query in the frame, and its squared norm."""
    point, squares, factor = np.empty(len(q), np.float32), 0.0, 1 / unit
    for j in range(len(q)):
        value = difference(q[j], mean[j]) * factor
        point[j] = value
        squares += value * value
    return point, squares


def rounding(width: int) -> float:
    """The share of a squared norm that float32 sums of `width` terms are allowed to be off by."""
    return 2.0**-14 + width * 2.0**-26


@inner
def rest_norm(scores: Floats, count: int, squares: float, slack: float) -> float:
    """At least the norm that a vector has beyond its first `count` components."""
    rest = squares
    for j in range(count):
        rest -= np.float64(scores[j]) * scores[j]
    return float(np.sqrt(max(rest, 0.0) + slack * squares))
