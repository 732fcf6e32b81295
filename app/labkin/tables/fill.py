"""The numbers that stand in for missing and censored cells."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labkin.tables.blocks import LARGE, blocks
from labkin.tables.table import Floats, Table, has_gaps


class Fill(NamedTuple):
    """Each feature's median, smallest and largest value; NaN where it has had no values."""

    medians: NDArray[np.float64]
    floors: NDArray[np.float64]
    ceilings: NDArray[np.float64]

    @classmethod
    def fit(cls, table: Table) -> "Fill":
        """Take them from the measured values, or from the limits where none was measured."""
        n, d = table.values.shape
        medians, floors, ceilings = np.empty((3, d))
        for block in blocks(d, n, 4 * LARGE):
            ordered = np.array(table.values[:, block].T, order="C")
            ordered.sort()  # NaN goes last; a vectorised sort beats `nanmedian` several times over
            count = n - np.isnan(ordered).sum(axis=1)
            middle = np.column_stack([np.maximum(count - 1, 0) // 2, count // 2])
            halves = np.take_along_axis(ordered, middle, axis=1).astype(np.float64) / 2
            medians[block] = halves.sum(axis=1)
            floors[block] = ordered[:, 0]
            ceilings[block] = ordered[np.arange(len(ordered)), count - 1]
        _, columns, above, limits = table.limits
        for column in np.intersect1d(columns, np.flatnonzero(np.isnan(medians))):
            own = columns == column
            with warnings.catch_warnings(action="ignore"):  # all bare limits: NaN is the answer
                medians[column] = np.nanmedian(np.where(above[own], limits[own], limits[own] / 2))
                floors[column], ceilings[column] = np.nanmin(limits[own]), np.nanmax(limits[own])
        return cls(medians, floors, ceilings)

    def apply(self, table: Table) -> Floats:
        """The values with no NaN: missing is the median, `<x` is x/2, `>x` is x.

        A bare `<LOD` is half the feature's smallest value, a bare `>ULOQ` its largest, and a
        feature with no values is 0. A complete table's values come back as they are, uncopied.
        """
        values = table.values
        if not has_gaps(values):
            return values
        filled = np.where(np.isnan(values), np.nan_to_num(self.medians), values)
        rows, columns, above, limits = table.limits
        extremes = np.where(above, self.ceilings[columns], self.floors[columns])
        limits = np.nan_to_num(np.where(np.isnan(limits), extremes, limits))
        filled[rows, columns] = np.where(above, limits, limits / 2)
        return filled
