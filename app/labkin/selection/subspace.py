"""SGFS and LDSSL: the reconstruction X ~ XWH, each with penalties of its own."""

from abc import abstractmethod

import numpy as np
from scipy import sparse

from labkin.selection.graph import nearest_neighbors, neighbor_graph
from labkin.selection.multiplicative import Objective, minimize, starting_factors
from labkin.selection.parameters import DEFAULT_COUNT, MAX_SAMPLES
from labkin.selection.selector import Ranking, Selector, Task
from labkin.selection.terms import (
    FeatureSmoothness,
    Orthogonality,
    Regression,
    SampleSmoothness,
    Sparsity,
)
from labkin.tables.table import Floats


class SubspaceSelector(Selector):
    """Minimises |X - XWH|^2 plus penalties. A score is the length of the feature's row of W."""

    def __init__(
        self,
        n_features: int = DEFAULT_COUNT,
        *,
        graph_weight: float = 1.0,
        sparsity: float = 1.0,
        orthogonality: float = 10.0,
        n_components: int = 100,
        n_neighbors: int = 5,
        max_iter: int = 30,
        max_samples: int = MAX_SAMPLES,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_features, random_state=random_state)
        self.graph_weight = graph_weight
        self.sparsity = sparsity
        self.orthogonality = orthogonality
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.max_samples = max_samples

    @abstractmethod
    def _penalties(self, values: Floats) -> Objective: ...

    def _rank(self, task: Task) -> Ranking:
        _, values = task.subsample(self.max_samples)
        objective: Objective = [
            (1.0, Regression("X", "H", robust=False)),
            (self.orthogonality, Orthogonality("W")),
            *self._penalties(values),
        ]
        factors = starting_factors(values, self.n_components, task.rng)
        self.objective_ = minimize(factors, objective, self.max_iter, task.progress)
        self.n_iter_ = len(self.objective_)
        return task.best(np.linalg.norm(factors["W"], axis=1))


class SGFS(SubspaceSelector):
    """Subspace learning in which similar features are reconstructed alike (Shang et al., 2016)."""

    def _penalties(self, values: Floats) -> Objective:
        graph = neighbor_graph(values.T, self.n_neighbors)
        return [(self.graph_weight, FeatureSmoothness(graph)), (self.sparsity, Sparsity(True))]


class LDSSL(SubspaceSelector):
    """Subspace learning with a discriminant model of each neighbourhood (Shang et al., 2019)."""

    def _penalties(self, values: Floats) -> Objective:
        L = local_discriminant_laplacian(values, self.n_neighbors)
        return [(self.graph_weight, SampleSmoothness(L)), (self.sparsity, Sparsity(False))]


def local_discriminant_laplacian(values: Floats, n_neighbors: int) -> sparse.csr_array:
    """The sum over samples of C (C X_i X_i^T C + I)^-1 C, placed at the rows X_i.

    X_i is a sample with its neighbours, and C centres them.
    """
    n = len(values)
    groups = np.column_stack([np.arange(n), nearest_neighbors(values, n_neighbors)[0]])
    size = groups.shape[1]
    C = np.eye(size) - 1 / size
    grams = np.stack([values[group] @ values[group].T for group in groups])
    blocks = C @ np.linalg.inv(C @ grams @ C + np.eye(size)) @ C
    rows, columns = np.repeat(groups, size, axis=1), np.tile(groups, size)
    return sparse.csr_array((blocks.ravel(), (rows.ravel(), columns.ravel())), (n, n))
