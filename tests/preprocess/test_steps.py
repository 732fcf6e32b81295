import numpy as np
import pytest
from pydantic import ValidationError
from scipy import signal, stats

from labkin.errors import InvalidInput
from labkin.preprocess import plan, prepare
from labkin.tables.fill import Fill
from tests.preprocess.examples import fitted, positive, prepared, steps_of, table_of

X = positive()
CENTERED = X - X.mean(axis=0)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([], X),
        (["log"], np.log2(X)),
        ([{"step": "log", "base": 10, "offset": 1}], np.log10(X + 1)),
        ([{"step": "total_sum", "total": 100}], 100 * X / X.sum(axis=1, keepdims=True)),
        (["median"], X / np.median(X, axis=1, keepdims=True)),
        (["log", "median"], np.log2(X) - np.median(np.log2(X), axis=1, keepdims=True)),
        (["snv"], stats.zscore(X, axis=1, ddof=1)),
        (["savgol"], signal.savgol_filter(X, 11, 2, deriv=1)),
        (
            [{"step": "savgol", "window": 7, "order": 3, "derivative": 2}],
            signal.savgol_filter(X, 7, 3, deriv=2),
        ),
        (["center"], CENTERED),
        (["standardize"], stats.zscore(X, ddof=1)),
        (["pareto"], CENTERED / np.sqrt(X.std(axis=0, ddof=1))),
    ],
)
def test_steps_agree_with_their_formulas(steps, expected):
    table = table_of(X)
    np.testing.assert_allclose(prepared(table, *steps).values, expected, atol=1e-12)
    np.testing.assert_allclose(fitted(table, *steps).transform(table), expected, atol=1e-12)


def test_the_default_follows_the_fill_rule_and_drops_what_cannot_vary():
    values = positive(8, 6)
    values[0, 0] = values[:, 4] = np.nan
    values[:, 5] = 7
    table = table_of(values, [(1, 0, False, 0.5), (2, 1, True, 9.0), (3, 2, False, np.nan)])
    pipeline = fitted(table)
    assert pipeline.columns.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(pipeline.transform(table), Fill.fit(table).apply(table)[:, :4])


def test_the_default_does_not_copy_complete_values():
    table = table_of(np.c_[X, np.ones(len(X))])
    assert prepared(table).values is table.values


def test_drop_missing_counts_missing_censored_and_zero_cells():
    values = positive(4, 4)
    values[:3, 0], values[:3, 1], values[:2, 3] = np.nan, 0, np.nan
    table = table_of(values, [(row, 2, False, 0.1 + row) for row in range(3)])
    assert fitted(table, "drop_missing").columns.tolist() == [1, 3]
    assert fitted(table, "zeros_as_missing", "drop_missing").columns.tolist() == [3]


def test_a_bare_limit_is_half_the_smallest_value_that_counts_as_measured():
    table = table_of([[0], [4], [10], [1]], [(3, 0, False, np.nan)])
    assert fitted(table, "zeros_as_missing").transform(table).ravel().tolist() == [7, 4, 10, 2]


def test_steps_before_impute_skip_missing_cells():
    table = table_of([[1, 3, np.nan], [2, 2, 4], [1, 3, 12]])
    assert fitted(table, "total_sum", "impute").transform(table)[0].tolist() == [0.25, 0.75, 0.625]


def test_log_puts_zero_below_every_positive_value():
    table = table_of([[0, 8], [4, 16]])
    assert fitted(table, "log").transform(table).tolist() == [[1, 3], [2, 4]]


def test_savgol_does_not_differentiate_across_an_excluded_band():
    columns = np.r_[0:10, 20:30]
    steps = steps_of({"step": "savgol", "window": 5})
    bands = [signal.savgol_filter(band, 5, 2, deriv=1) for band in (X[:, :10], X[:, 20:])]
    np.testing.assert_allclose(prepare(table_of(X), steps, columns).values, np.hstack(bands))


def test_centering_uses_each_plates_own_controls():
    table = table_of([[1], [3], [7], [10], [15]], plate=[1, 1, 1, 2, 2], well=list("ccxcx"))
    pipeline = fitted(table, {"step": "center", "by": "plate", "reference": {"well": "c"}})
    assert pipeline.fields == ["plate"]
    assert pipeline.transform(table).ravel().tolist() == [-1, 1, 5, 0, 5]
    assert pipeline.transform(table_of([[11]], plate=["2"])).item() == 1
    with pytest.raises(InvalidInput, match="'s0' has 'plate' 3, which"):
        pipeline.transform(table_of([[11]], plate=[3]))
    with pytest.raises(InvalidInput, match="'s0' has no 'plate'"):
        pipeline.transform(table_of([[11]]))


def test_a_plate_written_as_a_number_and_as_text_is_one_plate():
    table = table_of([[1], [3], [10], [20]], plate=[7, "7", "x", "x"])
    pipeline = fitted(table, {"step": "center", "by": "plate"})
    assert pipeline.transform(table).ravel().tolist() == [-1, 1, -5, 5]


def test_rounding_and_normalizing_do_not_revive_a_constant_feature():
    values = positive(6, 3)
    values[:, 0], values[:, 1] = 0.1, [0.1, 0.7] * 3
    table = table_of(values, plate=[1, 2] * 3)
    assert fitted(table, {"step": "center", "by": "plate"}, "standardize").columns.tolist() == [2]
    assert fitted(table, "total_sum").columns.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("step", "row", "message"),
    [
        ("log", [1, -2, 1], "'s0' has -2 for feature 'f1'.*offset"),
        ("total_sum", [0, 0, 0], "'s0' has a sum of 0"),
        ("total_sum", [1e308] * 3, "'s0' has a sum of inf"),
        ("median", [0, 0, 5], "'s0' has a median of 0"),
        ("snv", [0.1] * 3, "'s0' has a standard deviation of 0"),
        ("standardize", [1.7e308] * 3, "'s0'.*too large"),
    ],
)
def test_a_value_that_a_step_cannot_take_is_named(step, row, message):
    with pytest.raises(InvalidInput, match=message):
        fitted(table_of(positive(5, 3) / 10), step).transform(table_of([row]))


@pytest.mark.parametrize(
    "steps", [["log", "zeros_as_missing"], ["impute", "drop_missing"], ["savgol", "impute"]]
)
def test_an_order_that_cannot_work_is_refused(steps):
    with pytest.raises(InvalidInput, match="Put"):
        plan(steps_of(*steps))


@pytest.mark.parametrize(
    "step", ["sqrt", {"step": "savgol", "window": 4}, {"step": "log", "by": "plate"}]
)
def test_bad_settings_are_refused(step):
    with pytest.raises(ValidationError):
        steps_of(step)
