"""Selectors that judge each feature by itself, or not at all."""

import numpy as np
from numpy.typing import NDArray

from labkin.errors import InvalidInput
from labkin.selection.columns import Floats, moments
from labkin.selection.selector import Ranking, Selector, Task


class TopVariance(Selector):
    """The features that vary most. A score is the feature's share of the total variance."""

    def _rank(self, task: Task) -> Ranking:
        _, deviation = moments(task.X, slice(None), task.columns)
        variance = (deviation / deviation.max()) ** 2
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
        scores: Floats = np.zeros(len(task.columns))
        for label in range(len(classes)):
            inside, inside_spread = moments(task.X, np.flatnonzero(labels == label), task.columns)
            outside, outside_spread = moments(task.X, np.flatnonzero(labels != label), task.columns)
            signal = np.abs(inside - outside)
            # The floor keeps the score of a noiseless feature finite.
            noise = np.maximum(inside_spread + outside_spread, 1e-12 * signal)
            scores = np.maximum(scores, signal / noise)
            task.progress(label / len(classes))
        return task.best(scores)
