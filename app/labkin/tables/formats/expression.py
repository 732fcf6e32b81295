"""Expression matrices with a preamble of their own: GCT and GEO's series matrix."""

import csv
import re
from collections.abc import Iterator

from labkin.errors import InvalidInput
from labkin.tables.draft import Draft, Request, numbered
from labkin.tables.grid import read_outlined
from labkin.tables.head import Head, Outline
from labkin.tables.sources import File
from labkin.tables.spans import Text
from labkin.tables.texts import typed_column


def read_gct(file: File, request: Request) -> Draft:
    """Line 2 counts the features and the samples, and in version 1.3 the annotations of each."""
    file.seek(0)
    file.readline()
    counts = list(map(int, re.findall(rb"\d+", file.readline(200))))
    if len(counts) not in (2, 4):
        raise InvalidInput("Line 2 of a GCT file must give its numbers of rows and columns.")
    n_rows, n_columns, n_row_fields, n_column_fields = [*counts, 1, 0][:4]
    request = request.assuming(samples_in="columns", layout="wide", id_column="1")
    file.seek(-1, 2)
    if file.read() in b"\r\n":  # not cut off, so a short row has lost only its empty cells
        request = request.assuming(short_rows="missing")
    request.check_shape(n_rows, n_columns, request.options.samples_in or "columns")
    first = 1 + n_column_fields
    head = Head(Text(file, "\t"), request, first)
    names = head.row(2)
    width = 1 + n_row_fields + n_columns
    if len(names) < width or any(names[width:]) or len(head.widths) <= 2 + first:
        raise InvalidInput(f"The GCT file's table is not the {n_rows} x {n_columns} of its line 2.")
    outline = Outline(head, 2, list(range(3, 2 + first)), 2 + first, names[:width])
    outline.measured = range(1 + n_row_fields, width)
    draft = read_outlined(outline, request)
    if len(draft.values) != n_rows and not request.options.metadata_columns:
        raise InvalidInput(
            f"The GCT file has {len(draft.values):,} rows of numbers where line 2 says {n_rows:,}."
        )
    return draft


def read_geo(file: File, request: Request) -> Draft:
    """`!Sample_` lines describe the samples; the table lies between two marker lines."""
    file.seek(0)
    lines = []
    while b"!series_matrix_table_begin" not in (line := file.readline())[:30]:
        if not line:
            raise InvalidInput("The GEO file has no !series_matrix_table_begin line.")
        lines += [line.decode()] if line.lstrip(b'"').startswith(b"!Sample_") else []
    head = Head(Text(file, "\t", file.tell()), request)
    if len(head.widths) < 2 or head.corners[1].startswith("!"):
        raise InvalidInput(
            "This GEO series matrix holds no values, as is usual for sequencing. "
            "Use the table of counts among the series' supplementary files."
        )
    outline = Outline(head, 0, [], 1, head.row(0))
    outline.measured = range(1, len(outline.names))
    draft = read_outlined(outline, request.assuming(samples_in="columns", id_column="1"))
    file.seek(-min(file.seek(0, 2), 1 << 20), 2)
    if b"!series_matrix_table_end" not in file.read():
        raise InvalidInput("The GEO file is cut short: it has no !series_matrix_table_end line.")
    column_of = {name: at for at, name in enumerate(outline.names[1:])}
    columns = [column_of[name] for name in draft.columns.labels or ()]
    fields = list(_sample_fields(lines, len(outline.names) - 1))
    for name, (_, cells) in zip(numbered([name for name, _ in fields]), fields, strict=True):
        draft.columns.fields[name] = typed_column([cells[at] for at in columns])
    return draft


def _sample_fields(lines: list[str], count: int) -> Iterator[tuple[str, list[str]]]:
    """Characteristics are `name: value`, and one line may hold different names."""
    traits: dict[str, list[str]] = {}
    for key, *cells in csv.reader(lines, delimiter="\t"):
        key, cells = key.removeprefix("!Sample_"), (cells + [""] * count)[:count]
        if key.startswith("characteristics") and all(": " in cell for cell in cells if cell):
            for at, (name, _, value) in enumerate(cell.partition(": ") for cell in cells):
                if name:
                    traits.setdefault(name, [""] * count)[at] = value
        elif not re.match(r"contact_|.*protocol|data_processing", key):
            yield key, cells
    yield from traits.items()
