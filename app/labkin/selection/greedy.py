"""DVLR's greedy solver: a search over 0/1 selection matrices."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from labkin.selection.columns import Floats, Indices


def select(
    X: Floats, F: Floats, count: int, label_weight: float, lda_weight: float
) -> tuple[Indices, Floats]:
    """The chosen columns in order, and the ridge loss after each."""
    left, singular, _ = randomized_svd(X, min(2 * F.shape[1], *X.shape), random_state=0)
    P = left * singular / (np.linalg.norm(singular) + 1e-30)
    T = np.hstack([label_weight * (F - F.mean(axis=0)) / np.sqrt(F.shape[1]), 0.3 * P])
    lengths = np.einsum("ij,ij->j", X, X, dtype=np.float64) + 1e-30
    between = ((F.T @ X) ** 2).sum(axis=0) / lengths
    C, e = X.T @ T, lengths + 3 * lengths.mean()
    U = np.zeros((count, X.shape[1]))
    chosen, falls = np.empty(count, np.intp), np.empty(count)
    for step in range(count):
        gain = np.einsum("ij,ij->i", C, C) / e
        gain[chosen[:step]] = 0
        merit = gain / (gain.max() + 1e-30) + lda_weight * between
        merit[chosen[:step]] = -np.inf
        chosen[step] = j = merit.argmax()
        falls[step] = gain[j]
        U[step] = u = (X[:, j] @ X - U[:step, j] @ U[:step]) / np.sqrt(e[j])
        C -= np.outer(u, C[j] / np.sqrt(e[j]))
        e -= u**2
    return chosen, (T**2).sum() - falls.cumsum()
