"""The definition of every distance: float64, summed in feature order, safe at any magnitude."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from labkin.search.options import Metric
from labkin.tables.table import Floats

# What the kernels add up. They have no form for other powers, or for the l largest terms.
SQUARES, ABSOLUTES, LARGEST, COSINE, CORRELATION, PRODUCTS, NO_KERNEL = range(7)

SAFE_LOW, SAFE_HIGH = 1e-280, 1e280  # sums in this range lost nothing to underflow or overflow


class Distance(NamedTuple):
    """A metric in its simplest form: `ul` with l = 1, say, is Chebyshev."""

    form: int
    p: float = 2.0
    l: int | None = None

    @classmethod
    @lru_cache(maxsize=256)
    def of(cls, metric: Metric, p: float | None, l: int | None, width: int) -> "Distance":
        if metric in ("cosine", "correlation"):
            return cls(COSINE if metric == "cosine" else CORRELATION)
        if metric == "chebyshev" or l == 1:
            return cls(LARGEST, math.inf)
        p = 1.0 if metric == "manhattan" else float(p or 2)
        if l is not None and l < width:
            return cls(NO_KERNEL, p, l)
        return cls({1.0: ABSOLUTES, 2.0: SQUARES}.get(p, NO_KERNEL), p)

    @property
    def angular(self) -> bool:
        return self.form in (COSINE, CORRELATION)

    def between(self, block: Floats, q: Floats) -> Floats:
        """The distance from each row of `block` to `q`; NaN where it is undefined."""
        with np.errstate(all="ignore"):
            gaps = self._gaps(block, q)
            if self.form == LARGEST:
                return np.asarray(gaps.max(axis=1))
            if self.l is not None:
                gaps = np.sort(np.partition(gaps, -self.l, axis=1)[:, -self.l :], axis=1)
            sums = _sum_in_order(gaps**self.p)
            if self.angular:
                return np.minimum(sums / 2, 2.0)
            distances: Floats = sums ** (1 / self.p)
            unsafe = (sums < SAFE_LOW) | (sums > SAFE_HIGH)
            if unsafe.any():
                distances[unsafe] = self._rescaled(gaps[unsafe])
            return distances

    def shares(self, row: Floats, q: Floats) -> Floats:
        """Each dimension's share in the sum behind the distance from `row` to `q`."""
        with np.errstate(all="ignore"):
            gaps = self._gaps(row[None], q)[0]
            terms = np.nan_to_num(gaps / gaps.max()) ** self.p
        if self.l is not None:
            terms[np.argsort(-terms, kind="stable")[self.l :]] = 0
        return np.asarray(terms / (terms.sum() or 1))

    def _gaps(self, block: Floats, q: Floats) -> Floats:
        if self.angular:  # 1 - cos is half the squared chord, which is exactly 0 for a duplicate
            block, q = normalized(block, self.form), normalized(q[None], self.form)
        gaps: Floats = block - q
        return np.abs(gaps, out=gaps)

    def _rescaled(self, gaps: Floats) -> Floats:
        largest = gaps.max(axis=1)
        # A power of two changes no digit, so ties stay ties; high powers need terms up to 1.
        unit = power_of_two(largest) if self.p <= 2 else largest
        norms = _sum_in_order((gaps / unit[:, None]) ** self.p) ** (1 / self.p) * unit
        return np.where((largest > 0) & (largest < np.inf), norms, largest)


def normalized(block: Floats, form: int) -> Floats:
    """Rows of length 1, centred first for correlation; NaN for a zero or constant row."""
    rows: Floats = block / power_of_two(np.abs(block).max(axis=1, keepdims=True))
    if form == CORRELATION:
        rows -= rows[:, :1].copy()  # so that a constant row becomes exactly zero
        rows -= rows.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        rows /= np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
    return rows


def power_of_two(sizes: Floats) -> Floats:
    """The float64 power of two at or just under each size."""
    return np.asarray(np.ldexp(0.5, np.frexp(sizes)[1]))


def _sum_in_order(terms: Floats) -> Floats:
    return np.cumsum(terms, axis=1, out=terms)[:, -1].copy()
