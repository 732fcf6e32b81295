import numpy as np
import pytest

from labkin.tables import as_table
from labkin.tables.fill import Fill


@pytest.mark.parametrize("seed", range(5))
def test_medians_and_extremes_agree_with_numpy(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(1, 30), 20))
    values[1:][rng.random(values[1:].shape) < 0.4] = np.nan
    fill = Fill.fit(as_table(values))
    np.testing.assert_allclose(fill.medians, np.nanmedian(values, axis=0))
    np.testing.assert_array_equal(fill.floors, np.nanmin(values, axis=0))
    np.testing.assert_array_equal(fill.ceilings, np.nanmax(values, axis=0))


def test_each_kind_of_gap_has_its_own_stand_in():
    table = as_table(
        [
            [2, 2, None, "<4"],
            [6, 10, None, "<4"],
            [None, "<LOD", None, None],
            ["<1", ">20", None, "<4"],
        ]
    )
    expected = [[2, 2, 0, 2], [6, 10, 0, 2], [4, 1, 0, 2], [0.5, 20, 0, 2]]
    assert Fill.fit(table).apply(table).tolist() == expected


def test_a_query_is_filled_from_the_fitted_table():
    fill = Fill.fit(as_table([[1, 10], [3, 30]]))
    assert fill.apply(as_table([[None, "<LOD"], [">ULOQ", 0]])).tolist() == [[2, 5], [3, 0]]


def test_a_complete_table_is_not_copied():
    table = as_table(np.ones((3, 2), np.float32))
    assert Fill.fit(table).apply(table) is table.values
