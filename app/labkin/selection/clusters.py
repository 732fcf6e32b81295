"""Virtual labels: clusters of the samples that stand in for the classes nobody gave."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.metrics import pairwise_distances_argmin

from labkin.errors import InvalidInput
from labkin.selection.columns import centered, squared_lengths
from labkin.selection.geometry import Geometry
from labkin.tables.table import Floats, Indices

MOST_CLUSTERS = 50
FEWEST_MEMBERS = 5  # on average


def virtual_labels(geometry: Geometry, n_clusters: int | None) -> Indices:
    """Ward's clusters of the smoothed samples; without a number, those of the best silhouette."""
    n = len(geometry.points)
    if n_clusters is not None and n_clusters > n:
        raise InvalidInput(
            f"n_clusters is {n_clusters}, but the fit has only {n} samples; ask for {n} or fewer"
        )
    tree = ward(geometry.smoothed)

    def cut(count: int) -> Indices:
        return np.unique(fcluster(tree, count, "maxclust"), return_inverse=True)[1]

    if n_clusters is not None:
        return cut(n_clusters)
    most = max(2, min(MOST_CLUSTERS, n // FEWEST_MEMBERS))
    # Smoothing makes any cut look tight, so the cuts are judged on the points before it.
    return max(map(cut, range(2, most + 1)), key=lambda labels: silhouette(geometry.points, labels))


def silhouette(points: Floats, labels: Indices) -> float:
    """The mean silhouette, taking root-mean-square distances to clusters, which cost O(nc)."""
    sizes, samples = np.bincount(labels), np.arange(len(labels))
    if len(sizes) == 1:
        return -1.0
    shares = (labels == np.arange(len(sizes))[:, None]) / sizes[:, None]
    lengths = squared_lengths(points.T)
    squared = np.maximum(lengths[:, None] - 2 * points @ (shares @ points).T + shares @ lengths, 0)
    mates = sizes[labels] - 1
    own = np.sqrt(squared[samples, labels] * (mates + 1) / np.maximum(mates, 1))
    squared[samples, labels] = np.inf
    other = np.sqrt(squared.min(axis=1))
    return float(np.mean((mates > 0) * (other - own) / (np.maximum(own, other) + 1e-12)))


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
    extended: Indices = pairwise_distances_argmin(values, centroids)
    extended[rows] = labels
    return extended
