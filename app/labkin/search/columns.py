"""The column stage: reads 8-bit columns in the query's priority order, until few samples are left.

The distance to a sample's codes, give or take what they miss, bounds the distance to the sample.
Over all features a Euclidean distance is bounded through products instead, as in the row stage:
once the query's large coordinates are read, the rest matter little in either direction.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, int8, intp, types

from labkin.search.arrays import aligned_zeros
from labkin.search.distances import ABSOLUTES, LARGEST, PRODUCTS, SQUARES
from labkin.search.driver import Search
from labkin.search.frame import Codes, Grid, rounding, squared_norms
from labkin.search.jit import array, inner, kernel
from labkin.search.simd import LANES, larger, load, prefetch, spread, store, with_sign
from labkin.tables.table import Floats, Indices

_GROUP = 8  # columns streamed at once
_AHEAD = 768  # bytes to fetch ahead in each
_MIN_STEP = 128  # a look at every sample's bound costs as much as some tens of columns
_LENGTH, _STEPS, _MISSED_L2, _MISSED_L1 = range(4)


class ColumnCodes(NamedTuple):
    codes: Codes  # (features, samples rounded up to LANES)
    middle: Floats
    step: Floats
    norms: Floats  # (4, samples): |x|, |x / step|, and the 2-norm and 1-norm of what codes miss

    @classmethod
    def empty(cls, n_samples: int, grid: Grid) -> "ColumnCodes":
        codes = aligned_zeros((len(grid.step), -(-n_samples // LANES) * LANES), np.int8)
        return cls(codes, *grid, np.zeros((4, n_samples), np.float32))

    def put(self, rows: slice, points: Floats, codes: Codes, missed: Floats) -> None:
        self.codes[:, rows.start : rows.start + len(codes)] = codes.T
        self.norms[_LENGTH, rows] = np.sqrt(squared_norms(points))
        self.norms[_STEPS, rows] = np.sqrt(squared_norms(points / self.step))
        self.norms[_MISSED_L2, rows] = np.sqrt(squared_norms(missed))
        self.norms[_MISSED_L1, rows] = np.abs(missed).sum(axis=1)

    def sweep(
        self, search: Search, point: Floats, order: Indices, next_cost: float
    ) -> tuple[tuple[Indices, Floats], int]:
        """Read the searched columns in `order`; the next stage takes `next_cost` bytes a cell.

        Returns the rows that are left with their bounds, and the number of unread columns.
        """
        n, width = self.norms.shape[1], len(order)
        euclidean = search.distance.form == SQUARES or search.distance.angular
        form = PRODUCTS if euclidean and search.columns is None else search.distance.form
        columns, point = order if search.columns is None else search.columns[order], point[order]
        sums = aligned_zeros(self.codes.shape[1:], np.float32)
        least = max(_MIN_STEP, width // 16)
        done, step = 0, 2 * least
        while True:
            stop = width if done + step + least // 2 > width else done + step
            bounds = column_bounds(
                *self, columns, point, form, search.sign, rounding(width), done, stop, sums
            )
            rows, bounds = search.tighten(search.samples.base_rows, bounds)
            search.note("columns", stop - done, (stop - done) * n, len(rows))
            if (
                stop == width
                or search.down_to_few(rows)
                or len(rows) * width * next_cost <= 1.5 * least * n
            ):
                return (rows, bounds), width - stop
            done, step = stop, max(least, int(0.5 * (width - stop) * len(rows) / n))


@inner
def _accumulate(
    codes: Codes, columns: Indices, factors: Floats, targets: Floats, form: int, sums: Floats
) -> None:
    """`factors` and `targets` are padded to whole groups, and `columns` by one group more."""
    length = len(sums)
    for group in range(0, len(factors), _GROUP):
        for at in range(0, length, LANES):
            ahead, turn = at + min(_AHEAD, length), 0
            if ahead >= length:
                ahead, turn = ahead - length, _GROUP
            for j in range(group + turn, group + turn + _GROUP):
                prefetch(codes, columns[np.uintp(j)] * length + ahead)
            # A group is summed on its own: one rounding of `sums` a column could exceed the slack.
            total, run = spread(0.0), range(np.uintp(group), np.uintp(group + _GROUP))
            if form == PRODUCTS:
                for j in run:
                    total = total + load(codes, columns[j] * length + at) * factors[j]
            elif form == SQUARES:
                for j in run:
                    gap = load(codes, columns[j] * length + at) * factors[j] - targets[j]
                    total = total + gap * gap
            else:
                for j in run:
                    gap = load(codes, columns[j] * length + at) * factors[j] - targets[j]
                    size = with_sign(gap, 1.0)
                    total = larger(total, size) if form == LARGEST else total + size
            before = load(sums, at)
            store(sums, at, larger(before, total) if form == LARGEST else before + total)


@inner
def _joined(total: float, size: float, form: int) -> float:
    """Add a dimension's `size` to the sum behind a distance."""
    return (
        max(total, size) if form == LARGEST else total + (size * size if form == SQUARES else size)
    )


_STAGE = array(int8, 2), array(float32), array(float32), array(float32, 2)
_QUERY = array(intp), array(float32), intp, float64, float64


@kernel((*_STAGE, *_QUERY, intp, intp, types.float32[::1]))
def column_bounds(
    codes: Codes,
    middle: Floats,
    step: Floats,
    norms: Floats,
    columns: Indices,
    point: Floats,
    form: int,
    sign: float,
    slack: float,
    start: int,
    stop: int,
    sums: Floats,
) -> Floats:
    """Add `columns[start:stop]` to `sums`, and return each sample's bound so far."""
    factors, targets = np.zeros((2, -(-(stop - start) // _GROUP) * _GROUP), np.float32)
    padded = np.zeros(len(factors) + _GROUP, np.intp)
    for j in range(start, stop):
        factors[j - start] = step[columns[j]] * (point[j] if form == PRODUCTS else 1)
        targets[j - start], padded[j - start] = point[j] - middle[columns[j]], columns[j]
    _accumulate(codes, padded, factors, targets, form, sums)
    bounds = np.empty(norms.shape[1], np.float32)
    if form == PRODUCTS:
        _bound_products(middle, step, norms, columns, point, sign, slack, stop, sums, bounds)
    else:
        _bound_gaps(middle, step, norms, columns, point, form, sign, slack, stop, sums, bounds)
    return bounds


@inner
def _bound_products(
    middle: Floats,
    step: Floats,
    norms: Floats,
    columns: Indices,
    point: Floats,
    sign: float,
    slack: float,
    stop: int,
    sums: Floats,
    bounds: Floats,
) -> None:
    read = unread = stepped = offset = spans = 0.0
    for j in range(stop):
        value = np.float64(point[j])
        read += value * value
        offset += value * middle[columns[j]]
        spans += abs(value) * step[columns[j]] * 128
    for j in range(stop, len(point)):
        value = np.float64(point[j])
        unread += value * value
        stepped += (value * step[columns[j]]) ** 2
    own, cross = np.float32(sign - 3 * slack), np.float32(2 * sign)
    shared = np.float32(own * (read + unread) - 2 * (sign * offset + slack * spans))
    for_missed, for_length = np.float32(2 * np.sqrt(read)), np.float32(2 * np.sqrt(unread))
    for_steps = np.float32(2 * np.sqrt(stepped))
    for i in range(len(bounds)):
        # Cauchy-Schwarz on the unread columns, as they are and with their scales evened out.
        doubt = min(norms[_LENGTH, i] * for_length, norms[_STEPS, i] * for_steps)
        doubt += norms[_MISSED_L2, i] * for_missed
        bounds[i] = own * norms[_LENGTH, i] * norms[_LENGTH, i] + shared - cross * sums[i] - doubt


@inner
def _bound_gaps(
    middle: Floats,
    step: Floats,
    norms: Floats,
    columns: Indices,
    point: Floats,
    form: int,
    sign: float,
    slack: float,
    stop: int,
    sums: Floats,
    bounds: Floats,
) -> None:
    halves = rounded = unread = 0.0
    for j in range(len(point)):
        center, width = np.float64(middle[columns[j]]), np.float64(step[columns[j]])
        error = 1e-6 * (abs(point[j]) + abs(center) + 128 * width) + 1e-18
        if j < stop:
            halves, rounded = _joined(halves, width / 2, form), _joined(rounded, error, form)
        else:
            unread = _joined(unread, abs(point[j] - center) + 128 * width + error, form)
    if form == SQUARES:
        halves, rounded = np.sqrt(halves), np.sqrt(rounded)
    missed = norms[_MISSED_L1 if form == ABSOLUTES else _MISSED_L2]
    cap, extra, rest = np.float32(halves), np.float32(rounded), np.float32(unread * (1 + slack))
    toward, stretch = np.float32(sign), np.float32(1 - sign * slack)
    margin, zero = np.float32(1 + slack), np.float32(0)
    for i in range(len(bounds)):
        size = np.sqrt(sums[i]) if form == SQUARES else sums[i]
        size = max(size * stretch - toward * (min(missed[i], cap) * margin + extra), zero)
        size = size * size if form == SQUARES else size
        bounds[i] = size if sign > 0 else -max(size, rest) if form == LARGEST else -size - rest
