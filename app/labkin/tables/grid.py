"""The one path from rows of cells to a draft: outline, roles, body, arrangement."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from labkin.errors import InvalidInput
from labkin.tables import rules
from labkin.tables.body import Body, read_body
from labkin.tables.draft import Draft, Request
from labkin.tables.exported import read_export
from labkin.tables.head import Head, Outline, find_delimiter
from labkin.tables.header import find_outline
from labkin.tables.long import long_roles
from labkin.tables.pivot import pivot
from labkin.tables.plates import is_plate, read_plate
from labkin.tables.roles import Columns, Roles, wide_roles
from labkin.tables.sections import (
    chosen_lines,
    list_tables,
    marked_spectrum,
    quantity_blocks,
    under_settings,
)
from labkin.tables.sources import File
from labkin.tables.spans import Text
from labkin.tables.texts import listed
from labkin.tables.wide import arrange

BodyReader = Callable[[Outline, Roles, Request], Body]

_INDENT, _LONG_HEADER = 3, 60


def read_delimited(file: File, request: Request) -> Draft:
    if request.options.format == "tsv":
        request = request.assuming(delimiter="tab")
    text = Text(file, find_delimiter(file, request.options))
    draft = read_text(text, request)
    format = "tsv" if text.delimiter == "\t" else "csv"
    draft.reading |= {"format": format, "delimiter": text.delimiter}
    return draft


def read_text(text: Text, request: Request) -> Draft:
    """Rows laid out for people: nothing is known of where the table starts."""
    options = request.options
    placed = (options.header_row, options.data_row, options.last_row) != (None, None, None)
    if placed:
        text = chosen_lines(text, options)
    elif spectrum := marked_spectrum(text):
        text, request = spectrum, request.assuming(samples_in="columns", id_column="1")
    head = Head(text, request)
    if head.n_rows > len(head.widths) and not head.kinds[-1, :_INDENT].any():
        head = Head(text, request, _LONG_HEADER)  # its long lines may all be the header still
    if head.corners[0] == rules.EXPORT_ID:
        draft = read_export(head, request)
    elif is_plate(head, request):
        draft = read_plate(head, request)
    else:
        try:
            if not placed and (table := under_settings(head)):
                head = Head(table, request)
            draft = _read_found(find_outline(head, request), request)
        except InvalidInput as error:
            if placed or not (tables := list_tables(head)):
                raise
            raise InvalidInput(error.detail + tables, **error.extra) from None
    draft.reading["decimal"] = head.notation.decimal or "."
    return draft


def _read_found(outline: Outline, request: Request) -> Draft:
    head, header, blocks = outline.head, outline.header, quantity_blocks(outline)
    if blocks:
        outline.measured = next(iter(blocks.values()))
        outline.annotations = [(header or 0) - 1]  # the samples' groups
        request = request.assuming(samples_in="columns", layout="wide")
    draft = read_outlined(outline, request)
    if blocks and "row 1" in draft.columns.fields:
        groups = draft.columns.fields["group"] = draft.columns.fields.pop("row 1")
        for at in range(1, len(groups)):  # merged cells
            groups[at] = groups[at - 1] if groups[at] is None else groups[at]
    if len(blocks) > 1 and not request.options.feature_columns:
        spans = ", ".join(f"{name!r} ({at.start + 1}-{at.stop})" for name, at in blocks.items())
        draft.warn("other_values", f"Of {spans}, only the first was read; see `feature_columns`.")
    draft.reading["header_row"] = 0 if header is None else head.line(header)
    draft.reading["data_row"] = line = head.line(outline.first)
    if header is None and request.options.header_row is None:
        draft.warn("no_header", f"The numbers start on line {line}, with no `header_row`.")
    return draft


def outline_rows(names: list[str], rows: Iterable[Sequence[Any]], request: Request) -> Outline:
    """For sources that know their header."""
    head = Head(as_text(chain([names], rows)), request)
    if len(head.widths) < 2:
        raise InvalidInput("The table is empty: it has no samples.")
    return Outline(head, 0, [], 1, head.row(0), whole=True)


def read_outlined(outline: Outline, request: Request, read: BodyReader = read_body) -> Draft:
    columns = Columns(outline)
    roles = long_roles(columns, request) or wide_roles(columns, request)
    body = read(outline, roles, request)
    draft = (pivot if roles.long else arrange)(outline, roles, body, request)
    if dialect := roles.dialect:
        draft.reading["dialect"] = dialect.name
        draft.reading["zeros"] = "missing" if dialect.zeros_missing else "value"
        draft.reading["advice"] = [dialect.advice] if dialect.advice else []
    if body.notes:
        draft.warn("rows_left_out", f"Titles or remarks were left out: {listed(body.notes)}.")
    if body.n_padded:
        draft.warn(
            "short_rows",
            f"{body.n_padded:,} rows end early, and the cells that they lack were taken as empty. "
            "`short_rows=error` refuses them.",
        )
    return draft


def as_text(rows: Iterable[Sequence[Any]]) -> Text:
    """Rows from any other source, so that the same rules read them. Floats keep every digit."""
    file = io.TextIOWrapper(io.BytesIO(), "utf-8", errors="replace", newline="")
    csv.writer(file).writerows(rows)
    return Text(file.detach(), ",")
