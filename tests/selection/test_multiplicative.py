import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone

from labkin.selection import DVLR, LDSSL, SGFS
from labkin.selection.subspace import local_discriminant_laplacian
from tests.shared import benchmark_set

SELECTORS = [DVLR(solver="multiplicative"), SGFS(), LDSSL()]


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_the_objective_falls_at_every_iteration(selector):
    objective = clone(selector).fit(benchmark_set("lung_discrete")[0]).objective_
    assert len(objective) == 30
    assert (np.diff(objective) < 0).all()


def test_moving_samples_between_clusters_never_raises_the_objective():
    selector = DVLR(n_clusters=26, solver="multiplicative", n_components=20, max_iter=40)
    assert (np.diff(selector.fit(benchmark_set("isolet")[0]).objective_) < 0).all()


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_no_matrix_is_features_by_features(selector):
    X = np.random.default_rng(0).random((12, 6000))
    tracemalloc.start()
    clone(selector).set_params(n_components=5, max_iter=2).fit(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6000**2


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
@pytest.mark.filterwarnings("error")
def test_every_weight_acts_and_stays_finite_at_its_limits(selector):
    X = np.random.default_rng(0).random((20, 15))
    parameters = selector.get_params()
    for name in (name for name, value in parameters.items() if isinstance(value, float)):
        most = 1 if name == "between_weight" else 1e6
        low, high = (clone(selector).set_params(**{name: w}).fit(X).scores_ for w in (0, most))
        assert np.isfinite([low, high]).all()
        assert not np.array_equal(low, high)


def test_the_local_discriminant_laplacian_sums_each_neighborhood():
    X = np.random.default_rng(0).random((10, 6))
    expected, C = np.zeros((10, 10)), np.eye(4) - 1 / 4
    for sample in X:
        group = np.argsort(np.linalg.norm(X - sample, axis=1))[:4]
        local = X[group] - X[group].mean(axis=0)
        expected[np.ix_(group, group)] += C @ np.linalg.solve(local @ local.T + np.eye(4), C)
    np.testing.assert_allclose(local_discriminant_laplacian(X, 3).toarray(), expected, atol=1e-12)
