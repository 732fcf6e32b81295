"""The stages of one family of metrics: which are built, and which of them a query goes through."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labkin.search.arrays import Floats, Indices, blocks
from labkin.search.columns import ColumnCodes
from labkin.search.distances import NO_KERNEL, SQUARES
from labkin.search.driver import Search
from labkin.search.frame import Grid, moments_of, place, placed, rounding, squared_norms, viewed
from labkin.search.head import Head, useful_axes
from labkin.search.priorities import Moments
from labkin.search.rows import NO_BOUNDS, RowCodes, row_bounds

MIN_CELLS = 1 << 14  # a smaller table is scanned faster than any stage starts
_MIN_SWEPT = 512  # shorter columns cost more to put in order than to read
_LEADING_SHARE = 0.95
_MIN_HEAD = 2048  # samples
_SAMPLED_CELLS = 1 << 23  # for fitting a head
_FARTHEST_QUERY = 1e24  # squared units; beyond it float32 bounds could overflow

Bounded = tuple[Indices, Floats]


class Stages(NamedTuple):
    """A table has a head or, if its spectrum is too flat for one, row codes."""

    moments: Moments
    undefined: Indices  # samples that have no direction
    columns: ColumnCodes
    rows: RowCodes | None
    leading: Indices | None  # the features that `rows` holds, if not all
    head: Head | None

    @classmethod
    def build(cls, values: Floats, form: int) -> "Stages | None":
        """`form` is SQUARES for the values as they are, else COSINE or CORRELATION."""
        n, width = values.shape
        if values.size < MIN_CELLS or n < 32:
            return None
        moments = moments_of(values, form)
        if not 1e-100 < moments.unit < 1e100:
            return None
        axes = _axes(values, form, moments)
        grid = Grid.spanning(*placed(np.stack([moments.low, moments.high]), moments))
        columns = ColumnCodes.empty(n, grid)
        leading = _leading_features(moments) if n < _MIN_SWEPT else None
        coded = slice(None) if leading is None else leading
        rows = (
            RowCodes.empty(n, Grid(grid.middle[coded], grid.step[coded])) if axes is None else None
        )
        scores = np.empty((n, 0 if axes is None else len(axes)), np.float32)
        squares, undefined = np.empty(n, np.float32), np.zeros(n, np.bool_)
        for block in blocks(n, width, min_rows=min(64, 1 + (1 << 22) // width)):
            seen = viewed(values[block], form)
            if form != SQUARES:
                undefined[block] = ~seen.any(axis=1)
            points = placed(seen, moments)
            squares[block] = squared_norms(points)
            codes, missed = grid.encode(points)
            columns.put(block, points, codes, missed)
            if rows is not None:
                rest = (
                    0.0
                    if leading is None
                    else np.linalg.norm(np.delete(points, leading, 1), axis=1)
                )
                rows.put(block, codes[:, coded], missed[:, coded], squares[block], 0.0, rest)
            if axes is not None:
                scores[block] = points @ axes.T
        head = None if axes is None else Head.of(axes, scores, squares)
        return cls(moments, np.flatnonzero(undefined), columns, rows, leading, head)

    def narrow(self, search: Search) -> Bounded | None:
        """The rows that may be in the answer and their bounds, or None if no stage helps."""
        distance, columns = search.distance, search.columns
        if distance.form == NO_KERNEL or (distance.angular and columns is not None):
            return None
        point, squares = self._enter(search)
        if not squares < _FARTHEST_QUERY:
            return None
        euclidean = columns is None and distance.p == 2
        chosen_order = search.options.c is not None and search.options.dims is None
        if euclidean and self.head and not chosen_order:
            return self.head.narrow(search, point, squares)
        coded = self.rows if euclidean else None
        next_cost = 1.2 if coded else 1.2 * search.samples.base.itemsize
        if columns is not None:  # scattered cells cost a cache line each
            next_cost = min(64, next_cost * search.samples.width / len(columns))
        n = len(search.samples.base)
        bounded = None
        if chosen_order or (n >= _MIN_SWEPT and search.count_candidates() * next_cost > 0.7 * n):
            bounded = self._sweep(search, point, next_cost)
        if coded is None or (bounded and len(bounded[0]) <= 3 * search.k):
            return bounded
        rows = bounded[0] if bounded else search.candidates()
        return rows, self._bound_rows(coded, search, point[None], np.array([squares]), rows)[0]

    def narrow_together(self, searches: Sequence[Search]) -> Sequence[Bounded | None]:
        """`narrow` for searches that differ only in their query: one pass over the row codes."""
        first = searches[0]
        euclidean = first.distance.p == 2 and first.distance.l is None and first.columns is None
        if not (self.rows and euclidean) or first.options.c is not None:
            return [self.narrow(search) for search in searches]
        points, squares = map(np.array, zip(*map(self._enter, searches), strict=True))
        rows = first.candidates()
        bounds = self._bound_rows(self.rows, first, points, squares, rows)
        return [
            (rows, found) if own < _FARTHEST_QUERY else None
            for found, own in zip(bounds[: len(searches)], squares, strict=True)
        ]

    def _enter(self, search: Search) -> tuple[Floats, float]:
        mean, unit = self.moments.mean, self.moments.unit
        if len(self.undefined):
            search.hide_undefined(self.undefined)
        search.scale = unit * unit if search.distance.p == 2 else unit
        if search.trace:
            search.trace.unit = unit
        return place(search.target, mean if search.columns is None else mean[search.columns], unit)

    def _bound_rows(
        self, coded: RowCodes, search: Search, points: Floats, squares: Floats, rows: Indices
    ) -> Floats:
        slack, width = rounding(points.shape[1]), len(coded.step)
        if self.leading is not None:
            points = points.take(self.leading, axis=1)
        search.note("rows", width, len(rows) * width, len(rows))
        return row_bounds(*coded, points, squares, search.sign, slack, rows, NO_BOUNDS)[
            :, : len(rows)
        ]

    def _sweep(self, search: Search, point: Floats, next_cost: float) -> Bounded:
        priorities = self.moments.priorities(search.target, search.options.c, search.columns)
        order = np.argsort(-priorities)
        if search.trace:
            read = order if search.columns is None else search.columns[order]
            search.trace.read_by_priority("features", read, priorities[order])
        return self.columns.sweep(search, point, order, next_cost)


def _leading_features(moments: Moments) -> Indices | None:
    """The features with nearly all of the variance, if they are few, as in raw intensities."""
    ranked = np.argsort(-moments.variance)
    totals = np.cumsum(moments.variance[ranked])
    count = int(np.searchsorted(totals, _LEADING_SHARE * totals[-1])) + 1
    return np.sort(ranked[:count]) if 3 * count < len(ranked) else None


def _axes(values: Floats, form: int, moments: Moments) -> Floats | None:
    n, width = values.shape
    if n < _MIN_HEAD or width > 16 * n:
        return None
    size = min(n, max(_MIN_HEAD, _SAMPLED_CELLS // width), 10_000)
    picked = np.random.default_rng(0).choice(n, size, replace=False)
    sample = np.empty((size, width), np.float32)
    for block in blocks(size, width):
        sample[block] = placed(viewed(values[picked[block]], form), moments)
    return useful_axes(sample)
