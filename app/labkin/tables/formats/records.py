"""JSON: labkin's own form, a list of rows, or records (one a line, or anywhere in a document)."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.cells import WORD, parse_text
from labkin.tables.documents import load_json
from labkin.tables.draft import Draft, Request
from labkin.tables.formats.arrays import from_lists
from labkin.tables.metadata import unknown
from labkin.tables.sources import File
from labkin.tables.table import Record, Scalar
from labkin.tables.texts import flatten, label, listed, scalar

_KEYS = ("values", "sample_ids", "feature_names", "metadata", "units")


def load_document(file: File, request: Request) -> Any:
    file.seek(0)
    data, depth = file.read(), request.limits.max_json_depth
    try:
        document = load_json(data, depth)
    except InvalidInput as error:
        lines = [line for line in map(bytes.strip, data.splitlines()) if line]
        if len(lines) < 2 or not (lines[0].startswith(b"{") and lines[0].endswith(b"}")):
            raise error from None
        document = [_load_line(line, number, depth) for number, line in enumerate(lines, 1)]
    for key in path.split(".") if (path := request.options.records_path) else ():
        if not isinstance(document, dict) or key not in document:
            raise unknown("`records_path` key", key, document if isinstance(document, dict) else ())
        document = document[key]
    return document


def _load_line(line: bytes, number: int, depth: int) -> Any:
    try:
        return load_json(line, depth)
    except InvalidInput as error:
        raise InvalidInput(f"Record {number}: {error.detail}") from None


def read_json(file: File, request: Request) -> Draft:
    document = load_document(file, request)
    if isinstance(document, dict) and "values" in document and _is_matrix(document["values"]):
        request.options.check_apply("JSON matrix")
        return _from_values(document, request)
    if isinstance(document, dict) and document.keys() - {"index"} == {"columns", "data"}:  # pandas
        records = [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        if index := document.get("index"):
            records = [{"": at} | record for at, record in zip(index, records, strict=True)]
        document = records
    if isinstance(document, list) and not any(isinstance(one, dict) for one in document[:1]):
        if _has_header(document):
            from labkin.tables.grid import outline_rows, read_outlined

            rows = (list(map(scalar, row)) for row in document[1:])
            return read_outlined(outline_rows(document[0], rows, request), request)
        request.options.check_apply("JSON matrix")
        return from_lists(document, request)
    return _from_records(document, request)


def _has_header(rows: list[Any]) -> bool:
    """Whether the first of several rows is all text, with a word among it."""
    if len(rows) < 2 or not all(type(row) is list for row in rows):
        return False
    names = [cell for cell in rows[0] if cell is not None]
    if not all(type(name) is str for name in names):
        return False
    return any(parse_text(name)[0] == WORD for name in names)


def _from_records(document: Any, request: Request) -> Draft:
    from labkin.tables.grid import outline_rows, read_outlined

    if not _is_keyed(document):  # pandas writes keyed objects either way round
        request = request.assuming(samples_in="rows")
    rows = record_rows(document, request)
    try:
        draft = read_outlined(outline_rows(next(rows), rows, request), request)
    except InvalidInput as error:
        raise InvalidInput(_by_record(error.detail), **error.extra) from None
    nested = list(map(rules.NESTED_VALUE.fullmatch, draft.columns.labels or ()))
    if all(nested):
        draft.columns.labels = [name[1] for name in nested if name]
    return draft


def _by_record(detail: str) -> str:
    """Line 1 of the text that the records became is the header."""
    word, _, rest = detail.partition(" ")
    line, _, rest = rest.partition(", column")
    return f"Record {int(line) - 1}, field{rest}" if word == "Line" and line.isdigit() else detail


def record_rows(document: Any, request: Request) -> Iterator[list[Any]]:
    """A header of dotted paths, then a row for each record."""
    records = [one for record in _find_records(document) for one in _unnest(flatten(record))]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    request.limits.check_shape(1, len(names))
    request.limits.check_cells(len(records) * len(names))
    rows = ([scalar(record.get(name)) for name in names] for record in records)
    return chain([names], rows)


def _is_matrix(value: Any) -> bool:
    return not isinstance(value, dict) and not _is_records(value)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(one) is dict for one in value)


def _find_records(document: Any) -> list[dict[str, Any]]:
    if _is_records(document):
        return list(document)
    if not isinstance(document, dict) or not document:
        raise InvalidInput('JSON must be a list of rows, a list of records or {"values": [[...]]}.')
    flat = flatten(document)
    lists = [path for path, value in flat.items() if _is_records(value)]
    usual = [path for path in lists if rules.RECORDS_KEY.fullmatch(path.rpartition(".")[2])]
    one_sample = any(
        rules.SAMPLE_ID[0].fullmatch(rules.plain(key)) and type(value) is not list
        for key, value in islice(flat.items(), 100)
    )
    if len(lists) == 1 and one_sample:
        return [document]  # one sample, with its results inside
    if len(found := usual or lists) == 1:
        return list(flat[found[0]])
    if found:
        raise InvalidInput(f"The JSON has several lists: {listed(found)}. Set `records_path`.")
    if _is_keyed(document):
        return [{"": key} | value for key, value in document.items()]
    if columns := _as_columns(document):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    if any(type(value) is list for value in document.values()) and not one_sample:
        raise InvalidInput(
            f'The JSON has no "values" and no list of records; its keys are {listed(list(flat))}. '
            "Set `records_path` if the table is inside one."
        )
    return [document]


def _is_keyed(document: Any) -> bool:
    """Whether the document is an object of flat records, each under its label."""
    records = list(document.values()) if isinstance(document, dict) else None
    if not _is_records(records) or _as_columns(document):
        return False
    return not any(map(_is_records, flatten(document).values()))


def _as_columns(document: dict[str, Any]) -> list[list[Any]]:
    """The columns of an object of lists, or of objects keyed by row number; else none."""
    columns = [
        list(one.values())
        if type(one) is dict and list(one) == list(map(str, range(len(one))))
        else one
        for one in document.values()
    ]
    same = all(type(one) is list and len(one) == len(columns[0]) for one in columns)
    return columns if same and columns[0] and len(columns) > 1 else []


def _unnest(record: dict[str, Any]) -> list[dict[str, Any]]:
    """A list of numbers is spread over columns, and a list of results over records."""
    for key in [key for key, value in record.items() if type(value) is list]:
        if rules.MATRIX_VARIABLE.fullmatch(key) and not _is_records(record[key]):
            record |= {f"values.{at}": cell for at, cell in enumerate(record.pop(key))}
    nested = [key for key, value in record.items() if type(value) is list and _is_records(value)]
    if len(nested) != 1:
        return [record]
    results = record.pop(nested[0])
    return [record | flatten(result, f"{nested[0]}.") for result in results]


def _from_values(document: dict[str, Any], request: Request) -> Draft:
    for key, value in document.items():
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
        by_name = key == "units" and isinstance(value, dict)
        if not (isinstance(value, list) or by_name or (value is None and key != "values")):
            raise InvalidInput(f'"{key}" must be a list.')
    draft = from_lists(document["values"], request)
    if draft.samples_in == "columns":
        draft = draft.transposed()
        draft.reading["samples_in"] = "columns"
    n_samples, n_features = draft.values.shape
    if (ids := _items(document, "sample_ids", n_samples)) is not None:
        draft.rows.labels = _labels(ids, "sample_ids")
    if (names := _items(document, "feature_names", n_features)) is not None:
        draft.columns.labels = _labels(names, "feature_names")
    if (records := _items(document, "metadata", n_samples)) is not None:
        draft.records = list(map(_record, records))
    if isinstance(units := document.get("units"), dict):
        known = draft.columns.labels or list(map(str, range(n_features)))
        for name in units.keys() - set(known):
            raise unknown("feature", name, known)
        document["units"] = list(map(units.get, known))
    if (units := _items(document, "units", n_features)) is not None:
        cells: list[Scalar] = [label(unit) or None for unit in units]
        draft.columns.fields["unit"] = cells
    return draft


def _items(document: dict[str, Any], key: str, count: int) -> list[Any] | None:
    items: list[Any] | None = document.get(key)
    if items is not None and len(items) != count:
        raise InvalidInput(f'"{key}" has {len(items):,} items where "values" needs {count:,}.')
    return items


def _labels(items: list[Any], key: str) -> list[str]:
    types = set(map(type, items))
    if not types <= {str, int, float}:
        raise InvalidInput(f'"{key}" must hold only text or numbers.')
    return items if types == {str} else list(map(label, items))


def _record(record: Any) -> Record:
    if record is not None and not isinstance(record, dict):
        raise InvalidInput('"metadata" must hold one object a sample, such as {"group": "a"}.')
    return {key: scalar(value) for key, value in flatten(record or {}).items()}
