"""Discriminative virtual label regression (Song et al., 2022)."""

import numpy as np

from labkin.selection import greedy
from labkin.selection.clusters import extend_labels, indicator, virtual_labels
from labkin.selection.geometry import sample_geometry
from labkin.selection.multiplicative import Factors, Objective, minimize, starting_factors
from labkin.selection.parameters import DEFAULT_COUNT, MAX_SAMPLES
from labkin.selection.selector import Ranking, Selector, Task
from labkin.selection.terms import Discriminant, Orthogonality, Regression, Sparsity
from labkin.tables.table import Floats


class DVLR(Selector):
    """Features that reconstruct the data, predict its virtual clusters and separate them.

    Parameters
    ----------
    n_features : how many to select. Left out, it is 100, or half of a table no wider than that.
    n_clusters : the number of virtual clusters; None chooses it from the data.
    solver : "greedy" adds one feature at a time; "multiplicative" runs the paper's updates.
    label_weight, lda_weight : the paper's alpha and lambda. Its DVLR1 has both at 0, and its
        DVLR2 has `lda_weight=0`.
    between_weight, sparsity, orthogonality, label_orthogonality, n_components, max_iter :
        u, beta, gamma_1, gamma_2, l and the number of iterations, for the multiplicative solver.
    n_neighbors : the neighbours of each sample in the graph.
    max_samples : a larger table is fitted on this many samples, drawn at random.
    random_state : the seed of that draw, and of the multiplicative solver's start.

    Attributes
    ----------
    ranked_features_ : (n_features,) the selected column indices, best first.
    scores_ : (n_features,) their scores, finite and non-increasing.
    n_clusters_ : the number of virtual clusters found.
    labels_ : (n_samples,) each sample's virtual cluster.
    objective_ : (n_iter_,) the loss after each added feature, or after each round of updates.
    """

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
        orthogonality: float = 1.0,
        label_orthogonality: float = 10.0,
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
        geometry = sample_geometry(values, self.n_neighbors)
        labels = virtual_labels(geometry, self.n_clusters)
        F = indicator(labels)
        if self.solver == "greedy":
            order, scores = self._solve_greedily(task, values, F, geometry.smoothed)
        else:
            factors = self._solve_by_updates(task, values, F)
            order, scores = task.best(np.linalg.norm(factors["W"], axis=1))
            labels = factors["F"].argmax(axis=1)
        self.n_iter_ = len(self.objective_)
        self.labels_ = extend_labels(task.X, rows, task.columns[order], labels)
        self.n_clusters_ = int(self.labels_.max()) + 1
        return order, scores

    def _solve_greedily(self, task: Task, values: Floats, F: Floats, smoothed: Floats) -> Ranking:
        target = greedy.target_factor(smoothed, F, self.label_weight)
        order, self.objective_ = greedy.select(
            values, target, F, task.count, self.lda_weight, task.progress
        )
        return order, greedy.step_scores(self.objective_)

    def _solve_by_updates(self, task: Task, values: Floats, F: Floats) -> Factors:
        objective: Objective = [
            (1.0, Regression("X", "H", robust=True)),
            (self.label_weight, Regression("F", "G", robust=True)),
            (self.lda_weight, Discriminant(self.between_weight)),
            (self.sparsity, Sparsity(by_row=True)),
            (self.orthogonality, Orthogonality("W")),
            (self.label_orthogonality, Orthogonality("F")),
        ]
        # A multiplicative update cannot move an entry away from zero.
        factors = starting_factors(values, self.n_components, task.rng, F + 0.1 / np.sqrt(len(F)))
        self.objective_ = minimize(factors, objective, self.max_iter, task.progress)
        return factors
