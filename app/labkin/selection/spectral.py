"""Selectors that score features against the samples' neighbour graph."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path

from labkin.selection.clusters import extend_labels, virtual_labels
from labkin.selection.geometry import sample_geometry
from labkin.selection.graph import neighbor_graph, spectral_embedding
from labkin.selection.parameters import DEFAULT_COUNT, MAX_SAMPLES
from labkin.selection.selector import Ranking, Selector, Task
from labkin.tables.table import Floats


class LaplacianScore(Selector):
    """The features that change least between neighbours (He, Cai and Niyogi, 2005).

    A score is one minus the Laplacian score, so that higher is better.
    """

    def __init__(
        self,
        n_features: int = DEFAULT_COUNT,
        *,
        n_neighbors: int = 5,
        max_samples: int = MAX_SAMPLES,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_features, random_state=random_state)
        self.n_neighbors = n_neighbors
        self.max_samples = max_samples

    def _rank(self, task: Task) -> Ranking:
        _, X = task.subsample(self.max_samples)
        graph = neighbor_graph(X, self.n_neighbors).astype(np.float32)
        degrees = graph.sum(axis=1)
        X -= degrees @ X / degrees.sum()
        agreement = np.einsum("ij,ij->j", X, graph @ X)
        spread = np.einsum("i,ij,ij->j", degrees, X, X)
        return task.best(np.divide(agreement, spread, out=-np.ones(len(spread)), where=spread > 0))


class MCFS(Selector):
    """Multi-cluster feature selection (Cai, Zhang and He, 2010).

    Least-angle regression fits each leading eigenvector of the graph with `n_features` features.
    A score is the feature's largest absolute coefficient.
    """

    def __init__(
        self,
        n_features: int = DEFAULT_COUNT,
        n_clusters: int | None = None,
        *,
        n_neighbors: int = 5,
        max_samples: int = MAX_SAMPLES,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_features, random_state=random_state)
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.max_samples = max_samples

    def _rank(self, task: Task) -> Ranking:
        rows, values = task.subsample(self.max_samples)
        labels = virtual_labels(sample_geometry(values, self.n_neighbors), self.n_clusters)
        self.n_clusters_ = int(labels.max()) + 1
        graph = neighbor_graph(values, self.n_neighbors)
        targets = spectral_embedding(graph, self.n_clusters_)
        # LARS stops at an absolute tolerance, which suits values of about 1.
        X = np.multiply(values, np.sqrt(values.shape[1]), dtype=np.float64, order="F")
        targets = (targets - targets.mean(axis=0)) / np.abs(targets).max(axis=0)
        scores: Floats = np.zeros(X.shape[1])
        for done, target in enumerate(targets.T):
            scores = np.maximum(scores, np.abs(_coefficients(X, target, task.count)))
            task.progress(done / targets.shape[1])
        order, scores = task.best(scores)
        self.labels_ = extend_labels(task.X, rows, task.columns[order], labels)
        return order, scores


def _coefficients(X: Floats, target: Floats, count: int) -> Floats:
    with warnings.catch_warnings():
        # LARS warns whenever it passes over a collinear feature, which is what we want of it.
        warnings.simplefilter("ignore", ConvergenceWarning)
        path = lars_path(X, target, max_iter=min(count, len(X) - 1), return_path=False)
    coefficients: Floats = path[2]
    return coefficients
