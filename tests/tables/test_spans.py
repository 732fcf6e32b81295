import csv
import io
import random

import numpy as np
import pytest

from labkin.tables import rules
from labkin.tables.cells import Notation, parse_text
from labkin.tables.spans import Block, Text


def blocks(data, delimiter, size):
    return [Block(chunk, delimiter) for chunk in Text(io.BytesIO(data), delimiter).chunks(0, size)]


@pytest.mark.parametrize("seed", range(40))
def test_cells_agree_with_the_csv_module(seed):
    rng = random.Random(seed)
    delimiter, quoting = rng.choice(",;\t|"), rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    rows = [
        ["x", *("".join(rng.choices('a1é",;\t\n\r', k=rng.randrange(5))) for _ in range(width))]
        for width in rng.choices(range(6), k=30)
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    parts = blocks(text.getvalue().encode(), delimiter, rng.choice([1, 20, 10_000]))
    assert [block.row(row) for block in parts for row in range(len(block.firsts))] == rows


@pytest.mark.parametrize("decimal", [".", ",", None])
def test_the_fast_path_agrees_with_the_rules_for_one_cell(decimal):
    rng = random.Random(0)
    cells = [
        "".join(rng.choices("0123456789" * 2 + ".,-+e <", k=rng.randrange(7))) for _ in range(5000)
    ]
    (block,) = blocks(";".join(cells).encode(), ";", 1 << 20)
    values, kinds = block.numbers(np.arange(len(cells)), Notation(decimal))
    expected_kinds, expected = zip(*(parse_text(c, Notation(decimal)) for c in cells), strict=True)
    assert kinds.tolist() == list(expected_kinds)
    np.testing.assert_array_equal(np.where(np.isinf(values), np.nan, values), expected)


def test_many_names_agree_with_the_rules_for_one_cell():
    cells = [f"gene{at}" for at in range(2000)] + [*rules.MISSING, *rules.BELOW, *rules.ABOVE, "<1"]
    (block,) = blocks(";".join(cells).encode(), ";", 1 << 20)
    _, kinds = block.numbers(np.arange(len(cells)), Notation())
    assert kinds.tolist() == [parse_text(cell)[0] for cell in cells]


def test_a_stray_quote_is_text():
    (block,) = blocks(b'a\t5" tube\t1\nb\t"x" y\t2\n', "\t", 100)
    assert [block.row(0), block.row(1)] == [["a", '5" tube', "1"], ["b", '"x" y', "2"]]
