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
from labkin.tables.sources import File
from labkin.tables.spans import Text
from labkin.tables.texts import listed
from labkin.tables.wide import arrange

BodyReader = Callable[[Outline, Roles, Request], Body]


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
    head = Head(text, request)
    if head.corners[0] == rules.EXPORT_ID:
        draft = read_export(head, request)
    elif is_plate(head, request):
        draft = read_plate(head, request)
    else:
        outline = find_outline(head, request)
        draft = read_outlined(outline, request)
        draft.reading["header_row"] = 0 if outline.header is None else head.line(outline.header)
        draft.reading["data_row"] = line = head.line(outline.first)
        if outline.header is None and request.options.header_row is None:
            draft.warn("no_header", f"The numbers start on line {line}, with no `header_row`.")
    draft.reading["decimal"] = head.notation.decimal or "."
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
        draft.warn("rows_left_out", f"Lines below the table were left out: {listed(body.notes)}.")
    return draft


def as_text(rows: Iterable[Sequence[Any]]) -> Text:
    """Rows from any other source, so that the same rules read them. Floats keep every digit."""
    file = io.TextIOWrapper(io.BytesIO(), "utf-8", errors="replace", newline="")
    csv.writer(file).writerows(rows)
    return Text(file.detach(), ",")
