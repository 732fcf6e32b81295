import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.selection_scoring import subset_scores
from labkin.selection import DVLR
from tests.shared import benchmark_set


def planted(n, d, classes, seed=0):
    """Noise in which each of the first 20 features marks one class."""
    y = np.arange(n) % classes
    X = np.random.default_rng(seed).standard_normal((n, d), np.float32)
    X[:, :20] += 3 * (y[:, None] == np.arange(20) % classes)
    return X, y


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("seed", range(3))
def test_finds_planted_markers_and_their_classes_unaided(classes, seed):
    X, y = planted(150, 500, classes, seed)
    selector = DVLR(20).fit(X)
    assert set(selector.ranked_features_) == set(range(20))
    assert selector.n_clusters_ == classes
    assert adjusted_rand_score(y, selector.labels_) > 0.9


def test_tells_apart_groups_that_lie_on_one_line():
    y = np.arange(120) % 4
    X = np.random.default_rng(0).standard_normal((120, 200))
    X[:, :30] += 3 * y[:, None]
    assert adjusted_rand_score(y, DVLR(20, n_clusters=4).fit(X).labels_) > 0.9


def test_a_large_table_is_labelled_whole_from_a_subsample_in_little_memory():
    X, y = planted(20_000, 500, 4)
    tracemalloc.start()
    selector = DVLR(20, max_samples=300).fit(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert adjusted_rand_score(y, selector.labels_) > 0.95
    assert peak < X.nbytes


def test_a_shorter_selection_is_the_start_of_a_longer_one():
    X, _ = planted(60, 200, 3)
    short, long = (DVLR(count).fit(X) for count in (10, 60))
    assert list(short.ranked_features_) == list(long.ranked_features_[:10])
    assert len(long.objective_) == 60


@pytest.mark.parametrize("solver", ["greedy", "multiplicative"])
def test_the_papers_special_cases_differ(solver):
    X, _ = benchmark_set("lung_discrete")
    cases = [{}, {"lda_weight": 0}, {"lda_weight": 0, "label_weight": 0}]
    assert len({tuple(DVLR(solver=solver, **c).fit(X).ranked_features_) for c in cases}) == 3


@pytest.mark.parametrize("name", ["orl", "khan", "lymphoma"])
def test_beats_random_features_on_real_data(name):
    X, y = benchmark_set(name)
    chosen = subset_scores(DVLR(50).fit_transform(X), y)
    drawn = subset_scores(X[:, np.random.default_rng(0).permutation(X.shape[1])[:50]], y)
    assert (np.subtract(chosen, drawn) > 2).all()


@pytest.mark.parametrize("name", ["yale", "su", "lung_discrete"])
def test_real_data_gives_the_same_features_rescaled_and_shuffled(name):
    X, _ = benchmark_set(name)
    order = np.random.default_rng(0).permutation(X.shape[1])
    changed = DVLR().fit(X[:, order].astype(np.float64) / 1000).ranked_features_
    assert set(order[changed]) == set(DVLR().fit(X).ranked_features_)
