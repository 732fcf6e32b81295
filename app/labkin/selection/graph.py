"""Nearest-neighbour graphs and their spectral embeddings."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from labkin.selection.columns import Floats, Indices, column_blocks


def nearest_neighbors(points: Floats, n_neighbors: int) -> tuple[Indices, Floats]:
    """Each row's nearest other rows, nearest first, and the squared distances to them."""
    n = len(points)
    k = min(n_neighbors, n - 1)
    lengths = np.einsum("ij,ij->i", points, points)
    neighbors, distances = np.empty((n, k), np.intp), np.empty((n, k))
    for block in column_blocks(n, n):
        squared = (-2 * points[block]) @ points.T
        squared += lengths
        np.fill_diagonal(squared[:, block], np.inf)
        nearest = np.argpartition(squared, max(k - 1, 0), axis=1)[:, :k]
        found = np.take_along_axis(squared, nearest, axis=1)
        order = np.argsort(found, axis=1)
        neighbors[block] = np.take_along_axis(nearest, order, axis=1)
        distances[block] = np.take_along_axis(found, order, axis=1) + lengths[block, None]
    return neighbors, np.maximum(distances, 0)


def neighbor_graph(points: Floats, n_neighbors: int) -> sparse.csr_array:
    """Symmetric weights exp(-d_ij^2 / (s_i s_j)), s being the distance to the last neighbour."""
    neighbors, squared = nearest_neighbors(points, n_neighbors)
    n, k = neighbors.shape
    reach = np.sqrt(squared.max(axis=1, initial=1e-12))
    # The floor keeps an outlier attached to the graph.
    weights = np.maximum(np.exp(-squared / (reach[:, None] * reach[neighbors])), 1e-3)
    graph = sparse.csr_array((weights.ravel(), neighbors.ravel(), np.arange(n + 1) * k), (n, n))
    return graph.maximum(graph.T)


def spectral_embedding(graph: sparse.csr_array, count: int, rng: np.random.Generator) -> Floats:
    """The `count` smoothest solutions of L y = lambda D y after the constant one, as columns."""
    n = graph.shape[0]
    wanted = min(count + 1, n)
    scaling = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    normalized = scaling @ graph @ scaling
    if n <= max(500, 4 * wanted):
        _, vectors = linalg.eigh(normalized.toarray(), subset_by_index=(n - wanted, n - 1))
    else:
        _, vectors = eigsh(normalized, wanted, which="LA", v0=rng.random(n), tol=1e-6)
    embedding: Floats = scaling @ vectors[:, :-1]
    return embedding
