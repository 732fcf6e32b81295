"""Chooses a table's stages from its shape and spectrum, and builds them a block at a time."""

from collections.abc import Callable

import numpy as np

from labkin.search.columns import ColumnCodes
from labkin.search.distances import SQUARES
from labkin.search.frame import Grid, placed, squared_norms, viewed
from labkin.search.head import Head, useful_axes
from labkin.search.priorities import Moments
from labkin.search.rows import RowCodes
from labkin.search.stages import MIN_SWEPT, Stages
from labkin.tables.blocks import blocks
from labkin.tables.table import Floats, Indices, Mask

_MIN_CELLS, _MIN_SAMPLES = 1 << 14, 32  # a smaller table is scanned as fast as a stage starts
_MIN_HEAD = 2048  # samples
_SAMPLED_CELLS = 1 << 23  # for fitting a head
_LEADING_SHARE = 0.95
_OUTLYING = 8  # times as far from the middle as 98% of the samples

Reader = Callable[[slice | Indices], Floats]  # gives rows as the stages see them


def build(values: Floats, form: int) -> Stages | None:
    """`form` is SQUARES for the values as they are, else COSINE or CORRELATION.

    None means that a plain scan serves this table best.
    """
    if values.size < _MIN_CELLS or len(values) < _MIN_SAMPLES:
        return None
    (n, width), sources = values.shape, np.arange(len(values))
    aside = np.zeros(n, np.bool_)
    if form == SQUARES:
        aside = _outliers(values)
        sources[aside] = aside.argmin()

    def read(rows: slice | Indices) -> Floats:
        return viewed(values[sources[rows]], form)

    moments = Moments.of(lambda: map(read, blocks(n, width)), width)
    if not 1e-100 < moments.unit < 1e100:  # squared distances would leave float64's range
        return None
    return _encode(read, form, moments, aside)


def _outliers(values: Floats) -> Mask:
    """The few samples that would stretch the codes' grid until all others look alike."""
    middle = np.sort(values[:: len(values) // 8], axis=0)[4]
    with np.errstate(over="ignore"):
        squares = np.hstack(
            [squared_norms(values[rows] - middle) for rows in blocks(*values.shape)]
        )
    return np.asarray(squares / _OUTLYING**2 > np.quantile(squares, 0.98, method="lower"))


def _encode(read: Reader, form: int, moments: Moments, aside: Mask) -> Stages:
    n, width = len(aside), len(moments.mean)
    axes = _axes(read, n, moments)
    leading = _leading_features(moments) if n < MIN_SWEPT else None
    grid = Grid.spanning(*placed(np.stack([moments.low, moments.high]), moments))
    coded = slice(None) if leading is None else leading
    uncoded = np.delete(np.arange(width), coded)
    columns = ColumnCodes.empty(n, grid)
    rows = RowCodes.empty(n, Grid(grid.middle[coded], grid.step[coded])) if axes is None else None
    scores = np.empty((n, 0 if axes is None else len(axes)), np.float32)
    squares = np.empty(n, np.float32)
    for block in blocks(n, width, least=min(64, 1 + (1 << 22) // width)):
        seen = read(block)
        if form != SQUARES:
            aside[block] = ~seen.any(axis=1)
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
    return Stages(moments, np.flatnonzero(aside), columns, rows, leading, head)


def _leading_features(moments: Moments) -> Indices | None:
    """The features with nearly all of the variance, if they are few, as in raw intensities."""
    ranked = np.argsort(-moments.variance)
    totals = np.cumsum(moments.variance[ranked])
    count = int(np.searchsorted(totals, _LEADING_SHARE * totals[-1])) + 1
    return np.sort(ranked[:count]) if 3 * count < len(ranked) else None


def _axes(read: Reader, n: int, moments: Moments) -> Floats | None:
    width = len(moments.mean)
    if n < _MIN_HEAD or width > 16 * n:
        return None
    size = min(n, max(_MIN_HEAD, _SAMPLED_CELLS // width), 10_000)
    picked = np.random.default_rng(0).choice(n, size, replace=False)
    sample = np.empty((size, width), np.float32)
    for block in blocks(size, width):
        sample[block] = placed(read(picked[block]), moments)
    return useful_axes(sample)
