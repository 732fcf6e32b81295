import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labkin import Index
from labkin.search.index import split_keywords
from labkin.search.novelty import Novelty
from labkin.tables import as_table
from labkin.tables.stack import Stack


def noise(n, width=20, seed=0):
    return np.random.default_rng(seed).normal(size=(n, width))


def judged(index, q, **keywords):
    options, scope = split_keywords(keywords)
    return index.reference.judge(index.probe(q, None, None, scope).answer(options), options)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "correlation"])
def test_the_percentile_is_among_the_samples_own_best_distances(metric):
    X, q = noise(100), noise(1, seed=1)
    own, best = np.sort(cdist(X, X, metric))[:, 1], cdist(q, X, metric).min()
    found = judged(Index(X), q[0], metric=metric)
    assert found.distance_percentile == pytest.approx(100 * np.mean(own < best))
    assert found.typical_distance == pytest.approx(np.median(own), rel=0.01)


def test_few_ordinary_queries_are_flagged_and_all_strange_ones():
    indexes, queries = [Index(noise(1000, seed=seed)) for seed in range(5)], noise(600, seed=5)
    assert np.mean([judged(index, q).no_close_match for index in indexes for q in queries]) <= 0.02
    assert all(judged(indexes[0], 4 * q).no_close_match for q in queries)


def test_copies_do_not_make_every_other_sample_strange():
    assert judged(Index(np.tile(noise(50), (2, 1))), np.zeros(20)).no_close_match is False


@pytest.mark.parametrize(
    "keywords",
    [
        {"direction": "farthest"},
        {"dims": 3},
        {"features": [0, 1]},
        {"metric": "minkowski", "p": 3},
        {"radius": 0},
    ],
)
def test_other_kinds_of_distance_are_not_judged(keywords):
    assert judged(Index(noise(50)), np.ones(20), **keywords) == Novelty()


@pytest.mark.parametrize("X", [noise(4), np.zeros((30, 20))])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_too_few_distinct_samples_show_nothing(X, metric):
    assert judged(Index(X), np.ones(20), metric=metric) == Novelty()


def test_a_large_index_waits_for_prepare_and_forgets_a_stale_fit():
    base, q = as_table(noise(40_000, 100)), 9 * noise(1, 100, seed=1)[0]
    index = Index(base)
    index.search(q)
    assert judged(index, q) == Novelty()
    index.prepare("euclidean")
    assert judged(index.amended(Stack(base, as_table(noise(9, 100, seed=2)))), q).no_close_match
    grown = index.amended(Stack(base, as_table(10 * noise(21_000, 100, seed=3))))
    assert judged(grown, q) == Novelty()
    grown.prepare("euclidean")
    assert judged(grown, q).no_close_match is False
