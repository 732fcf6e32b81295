"""Virtual labels: clusters of the samples that stand in for the classes nobody gave."""

import numpy as np
from scipy import linalg, sparse

from labkin.errors import InvalidInput
from labkin.selection.columns import Floats, Indices, centered
from labkin.selection.graph import spectrum


def cluster_embedding(
    graph: sparse.csr_array, n_clusters: int | None, rng: np.random.Generator
) -> Floats:
    """The graph's leading eigenvectors, one for each cluster."""
    n = graph.shape[0]
    if n_clusters is None:
        values, vectors = spectrum(graph, min(31, max(3, n // 5)), rng)
        gaps = -np.diff(values)[1:]
        return vectors[:, : 2 + int(gaps.argmax()) if len(gaps) else 2]
    if n_clusters > n:
        raise InvalidInput(
            f"n_clusters is {n_clusters}, but the fit has only {n} samples; ask for {n} or fewer"
        )
    return spectrum(graph, n_clusters, rng)[1]


def cluster_labels(embedding: Floats) -> Indices:
    """Assign each row to one of as many clusters as there are columns."""
    pivots = linalg.qr(embedding.T, mode="r", pivoting=True)[1][: embedding.shape[1]]
    left, _, right = linalg.svd(embedding[pivots].T)
    labels: Indices = np.abs(embedding @ left @ right).argmax(axis=1)
    return labels


def indicator(labels: Indices) -> Floats:
    """The paper's F: one column for each cluster, constant on its samples and of unit length."""
    members = labels[:, None] == np.unique(labels)
    F: Floats = members / np.sqrt(members.sum(axis=0))
    return F


def extend_labels(X: Floats, rows: Indices, features: Indices, labels: Indices) -> Indices:
    """Labels for all of X: a sample outside `rows` joins the nearest centroid on `features`."""
    _, labels = np.unique(labels, return_inverse=True)
    if len(rows) == len(X):
        return labels
    values = centered(X, np.arange(len(X)), features)
    centroids = np.stack([values[rows[labels == k]].mean(axis=0) for k in range(labels.max() + 1)])
    extended: Indices = ((centroids**2).sum(axis=1) - 2 * values @ centroids.T).argmin(axis=1)
    extended[rows] = labels
    return extended
