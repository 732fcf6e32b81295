import numpy as np
import pytest

from labkin.errors import InvalidInput
from labkin.tables.cells import NUMBER, Notation, parse_row, parse_text


def test_a_row_keeps_missing_censored_and_zero_apart():
    values, limits = parse_row([0, 1.5, " 1.2", None, "NA", "n.d.", "< 0.5", ">200", "<LOD"])
    np.testing.assert_array_equal(values, [0, 1.5, 1.2, *[np.nan] * 6])
    assert limits.rows.tolist() == [0, 0, 0]
    assert limits.columns.tolist() == [6, 7, 8]
    assert limits.above.tolist() == [False, True, False]
    np.testing.assert_array_equal(limits.limits, [0.5, 200, np.nan])


@pytest.mark.parametrize("length", [2, 50])
@pytest.mark.parametrize(
    "cell", [True, False, np.inf, "inf", "1e999", 10**400, [1], {}, "high", "1,5", "1_0", "10³"]
)
def test_what_is_no_measurement_is_refused_by_name(cell, length):
    with pytest.raises(InvalidInput, match="'f1'"):
        parse_row([2.5, cell, *[3.5] * (length - 2)], [f"f{at}" for at in range(length)])


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\u00a0234,5", ",", 1234.5),
        ("1'234.5", None, 1234.5),
        ("\u22121.5E-3", None, -0.0015),
        ("\uff11\uff12", None, 12),
        ("12.5 %", None, 12.5),
    ],
)
def test_spellings_of_numbers(text, decimal, value):
    assert parse_text(text, Notation(decimal)) == (NUMBER, value)
