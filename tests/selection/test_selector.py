"""The contract that every selector keeps."""

import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from labkin.errors import InvalidInput
from labkin.selection import DVLR, MCFS, METHODS

SELECTORS = {name: method() for name, method in METHODS.items()}
SELECTORS["multiplicative"] = DVLR(solver="multiplicative")


def each_selector(*excluded):
    return pytest.mark.parametrize("name", [name for name in SELECTORS if name not in excluded])


def cohort(n=40, d=30, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = rng.standard_normal((n, d)) * rng.uniform(0.5, 2, d)
    return X + y[:, None] * rng.uniform(-3, 3, d), y


def fit(name, X, y, **parameters):
    return clone(SELECTORS[name]).set_params(**parameters).fit(X, y)


def assert_sound(selector, X):
    ranked, scores = selector.ranked_features_, selector.scores_
    assert len(set(ranked)) == len(ranked) == len(scores) > 0
    assert np.isfinite(scores).all()
    assert (np.diff(scores) <= 0).all()
    assert np.isfinite(getattr(selector, "objective_", 0)).all()
    np.testing.assert_array_equal(selector.transform(X), X[:, np.sort(ranked)])
    if hasattr(selector, "labels_"):
        assert len(selector.labels_) == len(X)
        assert set(selector.labels_) == set(range(selector.n_clusters_))


@each_selector()
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks(name):
    results = check_estimator(SELECTORS[name], on_fail=None)
    assert results
    assert [result for result in results if result["status"] == "failed"] == []


def degenerate_tables():
    X, _ = cohort()
    return {
        "two samples": X[:2],
        "three samples": X[:3],
        "one feature": X[:, :1],
        "two distinct samples": X[np.arange(40) % 2],
        "one odd sample": X[(np.arange(40) == 7).astype(int)],
        "each sample ten times": np.repeat(X[:4], 10, axis=0),
        "rank one": np.outer(X[:, 0], X[0]),
        "equidistant samples": np.eye(30),
        "signs": np.sign(X),
        "negative": X - 100,
        "huge": X * 1e300,
        "tiny": X * 1e-300,
        "float32 extremes": (X * np.logspace(-36, 36, 30)).astype(np.float32),
        "an outlier": np.vstack([X, X[:1] * 1e9]),
    }


@each_selector()
@pytest.mark.parametrize("table", degenerate_tables())
@pytest.mark.filterwarnings("error")
def test_degenerate_tables_give_sound_models(name, table):
    X = degenerate_tables()[table]
    assert_sound(fit(name, X, np.arange(len(X)) % 2), X)


@each_selector()
def test_reports_progress_and_leaves_the_input_alone(name):
    X, y = cohort()
    X.setflags(write=False)
    shares = []
    clone(SELECTORS[name]).fit(X, y, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[0] >= 0
    assert shares[-1] == 1


@each_selector("all")
@pytest.mark.parametrize(("width", "count"), [(1, 1), (7, 3), (100, 50), (101, 100)])
def test_the_default_count_adapts_to_a_narrow_table(name, width, count):
    assert len(fit(name, *cohort(12, width)).ranked_features_) == count


def test_the_default_count_reads_as_100_and_survives_a_copy():
    assert json.dumps(DVLR().n_features) == "100"
    assert len(pickle.loads(pickle.dumps(DVLR())).fit(cohort()[0]).ranked_features_) == 15


@each_selector("all")
def test_an_explicit_count_is_met_or_refused(name):
    assert len(fit(name, *cohort(12, 100), n_features=100).ranked_features_) == 100
    with pytest.raises(InvalidInput, match=r"is 100, .* only 30 "):
        fit(name, *cohort(), n_features=100)


@pytest.mark.parametrize("method", [DVLR, MCFS])
def test_more_clusters_than_samples_are_refused(method):
    assert method(n_clusters=40).fit(cohort()[0]).n_clusters_ == 40
    with pytest.raises(InvalidInput, match=r"is 41, .* only 40 samples"):
        method(n_clusters=41).fit(cohort()[0])


@each_selector("all")
def test_constants_and_duplicates_change_nothing_and_come_last(name):
    X, y = cohort()
    padded = np.hstack([np.full((40, 3), 7.0), X, X[:, :4]])
    plain = fit(name, X, y, n_features=10).ranked_features_
    assert list(fit(name, padded, y, n_features=10).ranked_features_) == list(plain + 3)
    everything = fit(name, padded, y, n_features=37)
    assert list(everything.ranked_features_[30:]) == [33, 34, 35, 36, 0, 1, 2]
    assert_sound(everything, padded)


@each_selector("all")
def test_a_constant_table_is_refused(name):
    with pytest.raises(InvalidInput, match="all 4 features are constant"):
        fit(name, np.ones((6, 4)), np.arange(6) % 2)


@each_selector()
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_values_must_be_finite(name, value, cause):
    X, y = cohort()
    X[3, 4] = value
    with pytest.raises(InvalidInput, match=cause):
        fit(name, X, y)


@each_selector("all", "random")
@pytest.mark.parametrize("seed", range(3))
def test_units_offsets_and_column_order_do_not_matter(name, seed):
    X, y = cohort(seed=seed)
    order = np.random.default_rng(seed).permutation(30)
    expected = list(fit(name, X, y).ranked_features_)
    for changed in (X * 1e-9, X * 777, X + 1e6):
        assert list(fit(name, changed, y).ranked_features_) == expected
    assert list(order[fit(name, X[:, order], y).ranked_features_]) == expected


@each_selector("signal_to_noise")
def test_unsupervised_selectors_ignore_labels(name):
    X, y = cohort()
    assert list(fit(name, X, y).ranked_features_) == list(fit(name, X, None).ranked_features_)


@each_selector("all", "random", "variance", "signal_to_noise")
@pytest.mark.filterwarnings("error")
def test_a_subsample_in_which_nothing_varies_is_survived(name):
    X = np.zeros((2000, 4))
    X[:4] = np.eye(4)
    assert_sound(fit(name, X, None, max_samples=10), X)


@each_selector()
@pytest.mark.parametrize(
    "value", ["7", -1, 1e30, 10**400, float("nan"), True, [1], {}], ids=lambda v: repr(v)[:8]
)
def test_each_parameter_refuses_nonsense_by_name(name, value):
    for parameter in SELECTORS[name].get_params():
        with pytest.raises(InvalidInput, match=f"^{parameter} must be "):
            clone(SELECTORS[name]).set_params(**{parameter: value}).check_parameters()
