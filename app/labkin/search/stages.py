"""The stages of one family of metrics, and which of them a query goes through."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labkin.search.columns import ColumnCodes
from labkin.search.driver import Search
from labkin.search.frame import place, rounding
from labkin.search.head import Head
from labkin.search.priorities import Moments
from labkin.search.rows import NO_BOUNDS, RowCodes, row_bounds
from labkin.tables.table import Floats, Indices

MIN_SWEPT = 512  # shorter columns cost more to put in order than to read
_ORDERING = 1500  # the cost in bytes of giving a column its turn; starting costs as much as 2,500
_FARTHEST_QUERY = 1e24  # squared units; beyond it float32 bounds could overflow

Bounded = tuple[Indices, Floats]


class Stages(NamedTuple):
    """A table has a head or, if its spectrum is too flat for one, row codes."""

    moments: Moments  # with a typical sample in place of each outlier
    aside: Indices  # samples that no stage holds: outliers, or for angles those with no direction
    columns: ColumnCodes
    rows: RowCodes | None
    leading: Indices | None  # the features that `rows` holds, if not all
    head: Head | None

    def narrow(self, search: Search) -> Bounded | None:
        """The rows that may be in the answer and their bounds, or None if no stage helps."""
        distance, columns = search.distance, search.columns
        if distance.angular and columns is not None:
            return None
        if search.limit == np.inf and not search.selective:
            return None
        point, squares = self._enter(search)
        if not squares < _FARTHEST_QUERY:
            return None
        euclidean = columns is None and distance.p == 2
        chosen_order = search.options.c is not None and search.options.dims is None
        if euclidean and self.head and not chosen_order:
            return self.head.narrow(search, point, squares, self.moments.unit)
        coded = self.rows if euclidean else None
        next_cost = 1.2 if coded else 1.2 * search.samples.base.itemsize
        if columns is not None:  # scattered cells cost a cache line each
            next_cost = min(64, next_cost * search.samples.width / len(columns))
        n, bounded, unread = len(search.samples.base), None, len(point)
        sweep_cost = 0.7 * n + _ORDERING * (1 + 2500 / len(point))  # bytes for each column
        if chosen_order or (n >= MIN_SWEPT and search.count_candidates() * next_cost > sweep_cost):
            bounded, unread = self._sweep(search, point, next_cost)
        if coded is None or (bounded and (not unread or search.down_to_few(bounded[0]))):
            return bounded
        rows = bounded[0] if bounded else search.candidates()
        return rows, self._bound_rows(coded, search, point[None], np.array([squares]), rows)[0]

    def narrow_together(self, searches: Sequence[Search]) -> Sequence[Bounded | None]:
        """`narrow` for searches on all features that differ only in their query."""
        first = searches[0]
        if not self.rows or first.distance.p != 2 or first.options.c is not None:
            return [self.narrow(search) for search in searches]
        points, squares = map(np.array, zip(*map(self._enter, searches), strict=True))
        rows = first.candidates()
        bounds = self._bound_rows(self.rows, first, points, squares, rows)
        return [
            (rows, found) if own < _FARTHEST_QUERY else None
            for found, own in zip(bounds, squares, strict=True)
        ]

    def _enter(self, search: Search) -> tuple[Floats, float]:
        mean, unit = self.moments.mean, self.moments.unit
        if len(self.aside):
            search.set_aside(self.aside)
        search.scale = unit * unit if search.distance.p == 2 else unit
        return place(search.target, mean if search.columns is None else mean[search.columns], unit)

    def _bound_rows(
        self, coded: RowCodes, search: Search, points: Floats, squares: Floats, rows: Indices
    ) -> Floats:
        slack, width = rounding(points.shape[1]), len(coded.step)
        if self.leading is not None:
            points = points.take(self.leading, axis=1)
        search.note("rows", width, len(rows) * width, len(rows))
        return row_bounds(*coded, points, squares, search.sign, slack, rows, NO_BOUNDS)

    def _sweep(self, search: Search, point: Floats, next_cost: float) -> tuple[Bounded, int]:
        priorities = search.priorities
        if priorities is None:
            priorities = self.moments.priorities(search.target, search.options.c, search.columns)
        if search.trace:
            search.trace.rank("features", priorities, search.columns, self.moments.unit)
        return self.columns.sweep(search, point, np.argsort(-priorities), next_cost)
