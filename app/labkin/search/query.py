"""What a query asks, and how its raw values become a point in the searched space."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labkin.cached import cached
from labkin.errors import InvalidInput
from labkin.search.space import AsUploaded, Space
from labkin.tables.cells import parse_row
from labkin.tables.metadata import Filter, unknown
from labkin.tables.stack import align, check_units
from labkin.tables.table import NO_LIMITS, Floats, Indices, Mask, Record, Table, has_gaps

Missing = Literal["error", "omit", "impute"]

MOST_IMPUTED = 0.5


class Scope(NamedTuple):
    """Which samples and features a search covers."""

    features: Sequence[str | int] | None = None
    missing: Missing = "error"
    filter: Filter | None = None
    exclude_same: str | None = None
    group_by: str | None = None


class Queries(NamedTuple):
    """Raw samples on the dataset's features; `given` is None where they give every one."""

    table: Table
    given: Mask | None = None


class Points(NamedTuple):
    """Queries in the searched space, with the searched `columns` to use (None for all)."""

    values: NDArray[np.float64]
    columns: Indices | None
    imputed: list[float]


class Features:
    """A table's features, and the space that is searched over them."""

    def __init__(self, table: Table, space: Space) -> None:
        self.names = table.feature_names
        self.space = space
        self.zeros_missing = table.reading.get("zeros") == "missing"
        self._units = table.annotations.get("unit", ())

    def searched_name(self, column: int) -> str:
        return self.names[int(self.space.columns[column])]

    def is_point(self, q: Any) -> bool:
        """Whether `q` needs no reading and no filling, and lies in the searched space as it is."""
        whole = type(q) is np.ndarray and q.shape == (len(self.names),) and q.dtype.kind == "f"
        as_it_is = type(self.space) is AsUploaded and not self.zeros_missing
        return whole and as_it_is and bool(np.isfinite(q).all())

    def with_gaps(self, values: Floats) -> Floats:
        """Where zero meant "not measured" in the stored samples, it does so in a query."""
        return np.where(values == 0, np.nan, values) if self.zeros_missing else values

    def read(self, q: Any, metadata: Record | None = None, id: str = "q") -> Queries:
        """One query: values in the dataset's order or by name, as text or as Python objects."""
        if isinstance(q, str):
            q = _split(q)
        elif not isinstance(q, np.ndarray) and hasattr(q, "__array__"):  # a data frame's row
            labelled = hasattr(q, "to_dict") and list(q.index) != list(range(len(q)))
            q, own = self._without_text(q.to_dict()) if labelled else (np.asarray(q), {})
            metadata = own | (metadata or {})
        if isinstance(q, Mapping):
            names = [str(name) for name in q]
            row, limits = parse_row(list(q.values()), names)
            table = Table(self.with_gaps(row[None]), [id], names, [metadata or {}], limits)
            return self.match(table)
        if not isinstance(q, list | tuple | np.ndarray) or getattr(q, "ndim", 1) != 1:
            raise InvalidInput("A query is one list of values, or an object of values by name.")
        self._check_length(len(q))
        if isinstance(q, np.ndarray) and q.dtype.kind == "c":
            raise InvalidInput("The query holds complex numbers. Give real ones.")
        if isinstance(q, np.ndarray) and q.dtype.kind in "fiu":
            row, limits = np.ma.filled(q.astype(np.float64), np.nan), NO_LIMITS
            if np.isinf(row).any():
                name = self.names[np.isinf(row).argmax()]
                raise InvalidInput(f"The query's value for {name!r} is infinite.")
        else:
            row, limits = parse_row(list(q), self.names)
        return Queries(Table(self.with_gaps(row[None]), [id], self.names, [metadata or {}], limits))

    def match(self, table: Table) -> Queries:
        """Many queries: by their features' names, or by position if they have none."""
        if table.reading.get("feature_names") == "generated" or table.feature_names == self.names:
            self._check_length(len(table.feature_names))
            check_units(table, np.arange(len(self.names)), self.names, self._units)
            return Queries(replace(table, feature_names=self.names))
        places = self.places(table.feature_names)
        check_units(table, places, self.names, self._units)
        given = np.zeros(len(self.names), bool)
        given[places] = True
        aligned = replace(align(table, places, self.names), reading=table.reading)
        return Queries(aligned, None if given.all() else given)

    def places(self, names: Sequence[str]) -> Indices:
        try:
            return np.array([self.place_of[name] for name in names], np.intp)
        except KeyError as error:
            raise unknown("feature", error.args[0], self.names) from None

    def locate(self, queries: Queries, scope: Scope, *, stored: bool = False) -> Points:
        """Replay the space on `queries`, refusing those that give too little (unless `stored`)."""
        space = self.space
        columns = None if scope.features is None else self._searched(scope.features)
        if queries.given is not None and scope.missing != "impute":
            columns = self._without_absent(queries.given, columns, scope.missing)
        imputed = imputed_shares(queries.table.values, self.needed(columns))
        if (most := max(imputed)) > MOST_IMPUTED and not stored:
            sample = queries.table.sample_ids[imputed.index(most)]
            raise InvalidInput(
                f"{most:.0%} of the values of query {sample!r} are missing or censored, "
                "and at most half may be. Give more, or search only the measured ones with "
                "`features` or `missing=omit`."
            )
        values = np.asarray(space.transform(queries.table), np.float64)
        return Points(values, columns, imputed)

    def needed(self, columns: Indices | None) -> Indices:
        """The raw columns that the searched `columns` depend on."""
        space = self.space
        return space.required if columns is None or space.row_wise else space.columns[columns]

    @cached
    def place_of(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached
    def _column_of(self) -> dict[str, int]:
        return {self.names[place]: column for column, place in enumerate(self.space.columns)}

    def _without_text(self, row: dict[Any, Any]) -> tuple[dict[Any, Any], Record]:
        """A data frame's row as its values and its metadata, which is text under other names."""
        text = [name for name, cell in row.items() if isinstance(cell, str)]
        metadata = {str(name): row.pop(name) for name in text if str(name) not in self.place_of}
        return row, metadata

    def _searched(self, features: Sequence[str | int]) -> Indices:
        """The searched columns for some of the dataset's features."""
        names = chosen("feature", features, self.names)
        for name in names:
            if name not in self._column_of:
                kind = "feature of this model" if name in self.place_of else "feature"
                raise unknown(kind, name, self._column_of)
        return np.unique([self._column_of[name] for name in names])

    def _without_absent(
        self, given: Mask, columns: Indices | None, missing: Missing
    ) -> Indices | None:
        needed = self.needed(columns)
        absent = needed[~given[needed]]
        if not len(absent):
            return columns
        if missing == "omit" and not self.space.row_wise and len(absent) < len(needed):
            columns = np.arange(len(self.space.columns)) if columns is None else columns
            return columns[given[self.space.columns[columns]]]
        names = [self.names[place] for place in absent[:1000]]
        fix = (
            "The model's preprocessing needs them all; `missing=impute` fills them in"
            if self.space.row_wise
            else "`missing=omit` searches without them, and `missing=impute` fills them in"
        )
        raise InvalidInput(
            f"The query leaves out {len(absent)} of the {len(needed)} features needed: "
            f"{', '.join(map(repr, names[:10]))}{', ...' if len(absent) > 10 else ''}. {fix}.",
            missing_features=names,
        )

    def _check_length(self, length: int) -> None:
        if length != len(self.names):
            raise InvalidInput(
                f"The query has {length} values, but the dataset has {len(self.names)} features. "
                "Give them all in the dataset's order, or give them by name."
            )


def chosen(kind: str, given: Any, names: list[str]) -> list[str]:
    """The names that `given` means: one or many, each a name or a position, or a boolean mask."""
    many = isinstance(given, Iterable) and not isinstance(given, str)
    each = list(given) if many else [given]
    if each and len(each) == len(names) and all(isinstance(one, bool | np.bool_) for one in each):
        each = list(compress(names, each))
    if not each:
        raise InvalidInput(f"No {kind} is chosen; give at least one.")

    def name_of(one: Any) -> str:
        if isinstance(one, str):
            return one
        if isinstance(one, bool) or not isinstance(one, Integral) or not 0 <= int(one) < len(names):
            raise InvalidInput(
                f"{one} is no {kind}'s position. Give positions from 0 to {len(names) - 1}, "
                f"names as text, or a mask of {len(names)} booleans."
            )
        return names[int(one)]

    return list(dict.fromkeys(map(name_of, each)))


def imputed_shares(values: Floats, columns: Indices) -> list[float]:
    """Each row's share of missing or censored cells among `columns`."""
    needed = values if len(columns) == values.shape[1] else values[:, columns]
    return np.isnan(needed).mean(axis=1).tolist() if has_gaps(needed) else [0.0] * len(values)


def _split(text: str) -> list[str] | dict[str, str]:
    """`1.2,0.4` or `TP53:1.2,MYC:0.4`. A name may hold colons, and commas before them."""
    cells = text.split(",")
    if ":" not in text:
        return cells
    named: dict[str, str] = {}
    start = ""
    for cell in cells:
        name, colon, value = (start + cell).rpartition(":")
        start = "" if colon else f"{value},"
        if colon and name in named:
            raise InvalidInput(f"The query gives {name!r} twice.")
        if colon:
            named[name] = value
    if start:
        raise InvalidInput(f"{start[:-1]!r} in the query has no name; write NAME:VALUE.")
    return named
