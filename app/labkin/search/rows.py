"""The row stage: bounds a Euclidean distance from one integer dot product with 8-bit codes.

With h a run of dimensions, r the rest, and e what x's codes miss:
|x - q|^2 = |x|^2 + |q|^2 - 2 x.q, and x.q is codes.q_h give or take |e| |q_h| + |x_r| |q_r|.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, int8, intp
from numpy.typing import NDArray

from labkin.search.arrays import aligned_zeros
from labkin.search.frame import Codes, Grid, rest_norm, squared_norms
from labkin.search.jit import array, inner, kernel
from labkin.search.simd import SPAN, add_dots, prefetch
from labkin.tables.table import Floats, Indices

NO_BOUNDS = np.empty(0, np.float32)
_SQUARES, _BEFORE, _MISSED, _AFTER = range(4)
_AHEAD = 2048  # bytes of codes to fetch ahead of their use
_WIDENED = 1024  # columns of four rows that a batch's queries share in the nearest cache
_PANEL = 1008  # rows whose products stay in cache; a stride of 1,024 would crowd its sets

Shorts = NDArray[np.int16]


class RowCodes(NamedTuple):
    """Codes for the dimensions from `start`, a sample to a row."""

    codes: Codes
    middle: Floats
    step: Floats
    norms: Floats  # a row each: |x|^2, the norm from `start` on, |e|, and the norm after the run
    start: int

    @classmethod
    def empty(cls, n_samples: int, grid: Grid, start: int = 0) -> "RowCodes":
        codes = aligned_zeros((n_samples, -(-len(grid.step) // 32) * 32), np.int8)
        return cls(codes, *grid, np.zeros((n_samples, 4), np.float32), start)

    def put(
        self,
        rows: slice,
        codes: Codes,
        missed: Floats,
        squares: Floats,
        before: Floats | float,
        after: Floats | float,
    ) -> None:
        self.codes[rows, : codes.shape[1]] = codes
        for column, norms in enumerate((squares, before, np.sqrt(squared_norms(missed)), after)):
            self.norms[rows, column] = norms


@inner
def _weigh(point: Floats, middle: Floats, step: Floats, weights: Shorts, terms: Floats) -> None:
    """Round the query's `weights`; `terms` get their scale, offset, |q_h| and rounding error."""
    top = np.float32(1e-30).view(np.int32)  # as bits, since an integer maximum vectorises
    offset = spans = squares = np.float32(0)
    for j in range(len(step)):
        top = max(top, np.float32(abs(point[j] * step[j])).view(np.int32))
        offset += point[j] * middle[j]
        spans += abs(point[j] * middle[j])
        squares += point[j] * point[j]
    factor, lost = np.float32(32000) / np.int32(top).view(np.float32), np.float32(0)
    for j in range(len(step)):
        weight = point[j] * step[j] * factor
        weights[j] = np.int32(np.rint(weight))
        lost += abs(weight - np.rint(weight))
    reach = 128 * (lost + 0.02 * len(step)) / factor + spans * (1e-6 + len(step) * 1e-9)
    terms[0], terms[1], terms[2], terms[3] = 1 / factor, offset, np.sqrt(squares), reach


@inner
def _multiply(codes: Codes, rows: Indices, weights: Shorts, spare: Shorts, dots: Floats) -> None:
    """Add to `dots` (queries, rows rounded up to 4) in tiles of 4 rows by 1 or 4 queries."""
    width, last, stride = codes.shape[1], len(rows) - 1, dots.shape[1]
    ahead, span = 4 + _AHEAD // width, SPAN if len(weights) == 1 else _WIDENED
    for i in range(0, len(rows), 4):
        for following in range(i + ahead, min(i + ahead + 4, last + 1)):
            for column in range(0, min(width, _AHEAD // 4), 64):
                prefetch(codes, rows[following] * width + column)
        a, b, c, d = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)], rows[min(i + 3, last)]
        for at in range(0, width, span):
            count = min(span, width - at)
            if len(weights) == 1:
                starts = a * width + at, b * width + at, c * width + at, d * width + at
                add_dots((codes, starts), (weights, (at,)), (dots, (i,)), count)
                continue
            for slot, row in enumerate((a, b, c, d)):  # widened once, instead of in every tile
                source, target = codes[row][at:], spare[slot * span :]
                for j in range(count):
                    target[j] = source[j]
            for query in range(0, len(weights), 4):
                queries, sums = _four(query * width + at, width), _four(query * stride + i, stride)
                add_dots((spare, _four(0, span)), (weights, queries), (dots, sums), count)


@inner
def _four(start: int, step: int) -> tuple[int, ...]:
    return start, start + step, start + 2 * step, start + 3 * step


_STAGE = array(int8, 2), array(float32), array(float32), array(float32, 2), intp


@kernel((*_STAGE, array(float32, 2), array(float64), float64, float64, array(intp), array(float32)))
def row_bounds(
    codes: Codes,
    middle: Floats,
    step: Floats,
    norms: Floats,
    start: int,
    points: Floats,
    squares: Floats,
    sign: float,
    slack: float,
    rows: Indices,
    earlier: Floats,
) -> Floats:
    """Bounds (queries, rows), which sharpen the `earlier` ones unless this run is the first."""
    height = 1 if len(points) == 1 else -(-len(points) // 4) * 4
    size = height * codes.shape[1]
    shorts = np.zeros(32 + size + (4 * _WIDENED if height > 1 else 0), np.int16)
    shorts = shorts[-np.intp(shorts.ctypes.data) % 64 // 2 :]  # from a cache line's start
    weights = shorts[:size].reshape(height, codes.shape[1])
    terms = np.empty((len(points), 6), np.float64)
    for query in range(len(points)):
        _weigh(points[query][start:], middle, step, weights[query], terms[query])
        terms[query, 4] = rest_norm(points[query], start, squares[query], slack)
        terms[query, 5] = rest_norm(points[query], start + len(step), squares[query], slack)
    bounds = np.empty((len(points), len(rows)), np.float32)
    dots = np.empty((height, min(_PANEL, -(-len(rows) // 4) * 4)), np.float32)
    own = np.empty((4, dots.shape[1]), np.float32)  # gathered, so that the last loop vectorises
    share = 0.0 if start else sign - 3 * slack
    for first in range(0, len(rows), _PANEL):
        panel, known = rows[first : first + _PANEL], earlier[first:]
        dots.fill(0)
        _multiply(codes, panel, weights, shorts[size:], dots)
        for i in range(len(panel)):
            for column in range(4):
                own[column, i] = norms[panel[i], column]
        for query in range(len(points)):
            scale, offset, norm, reach, before, after = terms[query]
            shared = share * squares[query] - 2 * (sign * offset + reach)
            found = bounds[query][first:]
            for i in range(len(panel)):
                bound = shared + share * own[_SQUARES, i] - 2 * sign * scale * dots[query, i]
                bound -= 2 * (norm * own[_MISSED, i] + after * own[_AFTER, i])
                if start:
                    bound += known[i] + 2 * before * own[_BEFORE, i]
                found[i] = bound
    return bounds
