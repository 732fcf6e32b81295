"""The head: boxes, then runs of principal components, for data with a steep spectrum."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import float32, float64

from labkin.search.boxes import Boxes, box_bounds
from labkin.search.components import leading_axes
from labkin.search.driver import Search
from labkin.search.frame import Grid, rounding, squared_norms
from labkin.search.jit import array, kernel
from labkin.search.priorities import default_c
from labkin.search.rows import NO_BOUNDS, RowCodes, row_bounds
from labkin.search.simd import LANES
from labkin.tables.blocks import blocks
from labkin.tables.table import Floats, Indices

_ENDS = 15, 79, 271  # where each run of components ends: the boxes, then one and three cache lines
_JUDGES, _PROBES = 1024, 32  # held-out samples, on which a head must prove its worth
_FETCH = 96  # the cost in bytes of reaching one scattered sample
_SPARSE = 8  # boxes do not pay when a filter keeps under one sample in so many


class Head(NamedTuple):
    axes: Floats
    variance: Floats  # of the boxes' components
    c: float
    boxes: Boxes
    runs: list[RowCodes]  # the first stands in for the boxes under a sparse filter

    @classmethod
    def of(cls, axes: Floats, scores: Floats, squares: Floats) -> "Head":
        ends = _ends(len(axes))
        rests = _rests(scores, squares, ends, rounding(axes.shape[1]))
        runs = []
        for level, (start, stop) in enumerate(pairwise([0, *ends])):
            part = scores[:, start:stop]
            grid = Grid.spanning(part.min(axis=0), part.max(axis=0))
            runs.append(run := RowCodes.empty(len(scores), grid, start))
            for block in blocks(*part.shape):
                before, after = rests[max(level - 1, 0)][block], rests[level][block]
                run.put(block, *grid.encode(part[block]), squares[block], before, after)
        leading = scores[:, : ends[0]]
        boxes = Boxes.around(np.column_stack([leading, rests[0]]))
        variance = leading.var(axis=0, dtype=np.float64)
        return cls(axes, variance, default_c(variance), boxes, runs)

    def narrow(
        self, search: Search, point: Floats, squares: float, unit: float
    ) -> tuple[Indices, Floats]:
        slack = rounding(len(point))
        scores, order, priorities = project(self.axes, point, self.variance, self.c)
        boxed = None
        if search.count_candidates() * _SPARSE >= len(search.samples.base):
            boxed = self._search_boxes(search, scores[0], order, squares, slack)
        if boxed and search.trace:
            search.trace.rank("pca", priorities, order, unit)
        rows, bounds = boxed or (search.candidates(), NO_BOUNDS)
        runs = self.runs[1:] if boxed else self.runs
        own = np.array([squares])
        for run in runs:
            count = len(rows)
            bounds = row_bounds(*run, scores, own, search.sign, slack, rows, bounds)[0]
            rows, bounds = search.tighten(rows, bounds)
            search.note("components", len(run.step), count * len(run.step), len(rows))
            if search.down_to_few(rows):
                break
        return rows, bounds

    def _search_boxes(
        self, search: Search, scores: Floats, order: Indices, squares: float, slack: float
    ) -> tuple[Indices, Floats] | None:
        """None if the likeliest boxes give no threshold, as when a filter has emptied them."""
        query = *self.boxes, scores, order, squares, search.sign, slack, search.allowed
        n_best = 4 + 8 * search.k // LANES
        rows, bounds, seeded = box_bounds(*query, np.inf, n_best)
        search.tighten(rows, bounds)
        if search.limit == np.inf:
            return None
        rows, bounds, cells = box_bounds(*query, search.reach(), 0)
        search.note("boxes", len(self.variance), 4 * (seeded + cells), len(rows))
        return rows, bounds


def useful_axes(sample: Floats) -> Floats | None:
    """The axes for a head, if on these shuffled rows it would read less than the columns do."""
    judges, fitted = sample[:_JUDGES], sample[_JUDGES:]
    width = sample.shape[1]
    axes = leading_axes(fitted, min(_ENDS[-1], *fitted.shape))
    scores, squares, ends = judges @ axes.T, squared_norms(judges), _ends(len(axes))
    totals = squares[:_PROBES, None] + squares[_PROBES:]
    limits = (totals - 2 * judges[:_PROBES] @ judges[_PROBES:].T).min(axis=1, keepdims=True)
    cost = 2.0 * ends[0]
    next_sizes = [*np.diff(ends), 4 * width]
    for end, rest, size in zip(ends, _rests(scores, squares, ends, 0), next_sizes, strict=True):
        products = scores[:_PROBES, :end] @ scores[_PROBES:, :end].T
        bounds = totals - 2 * (products + np.outer(rest[:_PROBES], rest[_PROBES:]))
        cost += (bounds <= limits).mean() * (size + _FETCH)
    return axes if cost < 0.6 * width + 32 else None


def _ends(n_axes: int) -> list[int]:
    return sorted({min(end, n_axes) for end in _ENDS})


def _rests(scores: Floats, squares: Floats, ends: list[int], slack: float) -> list[Floats]:
    rests = (np.maximum(squares - squared_norms(scores[:, :end]), 0) for end in ends)
    return [np.sqrt(rest + np.float32(slack) * squares) for rest in rests]


@kernel((array(float32, 2), array(float32), array(float64), float64))
def project(
    axes: Floats, point: Floats, variance: Floats, c: float
) -> tuple[Floats, Indices, Floats]:
    """The query's scores (1, axes); the order for the boxes' dimensions, and their priorities."""
    scores = np.empty((1, len(axes)), np.float32)
    for i in range(len(axes)):
        score = np.float32(0)
        for j in range(len(point)):
            score += axes[i, j] * point[j]
        scores[0, i] = score
    order, priorities = np.empty(len(variance) + 1, np.intp), np.empty(len(variance), np.float64)
    for i in range(len(variance)):
        priority, at = variance[i] + c * abs(scores[0, i]), i
        while at and priorities[at - 1] < priority:
            order[at], priorities[at] = order[at - 1], priorities[at - 1]
            at -= 1
        order[at], priorities[at] = i, priority
    order[-1] = len(variance)  # the norm of the rest
    return scores, order, priorities
