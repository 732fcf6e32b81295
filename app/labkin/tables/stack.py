"""Tables put together: one under another, or moved onto other features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from labkin.cached import cached
from labkin.errors import InvalidInput, NotFound
from labkin.tables.metadata import Metadata, unknown
from labkin.tables.table import Indices, Limits, Mask, Record, Scalar, Table


def concatenate(tables: Sequence[Table]) -> Table:
    """The samples of `tables`, which have the same features, one after another."""
    if len(tables) == 1:
        return tables[0]
    starts = np.cumsum([0, *(len(table.values) for table in tables[:-1])])
    limits = [
        table.limits._replace(rows=table.limits.rows + start)
        for table, start in zip(tables, starts, strict=True)
    ]
    return replace(
        tables[0],
        values=np.concatenate([table.values for table in tables]),
        sample_ids=[sample for table in tables for sample in table.sample_ids],
        metadata=[record for table in tables for record in table.metadata],
        limits=Limits._make(map(np.concatenate, zip(*limits, strict=True))),
    )


def align(table: Table, places: Indices, feature_names: list[str]) -> Table:
    """`table` on other features: its column j goes to `places[j]`, or nowhere if that is -1."""
    kept = places >= 0
    values = np.full((len(table.values), len(feature_names)), np.nan, table.values.dtype)
    values[:, places[kept]] = table.values if kept.all() else table.values[:, kept]
    limits = table.limits._replace(columns=places[table.limits.columns])
    limits = Limits._make(part[limits.columns >= 0] for part in limits)
    return Table(values, table.sample_ids, feature_names, table.metadata, limits)


def overlay(table: Table, rows: Indices, earlier: Table) -> Table:
    """`table`, where `rows` take what they leave missing from the same samples in `earlier`."""
    absent = (np.isnan(table.values) & ~table.censored)[rows]
    values = table.values.astype(np.result_type(table.values, earlier.values))
    values[rows] = np.where(absent, earlier.values, values[rows])
    kept = absent[earlier.limits.rows, earlier.limits.columns]
    moved = earlier.limits._replace(rows=rows[earlier.limits.rows])
    pairs = zip(table.limits, moved, strict=True)
    limits = Limits._make(np.concatenate([new, old[kept]]) for new, old in pairs)
    metadata = list(table.metadata)
    for row, record in zip(rows, earlier.metadata, strict=True):
        given = {field: value for field, value in metadata[row].items() if value is not None}
        metadata[row] = metadata[row] | record | given
    return replace(table, values=values, limits=limits, metadata=metadata)


def check_units(table: Table, places: Indices, names: list[str], units: Sequence[Scalar]) -> None:
    """Refuse a unit that differs from that of the feature at its place: labkin converts none."""
    for place, unit in zip(places, table.annotations.get("unit", ()), strict=False):
        own = units[place] if 0 <= place < len(units) else None
        if unit and own and unit != own:
            raise InvalidInput(
                f"The unit of {names[place]!r} is {own!r}, but these values are in {unit!r}. "
                "Convert them first."
            )


@dataclass(frozen=True, eq=False)
class Stack:
    """A large table and the changes made since, read as one without copying it.

    Rows are numbered through `base` and on through `tail`. `live` is False for the rows that
    were deleted or replaced, and `order` sorts the rows into the order of their first arrival.
    """

    base: Table
    tail: Table | None = None
    live: Mask | None = None
    order: NDArray[np.int64] | None = None

    @cached
    def sample_ids(self) -> list[str]:
        return self.base.sample_ids + self.tail.sample_ids if self.tail else self.base.sample_ids

    @cached
    def metadata(self) -> Metadata:
        records: list[Record] = self.base.metadata + (self.tail.metadata if self.tail else [])
        for row in self._hidden:
            records[row] = {}
        return Metadata(records)

    @cached
    def rows(self) -> Indices:
        """The live rows, in order."""
        rows = np.arange(len(self.sample_ids)) if self.live is None else np.flatnonzero(self.live)
        return rows if self.order is None else rows[np.argsort(self.order[rows], kind="stable")]

    def rows_of(self, sample_ids: Sequence[str]) -> Indices:
        for sample in sample_ids:
            if sample not in self._row_by_id:
                raise NotFound(unknown("sample", sample, self._row_by_id).detail)
        return np.array([self._row_by_id[sample] for sample in sample_ids], np.intp)

    def take(self, rows: Indices) -> Table:
        """The samples in the distinct `rows`, in that order."""
        in_base = rows < len(self.base.values)
        if self.tail is None or in_base.all():
            return self.base.take(rows)
        appended = self.tail.take(rows[~in_base] - len(self.base.values))
        joined = concatenate([self.base.take(rows[in_base]), appended])
        if in_base[: in_base.sum()].all():
            return joined
        return joined.take(np.argsort(np.argsort(~in_base, kind="stable")))

    def whole(self) -> Table:
        """Every live sample, in order."""
        return self.base if self.tail is None and self.live is None else self.take(self.rows)

    @property
    def _hidden(self) -> list[int]:
        return [] if self.live is None else np.flatnonzero(~self.live).tolist()

    @cached
    def _row_by_id(self) -> dict[str, int]:
        return {self.sample_ids[row]: row for row in self.rows.tolist()}
