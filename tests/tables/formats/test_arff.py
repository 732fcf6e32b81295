import numpy as np
import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

HEADER = (
    b"% a comment\n@RELATION r\n@attribute 'gene a' REAL\n@attribute age numeric\n"
    b"@attribute kind {'no, never', 1}\n@attribute class integer\n@DATA\n"
)


@pytest.mark.parametrize(
    "rows",
    [b"1.5,0,'no, never',0\n% x\n\n?, 2, 1, 1, {5}\n", b"{0 1.5}\n{0 ?, 1 2, 2 1, 3 1}\n"],
)
def test_dense_and_sparse_rows(rows):
    table = read_table(HEADER + rows)
    assert table.feature_names == ["gene a", "age"]
    np.testing.assert_array_equal(table.values, [[1.5, 0], [np.nan, 2]])
    assert table.metadata == [{"kind": "no, never", "class": 0}, {"kind": "1", "class": 1}]


@pytest.mark.parametrize("row", [b"x,2,1,1", b"1,2", b"{9 1}"])
def test_errors_give_the_files_line(row):
    with pytest.raises(InvalidInput, match="Line 9"):
        read_table(HEADER + b"1,2,1,1\n" + row + b"\n1,2,1,1\n")


def test_discretised_attributes_and_comments_after_rows():
    table = read_table(
        b"@relation r\n@attribute a {-2,0,2}\n@attribute s string\n@attribute y {0,1}\n"
        b"@data\n-2,'5% x',1 % first\n2,z,0\n"
    )
    assert (table.values.tolist(), table.metadata[0]) == ([[-2], [2]], {"s": "5% x", "y": 1})
