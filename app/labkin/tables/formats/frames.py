"""Typed columns: Parquet files and data frames."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.tables.body import Body
from labkin.tables.cells import join_limits, parse_cells
from labkin.tables.draft import Axis, Draft, Request
from labkin.tables.grid import outline_rows, read_outlined
from labkin.tables.head import Outline
from labkin.tables.roles import Roles
from labkin.tables.sources import File
from labkin.tables.table import Limits
from labkin.tables.texts import label, scalar

Column = NDArray[Any]

_HEAD_CELLS = 50_000
PARQUET_KEY = b"labkin"


def from_frame(frame: Any, request: Request) -> Draft:
    """A pandas or polars data frame; a pandas index other than the default labels the rows."""
    names = list(map(label, frame.columns))
    if hasattr(frame, "get_columns"):
        columns = [column.to_numpy() for column in frame.get_columns()]
    else:
        if len(set(frame.dtypes)) == 1:  # one block: far quicker than a column at a time
            columns = list(frame.to_numpy().T)
        else:
            columns = [column.to_numpy() for _, column in frame.items()]
        if not np.array_equal(frame.index, np.arange(len(frame))):
            names.insert(0, label(frame.index.name) or "index")
            columns.insert(0, frame.index.to_numpy())
            request = request.assuming(id_column=names[0])
    return _from_columns(names, columns, request.assuming(samples_in="rows", layout="wide"))


def _from_columns(names: list[str], columns: Sequence[Column], request: Request) -> Draft:
    """The first rows decide the roles by the rules for text; the numbers are copied as they are."""
    if not columns or not len(columns[0]):
        raise InvalidInput("The table is empty.")
    count = min(200, max(4, _HEAD_CELLS // len(columns)))
    rows = zip(*(map(label, column[:count].tolist()) for column in columns), strict=True)
    outline = outline_rows(names, rows, request.assuming(decimal="."))
    outline.head.n_rows = len(outline.head.widths) - len(outline.rows) + len(columns[0])
    for at, column in enumerate(columns[: len(outline.names)]):
        if column.dtype.kind in "mM" or (column.dtype == object and outline.is_empty[at]):
            outline.is_text[at] = any(isinstance(scalar(cell), str) for cell in column)
    return read_outlined(outline, request, partial(_body, columns))


def _body(columns: Sequence[Column], outline: Outline, roles: Roles, request: Request) -> Body:
    measured = [columns[at] for at in roles.values]
    if not roles.long:
        request.check_shape(len(columns[0]), len(measured), roles.samples_in)
    narrow = all(np.can_cast(kind, np.float32) for kind in {one.dtype for one in measured})
    values = np.empty((len(measured), len(columns[0])), np.float32 if narrow else np.float64)
    parts = []

    def place(row: int) -> str:
        return f"Row {row + 1}, column {outline.names[roles.values[at]]!r}"

    for at, column in enumerate(measured):
        if column.dtype.kind in "biuf":
            values[at] = column
        else:
            cells = [cell if isinstance(cell, float) else scalar(cell) for cell in column]
            values[at], limits = parse_cells(cells, place, outline.head.notation)
            parts.append(limits._replace(rows=limits.columns, columns=limits.rows + at))
    texts = {at: list(map(label, columns[at])) for at in roles.texts}
    return Body(values.T, texts, join_limits(parts))


def read_parquet(file: File, request: Request) -> Draft:
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file)
    footer = parquet.metadata
    request.limits.check_cells(footer.num_rows * footer.num_columns)
    groups = map(footer.row_group, range(footer.num_row_groups))
    request.limits.check_bytes(sum(group.total_byte_size for group in groups))
    table = parquet.read()
    notes = table.schema.metadata or {}
    names, columns = table.column_names, [column.to_numpy() for column in table.columns]
    if (own := orjson.loads(notes.get(PARQUET_KEY, b"{}"))).get("shape") == list(table.shape):
        return _from_export(names, table.columns, own)
    for index in orjson.loads(notes.get(b"pandas", b"{}")).get("index_columns", [])[:1]:
        if index in names:  # pandas stores its index last
            columns.insert(0, columns.pop(names.index(index)))
            names.remove(index)
            names.insert(0, "" if index.startswith("__index_level") else index)
    return _from_columns(names, columns, request)


def _from_export(names: list[str], columns: list[Any], own: dict[str, Any]) -> Draft:
    """labkin's own export notes what Parquet's columns cannot hold."""
    start = 1 + len(own["fields"])
    samples = Axis(list(map(label, columns[0].to_pylist())))
    for field, column in zip(own["fields"], columns[1:start], strict=True):
        cells = column.to_pylist()
        samples.fields[field] = [
            scalar(orjson.loads(cell) if field in own["json_fields"] else cell) for cell in cells
        ]
    features = Axis(own["feature_names"], {"unit": own["units"]} if own["units"] else {})
    values = np.array([column.to_numpy() for column in columns[start:]]).T
    types = (np.intp, np.intp, bool, float)
    limits = Limits._make(map(np.array, own["limits"], types))
    if (limits.rows < 0).any() or not np.isnan(values[limits.rows, limits.columns]).all():
        raise InvalidInput("The file's list of censored cells does not fit its values.")
    return Draft(values, samples, features, limits, reading={"id_column": names[0]})
