"""A LabKey table or query, long or wide, through getQuery.api."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from labkin.errors import InvalidInput
from labkin.lims.connection import Connection, Row, paged
from labkin.lims.results import Result
from labkin.tables.metadata import unknown
from labkin.tables.texts import label, scalar

_INDICATOR = "OORIndicator"
_DERIVED = ("Number", "InRange")  # copies that LabKey adds of a column that has an indicator
_NOT_MEASURED = ("keyField", "hidden", "lookup", "autoIncrement")
_BOOKKEEPING = {"SequenceNum", "ParticipantSequenceNum", "RowId"}


@dataclass(frozen=True)
class Layout:
    """The columns' roles, named as the command's options are."""

    sample_column: Sequence[str] = ()
    feature_column: str | None = None
    value_column: str | None = None
    unit_column: str | None = None
    wide: Sequence[str] = ()
    metadata_column: Sequence[str] = ()
    order_column: str | None = None
    status_column: str | None = None
    state: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.sample_column:
            raise InvalidInput("Name the column of sample ids with --sample-column.")
        long = self.feature_column, self.value_column
        if any((*long, self.unit_column)) if self.wide else not all(long):
            raise InvalidInput(
                "Give --feature-column and --value-column (and --unit-column) for a table with "
                "one result a row, or else --wide for one with a column for each feature."
            )
        if bool(self.status_column) != bool(self.state):
            raise InvalidInput("--status-column and --state go together.")

    @property
    def named(self) -> list[str]:
        single = (
            self.feature_column,
            self.value_column,
            self.unit_column,
            self.order_column,
            self.status_column,
        )
        return [*self.sample_column, *self.metadata_column, *filter(None, single)]


@dataclass(frozen=True)
class LabKey:
    """`filters` are as in LabKey's URLs, such as `Run/Name~eq=June`."""

    connection: Connection
    schema: str
    query: str
    layout: Layout
    filters: Sequence[str]
    page_size: int

    def results(self) -> Iterator[Result]:
        layout, table = self.layout, self._select(maxRows=0)["metaData"]
        fields = {field["name"]: field for field in table["fields"]}
        for name in self._needed:
            if name not in fields:
                raise unknown("LabKey column", name, fields)
        key = table.get("id") if table.get("id") in fields else None
        counter = key if key and fields[key].get("jsonType") == "int" else None
        columns = [layout.value_column] if layout.value_column else _measured(fields, layout)
        for row in self._rows(key):
            ids = [_text(row, name) for name in layout.sample_column]
            sample = "/".join(ids) if all(ids) else ""
            counts = not layout.status_column or _text(row, layout.status_column) in layout.state
            order = [row[name]["value"] for name in (layout.order_column, counter) if name]
            rank = tuple((value is not None, value) for value in order)
            metadata = {name: scalar(_shown(row, name)) for name in layout.metadata_column}
            for column in columns:
                feature = _text(row, layout.feature_column) if layout.feature_column else column
                value = _value(row, column) if counts else None
                unit = _text(row, layout.unit_column).strip() if layout.unit_column else None
                yield Result(sample, feature, value, unit, rank, metadata)

    @property
    def _needed(self) -> list[str]:
        """LabKey ignores a filter on a column that it lacks, so those are checked too."""
        return [*self.layout.named, *(condition.partition("~")[0] for condition in self.filters)]

    def _rows(self, key: str | None) -> Iterator[Row]:
        """Without a key, rows have no order that holds between pages, so they come at once."""
        if key is None:
            yield from self._select(maxRows=-1)["rows"]
            return
        yield from paged(
            lambda at: self._select(sort=key, offset=at, maxRows=self.page_size)["rows"],
            lambda row: row[key]["value"],
        )

    def _select(self, **settings: object) -> Row:
        """`*` brings the indicators that a view may hide; a path through a lookup must be named."""
        paths = [name for name in self._needed if "/" in name]
        settings |= {"queryName": self.query, "columns": ",".join(dict.fromkeys(["*", *paths]))}
        params: Row = {f"query.{name}": value for name, value in settings.items()}
        for condition in self.filters:
            name, _, value = condition.partition("=")
            params.setdefault(f"query.{name}", []).append(value)
        params |= {"schemaName": self.schema, "apiVersion": "9.1"}  # has lookups' display values
        return self.connection.read_json("query-getQuery.api", params, "metaData")


def _measured(fields: dict[str, Row], layout: Layout) -> list[str]:
    """The columns that `wide` names, and the numeric ones that its patterns match."""
    flagged = [name for name in fields if name + _INDICATOR in fields]
    others = {*layout.named, *_BOOKKEEPING, *(name + end for name in flagged for end in _DERIVED)}
    numeric = [
        name
        for name, field in fields.items()
        if (field.get("jsonType") in ("float", "int") or name in flagged)
        and name not in others
        and not any(map(field.get, _NOT_MEASURED))
    ]
    columns = []
    for pattern in layout.wide:
        matches = [name for name in numeric if fnmatchcase(name, pattern)]
        if not matches and pattern not in fields:
            raise unknown("numeric LabKey column", pattern, numeric)
        columns += [pattern] if pattern in fields else matches
    return list(dict.fromkeys(columns))


def _shown(row: Row, column: str) -> Any:
    """A lookup's name, not its row number."""
    return row[column].get("displayValue", row[column]["value"])


def _text(row: Row, column: str) -> str:
    return label(_shown(row, column))


def _value(row: Row, column: str) -> Any:
    value = row[column]["value"]
    if mark := row[column].get("mvValue"):
        return f"missing value indicator {mark}"
    indicator = (row.get(column + _INDICATOR, {}).get("value") or "").strip()
    if indicator in ("", "="):
        return None if value == "" else value
    return f"{indicator}{'LOD' if value is None else value}"
