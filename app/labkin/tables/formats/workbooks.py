"""Spreadsheets: xlsx, xlsb, xls and ods."""

import re
import zipfile
from functools import reduce
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from labkin.errors import InvalidInput
from labkin.tables.draft import Draft, Request
from labkin.tables.grid import as_text, read_text
from labkin.tables.metadata import unknown
from labkin.tables.sources import File
from labkin.tables.spans import Text
from labkin.tables.texts import label, listed

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")
_CELLS_PER_SLOT = 4  # calamine's cell is the size of four numbers
_DOMINANT = 4  # a sheet with this many times the numbers of any other is the table


def read_workbook(file: File, request: Request) -> Draft:
    text, sheet, others = sheet_text(file, request)
    draft = read_text(text, request)
    draft.reading["sheet"] = sheet
    if others:
        draft.warn("other_sheets", f"Only {sheet!r} was read, not {listed(others)}; see `sheet`.")
    return draft


def sheet_text(file: File, request: Request, numeric: bool = True) -> tuple[Text, str, list[str]]:
    """The chosen sheet as text, its name, and the other sheets that hold anything."""
    if zipfile.is_zipfile(file):
        _check_extents(zipfile.ZipFile(file), request)
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    names, wanted = book.sheet_names, request.options.sheet
    if wanted is None:
        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
    elif wanted in names:
        names = [wanted]
    elif wanted.isdecimal() and 0 < int(wanted) <= len(names):
        names = [names[int(wanted) - 1]]
    else:
        raise unknown("sheet", wanted, names)
    sheets = {name: rows for name in names if (rows := _rows(book, name, request))}
    if not sheets:
        raise InvalidInput("The workbook is empty." if wanted is None else f"{wanted!r} is empty.")
    name = _choose(sheets, numeric) if len(sheets) > 1 else next(iter(sheets))
    text = as_text(map(_cells, sheets.pop(name)))
    return text, name, list(sheets)


def _check_extents(archive: zipfile.ZipFile, request: Request) -> None:
    """calamine allocates a sheet's whole rectangle, which two far-apart cells can make vast."""
    for name in archive.namelist():
        data = archive.read(name)  # which also holds each part to the size that it declares
        if cells := _FILLED_CELL.findall(data):
            letters = max({cell[0] for cell in cells}, key=lambda one: (len(one), one))
            width = reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
            height = max(map(int, {cell[1] for cell in cells}))
            request.limits.check_cells(_CELLS_PER_SLOT * width * height)


def _rows(book: CalamineWorkbook, name: str, request: Request) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.end is None:
        return []
    request.limits.check_cells((sheet.end[0] + 1) * (sheet.end[1] + 1))
    above: list[list[Any]] = [[] for _ in range((sheet.start or (0, 0))[0])]  # keeps row numbers
    return above + sheet.to_python()


def _cells(row: list[Any]) -> list[str]:
    return [repr(cell).removesuffix(".0") if type(cell) is float else label(cell) for cell in row]


def _choose(sheets: dict[str, list[list[Any]]], numeric: bool) -> str:
    counts = {
        name: sum(type(cell) in (float, int) or not numeric for row in rows for cell in row)
        for name, rows in sheets.items()
    }
    best, second = sorted(counts, key=lambda name: -counts[name])[:2]
    if counts[best] <= _DOMINANT * counts[second]:
        raise InvalidInput(f"The workbook has several tables: {listed(list(sheets))}. Set `sheet`.")
    return best
