"""Tables and records as files, written a piece at a time."""

import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import orjson

from labkin.tables import rules
from labkin.tables.metadata import Metadata, unknown
from labkin.tables.table import Table
from labkin.tables.texts import escape, flatten, scalar

_CHUNK = 1 << 18
# More than the csv module quotes: some spreadsheets split at ; or a tab, and readers trim spaces.
_UNSAFE = re.compile(r'[",;\t\r\n]|^ | $')


def export_table(table: Table, format: str) -> Iterator[bytes]:
    """The table as "csv", "json" or "parquet", which `read_table` gives back unchanged."""
    if format not in _WRITERS:
        raise unknown("export format", format, _WRITERS)
    return _in_chunks(_WRITERS[format](table))


def records_to_csv(
    records: Iterable[Mapping[str, Any]], header: Iterable[str] = ()
) -> Iterator[bytes]:
    """One row a record, under the dotted paths of all their fields; with none, only `header`."""
    flat = list(map(flatten, records))
    names = list(dict.fromkeys(chain.from_iterable(flat) if flat else header))
    rows: list[list[Any]] = [names, *([one.get(name) for name in names] for one in flat)]
    return _in_chunks(_line(map(_for_people, row)) + b"\r\n" for row in rows if row)


def rows_as_json(table: Table) -> list[list[float | str | None]]:
    """Each sample's cells as the JSON form takes them: numbers, null, and limits like "<0.5"."""
    return [orjson.loads(b"[%b]" % numbers) for numbers in _number_rows(table, b"null", '"')]


def _for_people(value: Any) -> str:
    value = scalar(list(value) if isinstance(value, tuple) else value)
    if isinstance(value, str):
        return escape(value)
    return "" if value is None else str(value).lower()


def _line(cells: Iterable[str]) -> bytes:
    quoted = ('"' + one.replace('"', '""') + '"' if _UNSAFE.search(one) else one for one in cells)
    return ",".join(quoted).encode()


def _in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= _CHUNK:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)


def _number_rows(table: Table, missing: bytes, quote: str) -> Iterator[bytes]:
    """Each sample's cells between commas. float32 is widened, as text is read as float64."""
    censored: dict[int, list[tuple[int, bytes]]] = {}
    for row, column, above, limit in zip(*(part.tolist() for part in table.limits), strict=True):
        bound = repr(limit) if not math.isnan(limit) else "ULOQ" if above else "LOD"
        text = f"{quote}{'>' if above else '<'}{bound}{quote}"
        censored.setdefault(row, []).append((column, text.encode()))
    for row, values in enumerate(table.values):
        line = orjson.dumps(np.array(values, np.float64), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        line = line.replace(b"null", missing)
        if row in censored:
            cells = line.split(b",")
            for column, cell in censored[row]:
                cells[column] = cell
            line = b",".join(cells)
        yield line


def _csv(table: Table) -> Iterator[bytes]:
    from labkin.tables.exported import write_field, write_label

    fields, units = Metadata(table.metadata).fields, table.annotations.get("unit")
    header = [rules.EXPORT_ID, *(rules.EXPORT_METADATA + write_label(name) for name in fields)]
    yield _line([*header, *map(write_label, table.feature_names)]) + b"\r\n"
    if units:
        yield _line([rules.EXPORT_UNITS, *[""] * len(fields), *map(write_field, units)]) + b"\r\n"
    rows = zip(table.sample_ids, table.metadata, _number_rows(table, b"", ""), strict=True)
    for sample_id, record, numbers in rows:
        texts = [write_label(sample_id), *(write_field(record.get(name)) for name in fields)]
        yield b"%b,%b\r\n" % (_line(texts), numbers)


def _json(table: Table) -> Iterator[bytes]:
    labels = {"sample_ids": table.sample_ids, "feature_names": table.feature_names}
    units = {"units": table.annotations["unit"]} if "unit" in table.annotations else {}
    yield orjson.dumps({**labels, **units, "metadata": table.metadata})[:-1] + b',"values":['
    for row, numbers in enumerate(_number_rows(table, b"null", '"')):
        yield b"%b[%b]" % (b",\n" if row else b"\n", numbers)
    yield b"]}\n"


def _parquet(table: Table) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from labkin.tables.draft import numbered
    from labkin.tables.formats.frames import PARQUET_KEY

    names = Metadata(table.metadata).fields
    fields: dict[str, list[Any]] = {
        name: [record.get(name) for record in table.metadata] for name in names
    }
    mixed = [name for name in names if len(set(map(type, fields[name])) - {type(None)}) > 1]
    for name in mixed:  # a Parquet column has one type
        fields[name] = [orjson.dumps(cell).decode() for cell in fields[name]]
    columns = [table.sample_ids, *fields.values(), *np.ascontiguousarray(table.values.T)]
    header = ["sample_id", *(rules.EXPORT_METADATA + name for name in names), *table.feature_names]
    own = {
        "shape": [len(table.values), len(columns)],
        "fields": names,
        "json_fields": mixed,
        "feature_names": table.feature_names,
        "units": table.annotations.get("unit"),
        "limits": [part.tolist() for part in table.limits],
    }
    arrow = pa.table(list(map(pa.array, columns)), numbered(header))
    file = io.BytesIO()
    arrow = arrow.replace_schema_metadata({PARQUET_KEY: orjson.dumps(own)})
    pq.write_table(arrow, file, use_dictionary=False, write_statistics=False)
    yield file.getvalue()


_WRITERS: dict[str, Callable[[Table], Iterator[bytes]]] = {
    "csv": _csv,
    "json": _json,
    "parquet": _parquet,
}
