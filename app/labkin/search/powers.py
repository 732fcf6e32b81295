"""Screens samples for Minkowski and UL in one vector pass, without sorting any differences.

If c of the terms |x - q|^p exceed a cut t, and those sum to s, the l largest sum to at least
s * min(1, l / c) and at most s + (l - c) * t. Both are tight where t is the l-th largest.
"""

import numpy as np
from numba import float32, float64, intp

from labkin.search.distances import Distance
from labkin.search.jit import array, inner, kernel
from labkin.tables.table import Floats, Indices

_PROBES = 32  # samples that set the scale and the cut


def screen(
    values: Floats, q: Floats, rows: Indices, distance: Distance, sign: float, k: int
) -> Indices:
    """Those of `rows` that may be among the k best; all of them unless p is whole and under 8."""
    if distance.p not in range(8) or len(rows) < 4 * max(k, _PROBES):
        return rows
    probes = values[rows[:: len(rows) // _PROBES]]
    distances = distance.between(probes, q)
    best = np.argsort(sign * distances)[1]  # the first may be the query itself
    unit, l = float(distances[best]), distance.l or len(q)
    if not 1e-280 < unit < 1e280:
        return rows
    cut = (np.sort(np.abs(probes[best] - q))[-l] / unit) ** distance.p if distance.l else 0.0
    low, high = _bounds(values, q, rows, int(distance.p), l, 1 / unit, cut)
    if not high.max() < 1e300:
        return rows
    low, high = low * (1 - 1e-6), high * (1 + 1e-6) + 1e-280
    hoped, sure = (low, high) if sign > 0 else (-high, -low)
    return rows.compress(hoped <= np.partition(sure, k - 1)[k - 1])


@inner
def _above(row: Floats, q: Floats, p: int, scale: float, cut: float) -> tuple[float, int]:
    """The sum and the number of the terms above `cut`."""
    total, count = 0.0, 0
    for j in range(len(q)):
        gap = abs(row[j] - q[j]) * scale
        square = gap * gap
        term = (gap if p & 1 else 1.0) * (square if p & 2 else 1.0)
        term *= square * square if p & 4 else 1.0
        total += term if term > cut else cut
        count += term > cut
    return total - (len(q) - count) * cut, count


_QUERY = array(float64), array(intp), intp, intp, float64, float64


@kernel(*((array(dtype, 2), *_QUERY) for dtype in (float32, float64)))
def _bounds(
    values: Floats, q: Floats, rows: Indices, p: int, l: int, scale: float, cut: float
) -> tuple[Floats, Floats]:
    low, high = np.empty(len(rows), np.float64), np.empty(len(rows), np.float64)
    for i in range(len(rows)):
        total, count = _above(values[rows[i]], q, p, scale, cut)
        low[i], high[i] = total * l / max(count, l), total + (l - count) * cut
    return low, high
