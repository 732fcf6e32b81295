"""Means and standard deviations that skip missing cells."""

import numpy as np

from labkin.tables.table import Floats

_ROUNDING = 8 * np.finfo(np.float64).eps


def moments(values: Floats, axis: int) -> tuple[Floats, Floats]:
    """The mean and sample standard deviation; equal values give exactly that value and 0."""
    values = values.astype(np.float64, copy=False)
    counts = np.count_nonzero(~np.isnan(values), axis=axis, keepdims=True)
    lowest = np.fmin.reduce(values, axis=axis, keepdims=True)
    span = np.fmax.reduce(values, axis=axis, keepdims=True) - lowest
    unit = (values - lowest) / np.where(span > 0, span, 1)  # so that squares stay in range
    middle = np.nansum(unit, axis=axis, keepdims=True) / np.maximum(counts, 1)
    scatter = np.nansum((unit - middle) ** 2, axis=axis, keepdims=True)
    deviations = span * np.sqrt(scatter / np.maximum(counts - 1, 1))
    deviations[span <= _ROUNDING * np.abs(lowest)] = 0
    return (lowest + span * middle).squeeze(axis), deviations.squeeze(axis)
