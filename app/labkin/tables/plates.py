"""Plate readers' grids, lettered down and numbered across: each well is a sample."""

from collections.abc import Iterator
from itertools import takewhile
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from labkin.errors import InvalidInput
from labkin.tables.cells import NUMBER, WORD, parse_matrix, parse_text
from labkin.tables.draft import Axis, Draft, Request
from labkin.tables.head import Head, all_rows, names_labels
from labkin.tables.texts import typed_column

_HEIGHTS = {48: 32, 24: 16, 12: 8, 8: 6, 6: 4}  # by a plate's width
_LETTERS = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
_ROW_NAMES = {*_LETTERS, *"abcdef"}  # past Z, readers differ
_CORNER = "<>"  # Tecan's mark of a grid, which may be any part of any plate


class Grid(NamedTuple):
    """One read of the plate, or one map of what is in it."""

    name: str
    cells: dict[str, str]


def is_plate(head: Head, request: Request) -> bool:
    options = request.options
    if options.layout or options.samples_in:
        return options.layout == "plate"
    if head.widths.max() > 2 * max(_HEIGHTS) + 8:
        return False
    values = head.values[:-2, :30]
    numbered = np.flatnonzero(((values[:, :-1] == 5) & (values[:, 1:] == 6)).any(axis=1))
    numbered = np.union1d(numbered, np.flatnonzero(np.array(head.corners[:-1], object) == _CORNER))
    return any(_heads_plate(head, row) for row in numbered[:50].tolist())


def _heads_plate(head: Head, row: int) -> bool:
    """A small table of samples A, B, ... may have numbered columns too."""
    cells = head.row(row)
    if not (columns := _numbering(cells, head.row(row + 1))):
        return False
    if len(columns) >= 12 or cells[0] == _CORNER:
        return True
    height = _HEIGHTS[len(columns)]
    marks = head.column(columns.start - 1, np.arange(row + 1, len(head.widths))[: height + 1])
    return marks[1] == "B" and _LETTERS[height] not in marks and not names_labels(cells[0])


def _numbering(cells: list[str], below: list[str]) -> range | None:
    """The columns headed from 1 to a plate's width, if row A lies below them."""
    if cells[0] == _CORNER and len(below[0]) == 1:
        return range(1, 1 + len(list(takewhile(str.isdecimal, cells[1:]))))
    numbers = [cell.lstrip("0") for cell in cells] + [""]
    start = numbers.index("1") if "1" in numbers else 0
    lettered = below[start - 1 : start] == ["A"]
    for width in _HEIGHTS if start and (lettered or _is_unlettered(cells, start)) else ():
        if numbers[start : start + width] == [str(at + 1) for at in range(width)]:
            return None if numbers[start + width].isdigit() else range(start, start + width)
    return None


def _is_unlettered(cells: list[str], start: int) -> bool:
    """SoftMax Pro has a column of temperatures where others have the rows' letters."""
    return cells[start - 1].startswith("Temperature")


def _letter(rows: list[list[str]], at: int, columns: range) -> None:
    """Give the rows from `at` their letters, and each further plate its own name."""
    height, end = _HEIGHTS[len(columns)], at
    while end < len(rows) and len(rows[end]) >= columns.stop:
        end += 1
    if (end - at) % height or any(any(row[columns.stop :]) for row in rows[at:end]):
        raise InvalidInput(
            f"The plate's rows have no letters, and are not one grid of {height} full rows a read. "
            "Export the plate in columns."
        )
    for number, row in enumerate(rows[at:end]):
        row[columns.start - 1] = _LETTERS[number % height]
        row[columns.stop :] = [f"read {number // height + 1}"]


def _grids(rows: list[list[str]]) -> Iterator[Grid]:
    """A lettered row may have a line for each of several reads, named after its last well."""
    title, at = "", 0
    while (at := at + 1) < len(rows):
        if not (columns := _numbering(rows[at - 1], rows[at])):
            title = " ".join(filter(None, rows[at - 1]))
            continue
        if _is_unlettered(rows[at - 1], columns.start):
            _letter(rows, at, columns)
        reads: dict[str, dict[str, str]] = {}
        letter, numbers = "", rows[at - 1]
        while at < len(rows):
            cells = rows[at] + [""] * (columns.stop + 1)
            mark, read = cells[columns.start - 1], cells[columns.stop]
            if mark not in _ROW_NAMES and (mark or not read):
                break
            letter = mark or letter
            wells = {f"{letter}{int(numbers[column])}": cells[column] for column in columns}
            reads.setdefault(read, {}).update(wells)
            at += 1
        yield from (Grid(read or title or "value", wells) for read, wells in reads.items())
        title = ""


def read_plate(head: Head, request: Request) -> Draft:
    grids = list(_grids([cells for _, cells in all_rows(head.text, head.text.start, request)]))
    wells = list(dict.fromkeys(well for grid in grids for well, cell in grid.cells.items() if cell))
    reads, samples = [], Axis(wells)
    for grid in grids:
        kinds = [parse_text(cell, head.notation)[0] for cell in grid.cells.values()]
        if kinds.count(WORD) > kinds.count(NUMBER):
            samples.fields[grid.name] = typed_column([grid.cells.get(well, "") for well in wells])
        else:
            reads.append(grid)
    if not any(map(str.isdigit, "".join(cell for grid in reads for cell in grid.cells.values()))):
        raise InvalidInput(
            "No plate of numbers was found: rows from A under columns 1 to 6, 8, 12, 24 or 48. "
            "Export the plate with its rows' and columns' labels."
        )
    request.limits.check_shape(len(wells), len(reads))
    rows = [[grid.cells.get(well) for grid in reads] for well in wells]
    values, limits = parse_matrix(
        rows, lambda row, at: f"Well {wells[row]} of {reads[at].name!r}", head.notation
    )
    draft = Draft(values, samples, Axis([grid.name for grid in reads]), limits)
    draft.reading["layout"] = "plate"
    draft.warn(
        "plate", "Each well is a sample and each grid a feature; `layout=wide` changes that."
    )
    return draft
