"""Discriminative virtual label regression (Song et al., 2022)."""

import numpy as np

from labkin.selection import greedy
from labkin.selection.clusters import cluster_embedding, cluster_labels, extend_labels, indicator
from labkin.selection.columns import Floats, Indices
from labkin.selection.graph import neighbor_graph
from labkin.selection.multiplicative import Objective, minimize, starting_factors
from labkin.selection.parameters import DEFAULT_COUNT, MAX_SAMPLES
from labkin.selection.selector import Ranking, Selector, Task
from labkin.selection.terms import Discriminant, Orthogonality, Regression, Sparsity


class DVLR(Selector):
    """Features that reconstruct the data, predict its virtual clusters and separate them."""

    def __init__(
        self,
        n_features: int = DEFAULT_COUNT,
        n_clusters: int | None = None,
        *,
        solver: str = "greedy",
        label_weight: float = 1.0,
        lda_weight: float = 1.0,
        between_weight: float = 0.01,
        sparsity: float = 1.0,
        orthogonality: float = 1000.0,
        label_orthogonality: float = 1000.0,
        n_components: int = 100,
        n_neighbors: int = 5,
        max_iter: int = 30,
        max_samples: int = MAX_SAMPLES,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_features, random_state=random_state)
        self.n_clusters = n_clusters
        self.solver = solver
        self.label_weight = label_weight
        self.lda_weight = lda_weight
        self.between_weight = between_weight
        self.sparsity = sparsity
        self.orthogonality = orthogonality
        self.label_orthogonality = label_orthogonality
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.max_samples = max_samples

    def _rank(self, task: Task) -> Ranking:
        rows, values = task.subsample(self.max_samples)
        graph = neighbor_graph(values, self.n_neighbors)
        embedding = cluster_embedding(graph, self.n_clusters, task.rng)
        solve = self._greedy if self.solver == "greedy" else self._multiplicative
        (order, scores), labels = solve(task, values, cluster_labels(embedding))
        self.n_clusters_ = embedding.shape[1]
        self.n_iter_ = len(self.objective_)
        self.labels_ = extend_labels(task.X, rows, task.columns[order], labels)
        return order, scores

    def _greedy(self, task: Task, values: Floats, labels: Indices) -> tuple[Ranking, Indices]:
        order, self.objective_ = greedy.select(
            values, indicator(labels), task.count, self.label_weight, 0.3 * self.lda_weight
        )
        return (order, self.objective_), labels

    def _multiplicative(
        self, task: Task, values: Floats, labels: Indices
    ) -> tuple[Ranking, Indices]:
        objective: Objective = [
            (1.0, Regression("X", "H", robust=True)),
            (self.label_weight, Regression("F", "G", robust=True)),
            (self.lda_weight, Discriminant(self.between_weight)),
            (self.sparsity, Sparsity(by_row=True)),
            (self.orthogonality, Orthogonality("W")),
            (self.label_orthogonality, Orthogonality("F")),
        ]
        # A multiplicative update cannot move an entry away from zero.
        F = indicator(labels) + 0.1 / np.sqrt(len(labels))
        factors = starting_factors(values, self.n_components, task.rng, F)
        self.objective_ = minimize(factors, objective, self.max_iter, task.progress)
        return task.best(np.linalg.norm(factors["W"], axis=1)), factors["F"].argmax(axis=1)
