import numpy as np
import pytest

from labkin.tables import as_table
from labkin.tables.export import export_table
from labkin.tables.stack import Stack, concatenate


def cells(table):
    return b"".join(export_table(table, "json"))


@pytest.mark.parametrize("seed", range(10))
def test_a_stack_reads_as_the_joined_table(seed):
    rng = np.random.default_rng(seed)
    choices = np.array([1.5, 2, None, "<3", ">4"], object)
    joined = as_table(rng.choice(choices, (12, 3)).tolist())
    base, tail = joined.take(np.arange(7)), joined.take(np.arange(7, 12))
    assert cells(concatenate([base, tail])) == cells(joined)
    live, order = rng.random(12) < 0.7, rng.permutation(12)
    expected = [row for row in np.argsort(order) if live[row]]
    assert cells(Stack(base, tail, live, order).whole()) == cells(joined.take(np.array(expected)))
