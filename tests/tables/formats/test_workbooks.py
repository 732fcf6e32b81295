import datetime
import io

import openpyxl
import pandas as pd
import pytest
import xlwt

from labkin.errors import InvalidInput, TooLarge
from labkin.tables import read_table

ROWS = [
    [],
    [None, "Results"],
    [None, "Sample", "date", "a", "b"],
    [None, 101, datetime.date(2024, 1, 31), 0.1 + 0.7, "<2"],
    [None, "007", datetime.date(2024, 2, 1), "1.5", 4],
]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_the_sheet_with_the_table_is_found():
    table = read_table(workbook(notes=[["Read me"]], data=ROWS))
    assert (table.sample_ids, table.values[:, 0].tolist()) == (["101", "007"], [0.1 + 0.7, 1.5])
    assert table.metadata[0] == {"date": "2024-01-31"}
    assert (table.reading["sheet"], table.reading["header_row"]) == ("data", 3)
    assert table.censored[0, 1]


def as_xls(rows, file):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(file)


def as_ods(rows, file):
    pd.DataFrame(rows).to_excel(file, engine="odf", header=False, index=False)


@pytest.mark.parametrize("write", [as_xls, as_ods])
def test_other_spreadsheets(write):
    file = io.BytesIO()
    write([["Results"], ["Sample", "µg", "b"], [101, 0.25, "<2"], ["007", None, 4]], file)
    table = read_table(file.getvalue())
    assert (table.sample_ids, table.feature_names) == (["101", "007"], ["µg", "b"])
    assert (table.values[0, 0], table.values[1, 1]) == (0.25, 4)
    assert (table.reading["n_missing"], table.reading["n_censored"]) == (1, 1)


def test_two_tables_need_a_sheet():
    data = workbook(one=ROWS, two=ROWS[:-1] + ROWS[3:])
    with pytest.raises(InvalidInput, match="`sheet`"):
        read_table(data)
    assert len(read_table(data, sheet="two").sample_ids) == 3
    assert read_table(data, sheet=2).reading["sheet"] == "one"


def test_far_apart_cells_are_refused_before_the_sheet_is_made():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(file)
    with pytest.raises(TooLarge, match="LABKIN_MEMORY_BUDGET"):
        read_table(file.getvalue())
