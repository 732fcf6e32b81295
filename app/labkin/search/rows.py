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
from labkin.search.simd import SPAN, integer_dots, prefetch
from labkin.tables.table import Floats, Indices

NO_BOUNDS = np.empty(0, np.float32)
_SQUARES, _BEFORE, _MISSED, _AFTER = range(4)
_AHEAD = 2048  # bytes of codes to fetch ahead of their use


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
def _weigh(
    point: Floats, middle: Floats, step: Floats, weights: NDArray[np.int16], terms: Floats
) -> None:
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
def _multiply(codes: Codes, rows: Indices, weights: NDArray[np.int16], dots: Floats) -> None:
    """Add to `dots` (queries, rows rounded up to 4) in tiles of 4 rows by 1 or 4 queries."""
    width, last = codes.shape[1], len(rows) - 1
    ahead = 4 + _AHEAD // width
    for i in range(0, len(rows), 4):
        for following in range(i + ahead, min(i + ahead + 4, last + 1)):
            for column in range(0, min(width, _AHEAD // 4), 64):
                prefetch(codes, rows[following] * width + column)
        a, b = rows[i] * width, rows[min(i + 1, last)] * width
        c, d = rows[min(i + 2, last)] * width, rows[min(i + 3, last)] * width
        for at in range(0, width, SPAN):
            starts, count = (a + at, b + at, c + at, d + at), min(SPAN, width - at)
            if len(weights) == 1:
                line = integer_dots(codes, starts, weights, (at,), count)
                for r in range(4):
                    dots[0, i + r] += line[r]
                continue
            for query in range(0, len(weights), 4):
                w = query * width + at
                four = w, w + width, w + 2 * width, w + 3 * width
                tile = integer_dots(codes, starts, weights, four, count)
                for cell in range(16):
                    dots[query + cell % 4, i + cell // 4] += tile[cell]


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
    count = len(rows)
    height = 1 if len(points) == 1 else -(-len(points) // 4) * 4
    weights = np.zeros((height, codes.shape[1]), np.int16)
    dots = np.zeros((height, -(-count // 4) * 4), np.float32)
    terms = np.empty((len(points), 4), np.float64)
    for query in range(len(points)):
        _weigh(points[query][start:], middle, step, weights[query], terms[query])
    _multiply(codes, rows, weights, dots)
    own_norms = np.empty((4, count), np.float32)  # gathered once, so that the loop below vectorises
    for i in range(count):
        for column in range(4):
            own_norms[column, i] = norms[rows[i], column]
    for query in range(len(points)):
        scale, offset, norm, reach = terms[query]
        before = rest_norm(points[query], start, squares[query], slack)
        after = rest_norm(points[query], start + len(step), squares[query], slack)
        share = 0.0 if start else sign - 3 * slack
        shared = share * squares[query] - 2 * (sign * offset + reach)
        for i in range(count):
            bound = shared + share * own_norms[_SQUARES, i] - 2 * sign * scale * dots[query, i]
            bound -= 2 * (norm * own_norms[_MISSED, i] + after * own_norms[_AFTER, i])
            if start:
                bound += earlier[i] + 2 * before * own_norms[_BEFORE, i]
            dots[query, i] = bound
    return dots
