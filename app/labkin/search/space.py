"""The way from a dataset's raw values to the values that are searched."""

from typing import Protocol

import numpy as np

from labkin.errors import InvalidInput
from labkin.tables.fill import Fill
from labkin.tables.table import Floats, Indices, Table, has_gaps


class Space(Protocol):
    """What a model's fitted pipeline offers."""

    @property
    def columns(self) -> Indices:
        """The dataset's column for each searched feature."""

    @property
    def required(self) -> Indices:
        """The dataset's columns that `transform` reads."""

    @property
    def row_wise(self) -> bool:
        """Whether one searched feature depends on others' raw values."""

    def transform(self, table: Table) -> Floats: ...


class AsUploaded:
    """The space of all features, with only missing and censored cells filled."""

    row_wise = False

    def __init__(self, base: Table, fill: Fill | None = None) -> None:
        self.columns = self.required = np.arange(len(base.feature_names))
        self._base = base
        self._fill = fill

    def transform(self, table: Table) -> Floats:
        if not has_gaps(table.values):
            return table.values
        self._fill = self._fill or Fill.fit(self._base)
        return self._fill.apply(table)


def project(space: Space, table: Table) -> tuple[Floats, dict[int, str]]:
    """The table in `space`, and the cause for each row that `space` refuses.

    One appended sample, say with a negative value under a logarithm, must not stop a model from
    searching the others. Halving finds such rows; each holds zeros in the result.
    """
    try:
        return np.ascontiguousarray(space.transform(table)), {}
    except InvalidInput as error:
        if len(table.values) == 1:
            return np.zeros((1, len(space.columns))), {0: error.detail}
    halves = np.array_split(np.arange(len(table.values)), 2)
    (first, refused), (second, later) = (project(space, table.take(rows)) for rows in halves)
    return np.vstack([first, second]), refused | {
        len(first) + row: why for row, why in later.items()
    }
