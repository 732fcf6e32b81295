"""A table of samples: what every reader returns and everything else takes."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scalar = str | int | float | bool | None
Record = dict[str, Scalar]


def has_gaps(values: Floats) -> bool:
    """Whether any value is NaN, found without an array of the same size."""
    return bool(values.size) and math.isnan(values.min())


class Limits(NamedTuple):
    """The censored cells, one entry each: `<0.5` has limit 0.5, `>200` is `above`.

    A bare `<LOD` has the limit NaN.
    """

    rows: Indices
    columns: Indices
    above: Mask
    limits: NDArray[np.float64]

    def of_rows(self, rows: Indices, n_rows: int) -> "Limits":
        """The limits of the distinct `rows` out of `n_rows`, numbered in that order."""
        if not len(self.rows):
            return self
        moved = np.full(n_rows, -1)
        moved[rows] = np.arange(len(rows))
        limits = self._replace(rows=moved[self.rows])
        return Limits._make(part[limits.rows >= 0] for part in limits)


NO_LIMITS = Limits(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, bool), np.empty(0))


@dataclass(frozen=True, eq=False)
class Table:
    """Samples in rows and features in columns.

    Attributes:
        values: (n_samples, n_features), float32 or float64 in C order; never infinite, and NaN
            where a cell is missing or censored.
        sample_ids, feature_names: unique.
        metadata: one record a sample.
        limits: the censored cells.
        annotations: one value a feature under each name. "unit" holds units, and "flag" says why
            the format marks a feature as an artefact (None where it does not).
        reading: how the file was read, as JSON. "sample_ids" and "feature_names" are "generated"
            where the source had none, and "warnings" lists {"code", "detail"}.
    """

    values: Floats
    sample_ids: list[str]
    feature_names: list[str]
    metadata: list[Record]
    limits: Limits = NO_LIMITS
    annotations: dict[str, list[Scalar]] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def censored(self) -> Mask:
        """(n_samples, n_features): True where a cell is known only to lie beyond a limit."""
        mask = np.zeros(self.values.shape, bool)
        mask[self.limits.rows, self.limits.columns] = True
        return mask

    def take(self, rows: Indices) -> "Table":
        """The samples at the distinct positions `rows`, in that order."""
        positions = rows.tolist()
        return Table(
            self.values[rows],
            [self.sample_ids[row] for row in positions],
            self.feature_names,
            [self.metadata[row] for row in positions],
            self.limits.of_rows(rows, len(self.values)),
            self.annotations,
            self.reading,
        )
