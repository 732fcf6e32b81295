import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist

from labkin.selection import MCFS, LaplacianScore
from labkin.selection.graph import neighbor_graph, spectral_embedding


def dense_graph(X, k):
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    reach = np.sort(distances, axis=1)[:, k - 1]
    weights = np.maximum(np.exp(-(distances**2) / np.outer(reach, reach)), 1e-3)
    near = distances <= reach[:, None]
    return weights * (near | near.T)


@pytest.mark.parametrize("n", [30, 1100])
def test_the_graph_is_the_dense_one(n):
    X = np.random.default_rng(0).standard_normal((n, 5))
    np.testing.assert_allclose(neighbor_graph(X, 4).toarray(), dense_graph(X, 4), atol=1e-9)


def test_the_embedding_solves_the_generalised_eigenproblem():
    graph = neighbor_graph(np.random.default_rng(0).standard_normal((60, 5)), 5)
    D = np.diag(graph.sum(axis=1))
    _, expected = linalg.eigh(D - graph.toarray(), D, subset_by_index=(1, 3))
    assert linalg.subspace_angles(spectral_embedding(graph, 3), expected).max() < 0.02


def test_laplacian_score_is_the_papers():
    X = np.random.default_rng(0).standard_normal((40, 10))
    S = dense_graph(X, 5)
    D = np.diag(S.sum(axis=1))
    f = X - np.average(X, axis=0, weights=S.sum(axis=1))
    expected = np.diag(f.T @ (D - S) @ f) / np.diag(f.T @ D @ f)
    selector = LaplacianScore(10).fit(X)
    np.testing.assert_allclose(1 - selector.scores_, expected[selector.ranked_features_], rtol=1e-4)


def test_mcfs_finds_the_features_that_carry_the_layout():
    rng = np.random.default_rng(0)
    X = rng.normal(0, 0.1, (200, 20))
    X[:, [4, 11]] = rng.uniform(0, 5, (200, 2))
    assert set(MCFS(2, n_clusters=2).fit(X).ranked_features_) == {4, 11}
