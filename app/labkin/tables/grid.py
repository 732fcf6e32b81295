"""The one path from rows of cells to a draft: outline, roles, body, arrangement."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from labkin.tables import rules
from labkin.tables.body import Body, read_body
from labkin.tables.draft import Draft, Request
from labkin.tables.exported import arrange_export, export_outline
from labkin.tables.head import Head, Outline, find_delimiter
from labkin.tables.header import find_outline
from labkin.tables.long import long_roles, pivot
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
    outline = outline_of(text, request)
    draft = read_outlined(outline, request)
    draft.reading |= {
        "format": "tsv" if text.delimiter == "\t" else "csv",
        "delimiter": text.delimiter,
        "decimal": outline.head.notation.decimal or ".",
        **lines_of(outline),
    }
    return draft


def lines_of(outline: Outline) -> dict[str, int]:
    line = outline.head.line
    header = 0 if outline.header is None else line(outline.header)
    return {"header_row": header, "data_row": line(outline.first)}


def outline_of(text: Text, request: Request) -> Outline:
    head = Head(text, request.options)
    if head.corners[0] == rules.EXPORT_ID:
        return export_outline(head)
    return find_outline(head, request.options)


def read_outlined(outline: Outline, request: Request, read: BodyReader = read_body) -> Draft:
    if outline.names[0] == rules.EXPORT_ID:
        return arrange_export(outline, request)
    columns = Columns(outline)
    roles = long_roles(columns, request) or wide_roles(columns, request)
    body = read(outline, roles, request)
    draft = (pivot if roles.long else arrange)(outline, roles, body, request)
    if body.notes:
        draft.warn("rows_left_out", f"Lines below the table were left out: {listed(body.notes)}.")
    return draft


def as_text(rows: Iterable[Sequence[Any]]) -> Text:
    """Rows from any other source, so that the same rules read them. Floats keep every digit."""
    file = io.TextIOWrapper(io.BytesIO(), "utf-8", errors="replace", newline="")
    csv.writer(file).writerows(rows)
    return Text(file.detach(), ",")
