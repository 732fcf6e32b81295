"""Samples laid out on their two leading principal components, for a map."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from labkin.search.components import leading_axes
from labkin.search.distances import Distance, normalized
from labkin.search.novelty import drawn
from labkin.search.options import Metric
from labkin.tables.blocks import blocks
from labkin.tables.table import Floats, Indices

_FITTED_CELLS = 1 << 23  # the axes come from a subsample of about this size
_FEWEST_FITTED = 100
_AXES_SOUGHT = 32  # the two leading axes are sharper for being sought among more


class Plane(NamedTuple):
    points: Floats  # (n_samples, 2)
    explained: Floats  # each axis's share of the variance


def lay_out(take: Callable[[Indices], Floats], rows: Indices, metric: Metric) -> Plane:
    """Place `rows`, whose values `take` gives, as `metric` sees them."""
    distance = Distance.of(metric, None, None, 0)

    def seen(chosen: Indices) -> Floats:
        values = take(chosen).astype(np.float64)
        return np.nan_to_num(normalized(values, distance.form)) if distance.angular else values

    width = take(rows[:1]).shape[1]
    fitted = seen(drawn(rows, max(_FEWEST_FITTED, _FITTED_CELLS // width)))
    mean = fitted.mean(axis=0)
    fitted -= mean
    fitted /= np.abs(fitted).max() or 1  # float32 then holds the squares, whatever the units
    centered = fitted.astype(np.float32)
    axes = _two_axes(centered)
    explained = np.square(centered @ axes).sum(axis=0) / (np.square(centered).sum() or 1)
    points = [(seen(rows[block]) - mean) @ axes for block in blocks(len(rows), width)]
    return Plane(np.concatenate(points), explained)


def _two_axes(centered: Floats) -> Floats:
    """(n_features, 2); with a single feature, the second axis is zero."""
    found = leading_axes(centered, _AXES_SOUGHT)[:2]
    axes = np.zeros((centered.shape[1], 2))
    axes[:, : len(found)] = found.T
    return axes
