"""Selectors that judge each feature by itself, or not at all."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labkin.errors import InvalidInput
from labkin.selection.columns import centered_blocks, squared_lengths
from labkin.selection.selector import Ranking, Selector, Task
from labkin.tables.table import Floats


class TopVariance(Selector):
    """The features that vary most. A score is the feature's share of the total variance."""

    def _rank(self, task: Task) -> Ranking:
        variance, exponents = np.empty(len(task.columns)), np.empty(len(task.columns), np.intc)
        for block, values, powers in centered_blocks(task.X, np.arange(len(task.X)), task.columns):
            variance[block], exponents[block] = squared_lengths(values), powers
        variance = np.ldexp(variance, 2 * (exponents - exponents.max()))
        return task.best(variance / variance.sum())


class RandomFeatures(Selector):
    """Features drawn at random: what any other selector has to beat."""

    def _rank(self, task: Task) -> Ranking:
        return task.best(task.rng.random(len(task.columns)))


class AllFeatures(Selector):
    """Every feature, whatever `n_features` says."""

    def _count(self, varies: NDArray[np.bool_]) -> int:
        return len(varies)

    def _rank(self, task: Task) -> Ranking:
        return np.arange(task.count), np.ones(task.count)


class SignalToNoise(Selector):
    """The features that best set one class of y apart from the rest.

    A score is the largest, over the classes, of |mean inside - mean outside| divided by the sum
    of the two standard deviations.
    """

    supervised = True

    def _rank(self, task: Task) -> Ranking:
        classes, labels = np.unique(np.asarray(task.y), return_inverse=True)
        if len(classes) < 2:
            raise InvalidInput("signal_to_noise needs two classes or more; the label has 1 class")
        rows = np.arange(len(labels))
        members = sparse.csr_array((np.ones(len(labels)), (labels, rows)))
        blocks = centered_blocks(task.X, rows, task.columns)
        return task.best(np.hstack([_signal_to_noise(values, members) for _, values, _ in blocks]))


def _signal_to_noise(values: Floats, members: sparse.csr_array) -> Floats:
    """Each column's score; `members` is 0/1 and shaped (classes, samples)."""
    inside = np.stack([members @ values**power for power in range(3)])
    outside = inside.sum(axis=1, keepdims=True) - inside
    sizes, sums, squares = np.stack([inside, outside], axis=1)
    means = sums / sizes
    signal = np.abs(means[0] - means[1])
    noise = np.sqrt(np.maximum(squares / sizes - means**2, 0)).sum(axis=0)
    # The floor keeps the score of a noiseless feature finite.
    scores: Floats = (signal / np.maximum(noise, 1e-6 * signal)).max(axis=0)
    return scores
