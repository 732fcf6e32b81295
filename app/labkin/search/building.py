"""Chooses a table's stages from its shape and spectrum, and builds them a block at a time."""

import numpy as np

from labkin.search.arrays import Floats, Indices, blocks
from labkin.search.columns import ColumnCodes
from labkin.search.distances import SQUARES
from labkin.search.frame import Grid, moments_of, placed, squared_norms, viewed
from labkin.search.head import Head, useful_axes
from labkin.search.priorities import Moments
from labkin.search.rows import RowCodes
from labkin.search.stages import MIN_SWEPT, Stages

_MIN_CELLS, _MIN_SAMPLES = 1 << 14, 32  # a smaller table is scanned as fast as a stage starts
_MIN_HEAD = 2048  # samples
_SAMPLED_CELLS = 1 << 23  # for fitting a head
_LEADING_SHARE = 0.95


def build(values: Floats, form: int) -> Stages | None:
    """`form` is SQUARES for the values as they are, else COSINE or CORRELATION.

    None means that a plain scan serves this table best.
    """
    if values.size < _MIN_CELLS or len(values) < _MIN_SAMPLES:
        return None
    moments = moments_of(values, form)
    if not 1e-100 < moments.unit < 1e100:  # squared distances would leave float64's range
        return None
    leading = _leading_features(moments) if len(values) < MIN_SWEPT else None
    return _encode(values, form, moments, _axes(values, form, moments), leading)


def _encode(
    values: Floats, form: int, moments: Moments, axes: Floats | None, leading: Indices | None
) -> Stages:
    n, width = values.shape
    grid = Grid.spanning(*placed(np.stack([moments.low, moments.high]), moments))
    coded = slice(None) if leading is None else leading
    uncoded = np.delete(np.arange(width), coded)
    columns = ColumnCodes.empty(n, grid)
    rows = RowCodes.empty(n, Grid(grid.middle[coded], grid.step[coded])) if axes is None else None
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
            rest = np.sqrt(squared_norms(points[:, uncoded]))
            rows.put(block, codes[:, coded], missed[:, coded], squares[block], 0.0, rest)
        if axes is not None:
            scores[block] = points @ axes.T
    head = None if axes is None else Head.of(axes, scores, squares)
    return Stages(moments, np.flatnonzero(undefined), columns, rows, leading, head)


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
