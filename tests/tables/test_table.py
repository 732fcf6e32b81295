import numpy as np

from labkin.tables import as_table


def test_take_moves_everything_with_its_sample():
    table = as_table([[1, "<2"], [3, 4], [">5", None]])
    taken = table.take(np.array([2, 1]))
    assert taken.sample_ids == ["2", "1"]
    np.testing.assert_array_equal(taken.values, [[np.nan, np.nan], [3, 4]])
    assert taken.censored.tolist() == [[True, False], [False, False]]
    assert (taken.limits.limits.tolist(), taken.limits.above.tolist()) == ([5], [True])


def test_taking_nothing_gives_an_empty_table():
    taken = as_table([["<1", 2]]).take(np.array([], np.intp))
    assert taken.censored.shape == (0, 2)
