import numpy as np
import pytest

from labkin.selection.fitting import fit_model
from labkin.selection.recipe import Recipe
from tests.preprocess.examples import cohort, table_of
from tests.shared import benchmark_set


def warnings_of(table, **options):
    return {
        one["code"]: one["detail"] for one in fit_model(table, Recipe(**options))[1]["warnings"]
    }


@pytest.mark.parametrize("name", ["arcene", "khan", "lung_discrete", "singh_prostate", "yale"])
def test_clean_data_gets_no_warning(name):
    assert warnings_of(table_of(benchmark_set(name)[0])) == {}


def test_dominant_features_are_named_until_scaled():
    values, _ = cohort()
    values[:, 33] *= 100
    assert "'f33'" in warnings_of(table_of(values))["dominant_features"]
    assert warnings_of(table_of(values), preprocess=[{"step": "standardize"}]) == {}


@pytest.mark.parametrize("nothing", [0, np.nan])
def test_a_near_empty_sample_is_named(nothing):
    values, _ = cohort()
    values[7, 3:] = nothing
    assert "'s7'" in warnings_of(table_of(values))["near_empty_samples"]


def test_drop_outs_are_named_until_zeros_count_as_missing():
    values, _ = cohort()
    values[::4, 50] = 0
    assert "'f50'" in warnings_of(table_of(values))["drop_outs"]
    assert warnings_of(table_of(values), preprocess=[{"step": "zeros_as_missing"}]) == {}


def test_a_mostly_missing_feature_is_named():
    values, _ = cohort()
    values[10:, 50] = np.nan
    assert "'f50'" in warnings_of(table_of(values), method="all")["mostly_missing_features"]


def test_a_batch_effect_is_reported_until_centered_away():
    values, _ = cohort()
    plates = np.arange(60) // 30
    table = table_of(values + 3 * plates[:, None], plate=plates)
    assert '{"step": "center", "by": "plate"}' in warnings_of(table, batch="plate")["batch_effect"]
    assert warnings_of(table, batch="plate", preprocess=[{"step": "center", "by": "plate"}]) == {}


def test_features_that_do_worse_than_random_ones_are_reported():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 300))
    values[:, :5] = rng.normal(0, 5, (100, 5))
    assert "worse_than_random" in warnings_of(table_of(values), method="variance", n_features=5)
