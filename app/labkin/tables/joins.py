"""A second table, of metadata by sample id."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.draft import Request, numbered
from labkin.tables.formats.records import load_document, record_rows
from labkin.tables.options import DEFAULT_LIMITS, ReadLimits, ReadOptions
from labkin.tables.reader import Opened, Source, open_source
from labkin.tables.table import Record
from labkin.tables.texts import label, listed, records_of, typed_column


def read_metadata(
    source: Source,
    *,
    id_column: str | None = None,
    known_ids: Collection[str] = (),
    limits: ReadLimits = DEFAULT_LIMITS,
    **options: Any,
) -> dict[str, Record]:
    """Each sample's record, from delimited text, a workbook or JSON with one sample a row.

    Without `id_column`, the ids are in the column with the most `known_ids`, or else in the one
    named like ids, or else in the first. Ids that are not known are returned too.
    """
    request = Request(ReadOptions.checked(options), limits)
    decimal = None
    with open_source(source, request) as opened:
        is_json = opened.format == "json"
        if is_json:
            rows = list(record_rows(load_document(opened.content, request), request))
        else:
            rows, decimal = _text_rows(opened, request)
    if len(rows) < 2:
        raise InvalidInput("The metadata has a header but no rows below it.")
    names, columns = numbered(rows[0]), list(zip(*rows[1:], strict=True))
    at = _id_position(names, columns, id_column, set(known_ids))
    ids = list(map(label, columns[at]))
    fields = {
        name or f"column {number + 1}": list(cells) if is_json else typed_column(cells, decimal)
        for number, (name, cells) in enumerate(zip(names, columns, strict=True))
        if number != at and (is_json or any(cells) or rows[0][number])
    }
    records: dict[str, Record] = {}
    for number, (one, record) in enumerate(zip(ids, records_of(fields, len(ids)), strict=True), 1):
        if not one:
            raise InvalidInput(f"Row {number} of the metadata has no id in {names[at]!r}.")
        if records.setdefault(one, record) != record:
            raise InvalidInput(
                f"The metadata has different rows for {one!r}. Keep one, or set `id_column` if "
                f"{names[at]!r} does not hold the ids."
            )
    return records


def _text_rows(opened: Opened, request: Request) -> tuple[list[list[Any]], str | None]:
    from labkin.tables.formats.workbooks import sheet_text
    from labkin.tables.head import Head, all_rows, find_delimiter
    from labkin.tables.spans import Text

    options = request.options
    if opened.format == "workbook":
        text = sheet_text(opened.content, request, numeric=False)[0]
    elif opened.format in ("csv", "tsv"):
        text = Text(opened.content, find_delimiter(opened.content, options))
    else:
        raise InvalidInput(f"Metadata is delimited text, a workbook or JSON, not {opened.format}.")
    head = Head(text, request)
    filled = np.count_nonzero(head.kinds, axis=1)
    header = int(np.argmax(filled >= min(filled.max(), max(2, 0.6 * np.median(filled)))))
    if options.header_row:
        header = head.row_at(options.header_row, "header_row")
    lines = list(all_rows(text, int(head.block.row_offsets[header]), request))
    names = lines[0][1]
    names[0] = names[0].removeprefix("#")
    body = [line for line in lines[1:] if not rules.COMMENT.match(line[1][0])]
    if Counter(len(cells) for _, cells in body).keys() == {len(names) + 1} and body[0][1][-1]:
        names.insert(0, "")  # as R writes it
    for offset, cells in body:
        if len(cells) < len(names) - (not names[-1]) or any(cells[len(names) :]):
            raise InvalidInput(
                f"Line {text.line_at(offset)} has {len(cells)} cells where the header has "
                f"{len(names)}."
            )
    return [names, *([*cells, ""][: len(names)] for _, cells in body)], head.notation.decimal


def _id_position(
    names: list[str], columns: list[tuple[Any, ...]], id_column: str | None, known: set[str]
) -> int:
    from labkin.tables.roles import choose

    if id_column:
        return choose(names, [id_column], globs=False)[0]
    named = [
        at
        for pattern in rules.SAMPLE_ID
        for at, name in enumerate(names)
        if pattern.fullmatch(rules.plain(name))
    ]
    order = [*named, *range(len(names))]
    best = max(order, key=lambda at: len(known.intersection(map(label, columns[at]))))
    if known and known.isdisjoint(map(label, columns[best])):
        raise InvalidInput(
            f"No column of the metadata holds any of the sample ids, such as "
            f"{listed(sorted(known)[:3])}. Its columns are {listed(names)}; see `id_column`."
        )
    return best
