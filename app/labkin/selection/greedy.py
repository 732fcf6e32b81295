"""DVLR's greedy solver: a search over 0/1 selection matrices W.

Neighbour search and clustering see the selected values as they are, with no regression weights.
So the solver drops H and G, and makes the Gram matrix K of the selected features itself resemble
a target T, which joins the smoothed samples (reconstruction) and their virtual labels. It maximises

    <K, T>^(1 + GROWTH) / |K|  *  (sum of b_j)^(LDA_EXPONENT * lda_weight)

where b_j, the LDA term, is the share of feature j's scatter that lies between the clusters.
K is a sum of one x_j x_j^T for each feature, so every part is a running sum, and no n x n matrix
is formed: <K, T> adds x_j^T T x_j, and |K|^2 adds the squared products of x_j with those chosen.
"""

import numpy as np

from labkin.selection.columns import squared_lengths
from labkin.selection.geometry import principal_components
from labkin.tables.blocks import LARGE, Progress, blocks
from labkin.tables.table import Floats, Indices

LABEL_SHARE = 0.3  # the labels' size in T beside the samples', at label_weight=1
LDA_EXPONENT = 0.05
GROWTH = 0.2  # without it, a good K is best kept by adding features that barely vary
TOLERANCE = 30.0  # how much less a mismatch counts along the target
TINY = 1e-30


def target_factor(smoothed: Floats, F: Floats, label_weight: float) -> Floats:
    """A matrix R for which the target is T = R R^T."""
    labels = np.sqrt(LABEL_SHARE * label_weight) * _unit_gram(F)
    return np.hstack([_unit_gram(smoothed), labels])


def select(
    X: Floats, R: Floats, F: Floats, count: int, lda_weight: float, progress: Progress
) -> tuple[Indices, Floats]:
    """The chosen columns in order, and minus the log of the objective after each. Overwrites X."""
    separation = squared_lengths(F.T.astype(X.dtype) @ X) / (squared_lengths(X) + TINY)
    agreement = _shrink_along_target(X, R)
    overlap = squared_lengths(X) ** 2

    # What each feature would add to the objective's three sums.
    increments = np.stack([agreement, overlap, separation])
    exponents = np.array([1 + GROWTH, -0.5, LDA_EXPONENT * lda_weight])
    sums = np.full((3, 1), TINY)
    chosen, losses = np.empty(count, np.intp), np.empty(count)
    for step in range(count):
        merit = exponents @ np.log(sums + increments)
        merit[chosen[:step]] = -np.inf
        chosen[step] = best = merit.argmax()
        losses[step] = -merit[best]
        sums += increments[:, [best]]
        increments[1] += 2 * (X[:, best].copy() @ X) ** 2
        progress(step / count)
    return chosen, losses


def step_scores(losses: Floats) -> Floats:
    """For each step, the largest rise of the objective at it or later, as a share of the peak."""
    rises = np.diff(np.exp(losses.min() - losses), prepend=0)
    return np.maximum.accumulate(rises[::-1])[::-1]


def _shrink_along_target(X: Floats, R: Floats) -> Floats:
    """Measure K and T in the metric (I + TOLERANCE T / |T|_2)^-1; return each x_j^T T x_j in it.

    A mismatch then costs little along the target, and most where it would scatter neighbours.
    """
    strengths, directions = principal_components(R)
    strengths = strengths / strengths.max(initial=TINY)
    kept = (1 + TOLERANCE * strengths) ** -0.5
    directions = directions.astype(X.dtype)
    removed = directions * (1 - kept).astype(X.dtype)
    agreement = np.empty(X.shape[1])
    for block in blocks(X.shape[1], len(X), LARGE):
        along = directions.T @ X[:, block]
        agreement[block] = (strengths * kept**4) @ along**2
        X[:, block] -= removed @ along
    return agreement


def _unit_gram(factor: Floats) -> Floats:
    """Centre the columns and scale them so that |factor factor^T| is 1, unless nothing varies."""
    factor = factor - factor.mean(axis=0)
    scaled: Floats = factor / np.sqrt(np.linalg.norm(factor.T @ factor) + 1e-12)
    return scaled
