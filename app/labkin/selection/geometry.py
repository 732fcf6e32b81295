"""Where the samples lie once noise, and the sway of the largest components, are taken out."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from labkin.selection.graph import neighbor_graph
from labkin.tables.table import Floats

COMPONENTS = 100
SATURATION = 0.2  # the share of the variance at which a component's weight is half its ceiling
SMOOTHING_STEPS = 4
LIFT = 0.3  # the constant coordinate, as a share of a typical sample's length


@dataclass(frozen=True)
class Geometry:
    """The samples as unit vectors, before and after averaging each with its neighbours."""

    points: Floats
    smoothed: Floats


def sample_geometry(X: Floats, n_neighbors: int) -> Geometry:
    """The geometry of X, whose columns are centred and whose mean |row|^2 is 1."""
    scores = _damped_scores(X)
    points = _on_sphere(scores)
    # In a tiny table, the usual number of neighbours would join every sample to every other.
    graph = neighbor_graph(points, min(n_neighbors, max(1, len(X) // 4)))
    degrees = graph.sum(axis=1)[:, None]
    for _ in range(SMOOTHING_STEPS):
        scores = graph @ scores / degrees
    return Geometry(points, _on_sphere(scores))


def principal_components(X: Floats) -> tuple[Floats, Floats]:
    """The non-zero eigenvalues of X X^T, descending, and their unit eigenvectors."""
    tall = X.shape[0] > X.shape[1]
    values, vectors = linalg.eigh(X.T @ X if tall else X @ X.T, driver="evd")
    above_rounding = np.flatnonzero(values > 1e-6 * values[-1])[::-1]
    values, vectors = values[above_rounding], vectors[:, above_rounding]
    return values, X @ vectors / np.sqrt(values) if tall else vectors


def noise_edge(variances: Floats, shape: tuple[int, ...]) -> float:
    """The largest eigenvalue that noise alone would give (Marchenko-Pastur), from the median."""
    if len(variances) < 20:  # so few may well all be signal
        return 0.0
    aspect = min(shape) / max(shape)
    return float(np.median(variances) * (1 + np.sqrt(aspect)) ** 2 / (1 - aspect / 3))


def _damped_scores(X: Floats) -> Floats:
    """Principal component scores, less the noise, with large variances levelled off.

    Lighting, loading or a batch often owns the first components, and would decide every neighbour.
    """
    variances, vectors = principal_components(X)
    leading = variances[:COMPONENTS].astype(np.float64)
    # A trace of each is kept, for a table in which nothing rises above the noise.
    shares = np.maximum(leading - noise_edge(variances, X.shape), 1e-4 * leading) / len(X)
    scores: Floats = vectors[:, :COMPONENTS] * np.sqrt(shares / (shares + SATURATION))
    return scores


def _on_sphere(scores: Floats) -> Floats:
    """Unit rows, so that an outlier weighs no more than any other sample.

    An added constant coordinate keeps apart the samples that differ only in length.
    """
    lift = LIFT * np.linalg.norm(scores) / np.sqrt(len(scores))
    lifted = np.column_stack([scores, np.full(len(scores), lift or 1.0)])
    points: Floats = lifted / np.linalg.norm(lifted, axis=1, keepdims=True)
    return points
