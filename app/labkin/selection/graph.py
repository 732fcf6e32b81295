"""Nearest-neighbour graphs and their spectral embeddings."""

import numpy as np
from scipy import linalg, sparse

from labkin.tables.blocks import LARGE, blocks
from labkin.tables.table import Floats, Indices


def nearest_neighbors(points: Floats, n_neighbors: int) -> tuple[Indices, Floats]:
    """Each row's nearest other rows, nearest first, and the squared distances to them."""
    n = len(points)
    k = min(n_neighbors, n - 1)
    lengths = np.einsum("ij,ij->i", points, points)
    neighbors, distances = np.empty((n, k), np.intp), np.empty((n, k))
    for block in blocks(n, n, LARGE):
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


def spectral_embedding(graph: sparse.csr_array, count: int) -> Floats:
    """The `count` smoothest solutions of L y = lambda D y after the constant one, as columns."""
    n = graph.shape[0]
    # Faint links join a graph that is in pieces, whose solutions would otherwise be arbitrary.
    weights = graph.toarray() + 0.01 / n
    scaling = weights.sum(axis=1, keepdims=True) ** -0.5
    leading = (max(0, n - count - 1), n - 2)
    _, vectors = linalg.eigh(scaling * weights * scaling.T, subset_by_index=leading)
    embedding: Floats = scaling * vectors
    return embedding
