"""The part of a table that a step works on."""

from typing import NamedTuple

import numpy as np

from labkin.errors import InvalidInput
from labkin.tables.fill import Fill
from labkin.tables.table import Floats, Indices, Limits, Mask, Table


class Block(NamedTuple):
    """The current `values` of `table`'s ascending `columns`, from its row `start` on."""

    values: Floats
    columns: Indices
    table: Table
    start: int = 0

    def narrow(self, columns: Indices) -> "Block":
        """Only `columns`, which ascend and are among the block's."""
        if len(columns) == len(self.columns):
            return self
        values = self.values.take(self.columns.searchsorted(columns), axis=1)
        return Block(values, columns, self.table, self.start)

    def limits(self) -> Limits:
        """The table's censored cells that lie in the block, by their place in it."""
        rows, columns, above, limits = self.table.limits
        rows = rows - self.start
        inside = np.flatnonzero((rows >= 0) & (rows < len(self.values)))
        inside = inside[np.isin(columns[inside], self.columns)]
        places = self.columns.searchsorted(columns[inside])
        return Limits(rows[inside], places, above[inside], limits[inside])

    def uncensored(self, extremes: Floats) -> "Block":
        """The block with a number in each censored cell; `extremes` is (2, n_columns)."""
        if not len(self.table.limits.rows):
            return self
        limits, values = self.limits(), self.values.astype(np.float64)
        floors, ceilings = extremes.astype(np.float64)
        filled = Fill(floors, floors, ceilings).apply(Table(values, [], [], [], limits))
        values[limits.rows, limits.columns] = filled[limits.rows, limits.columns]
        return self._replace(values=values)

    def sample(self, row: int) -> str:
        return f"Sample {self.table.sample_ids[self.start + row]!r}"

    def refuse_cells(self, bad: Mask, why: str) -> None:
        if bad.any():
            row, place = divmod(int(bad.argmax()), bad.shape[1])
            feature = self.table.feature_names[self.columns[place]]
            value = self.values[row, place]
            raise InvalidInput(f"{self.sample(row)} has {value:g} for feature {feature!r}: {why}")
