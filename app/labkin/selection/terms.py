"""The terms from which DVLR, SGFS and LDSSL build their objectives; letters as in the solver."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labkin.selection.clusters import indicator
from labkin.selection.columns import squared_lengths
from labkin.selection.multiplicative import TINY, Factors, Split
from labkin.tables.table import Floats


def _row_norms(matrix: Floats) -> Floats:
    norms: Floats = np.sqrt(squared_lengths(matrix.T))
    return np.maximum(norms, TINY)[:, None]


@dataclass(frozen=True)
class Regression:
    """The error of target ~ XW coefficients: its l2,1 norm if robust, else its squared norm."""

    target: str
    coefficients: str
    robust: bool

    def value(self, factors: Factors) -> float:
        errors = _row_norms(factors[self.target] - factors["Z"] @ factors[self.coefficients])
        return float(errors.sum() if self.robust else (errors**2).sum())

    def gradient(self, factors: Factors, letter: str) -> Split | None:
        if letter not in ("W", self.target, self.coefficients):
            return None
        X, Z, T, B = (factors[name] for name in ("X", "Z", self.target, self.coefficients))
        # Twice the diagonal of the paper's P or Q: a badly fitted sample counts for less.
        weights = 1 / _row_norms(T - Z @ B) if self.robust else 2.0
        if letter == "W":
            return X.T @ (weights * (Z @ (B @ B.T))), X.T @ (weights * (T @ B.T))
        if letter == self.target:
            return weights * T, weights * (Z @ B)
        weighted = (weights * Z).T
        return (weighted @ Z) @ B, weighted @ T


@dataclass(frozen=True)
class Orthogonality:
    """|M^T M - I|^2 / 2 for one factor M."""

    letter: str

    def value(self, factors: Factors) -> float:
        M = factors[self.letter]
        return float(((M.T @ M - np.eye(M.shape[1])) ** 2).sum() / 2)

    def gradient(self, factors: Factors, letter: str) -> Split | None:
        M = factors[self.letter]
        return (2 * M @ (M.T @ M), 2 * M) if letter == self.letter else None


@dataclass(frozen=True)
class Sparsity:
    """The l2,1 norm of W if `by_row`, else its l1 norm."""

    by_row: bool

    def value(self, factors: Factors) -> float:
        return float((_row_norms(factors["W"]) if self.by_row else factors["W"]).sum())

    def gradient(self, factors: Factors, letter: str) -> Split | None:
        if letter != "W":
            return None
        W = factors["W"]
        return W / _row_norms(W) if self.by_row else np.ones_like(W), np.zeros_like(W)


@dataclass(frozen=True)
class Discriminant:
    """Tr(W^T (S_w - u S_b) W), each sample being in the cluster of its largest entry in F.

    With C the projection on cluster means and J that on the overall mean,
    S_w - u S_b = X^T (I + uJ) X - (1 + u) X^T C X, and both parts are non-negative.
    """

    u: float

    def _parts(self, factors: Factors) -> Split:
        Z, members = factors["Z"], indicator(factors["F"].argmax(axis=1))
        return Z + self.u * Z.mean(axis=0), (1 + self.u) * members @ (members.T @ Z)

    def value(self, factors: Factors) -> float:
        return float(np.vdot(factors["Z"], np.subtract(*self._parts(factors))))

    def gradient(self, factors: Factors, letter: str) -> Split | None:
        if letter != "W":
            return None
        plus, minus = self._parts(factors)
        return 2 * (factors["X"].T @ plus), 2 * (factors["X"].T @ minus)


class SampleSmoothness:
    """Tr(W^T X^T L X W) for a sparse symmetric L over the samples."""

    def __init__(self, L: sparse.csr_array) -> None:
        self.L, self.plus, self.minus = L, L.maximum(0), (-L).maximum(0)

    def value(self, factors: Factors) -> float:
        return float(np.vdot(factors["Z"], self.L @ factors["Z"]))

    def gradient(self, factors: Factors, letter: str) -> Split | None:
        if letter != "W":
            return None
        X, Z = factors["X"], factors["Z"]
        return 2 * (X.T @ (self.plus @ Z)), 2 * (X.T @ (self.minus @ Z))


class FeatureSmoothness:
    """Tr(H L H^T), L being the Laplacian of a graph over the features."""

    def __init__(self, graph: sparse.csr_array) -> None:
        self.graph, self.degrees = graph, graph.sum(axis=1)

    def value(self, factors: Factors) -> float:
        H = factors["H"]
        return float(np.vdot(H, H * self.degrees - H @ self.graph))

    def gradient(self, factors: Factors, letter: str) -> Split | None:
        H = factors["H"]
        return (2 * H * self.degrees, 2 * H @ self.graph) if letter == "H" else None
