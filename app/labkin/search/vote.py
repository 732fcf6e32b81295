"""A query's class, by the vote of its neighbors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labkin.search.engine import Hits
from labkin.search.options import Options
from labkin.search.probe import Answer
from labkin.tables.metadata import Column
from labkin.tables.table import Floats, Scalar


class Vote(NamedTuple):
    """The winner, and each class's share of the votes for and against it, largest first."""

    label: Scalar
    share: float
    votes: dict[Scalar, float]
    against: dict[Scalar, float] | None


def weights(distances: Floats) -> Floats:
    """1/distance^2 along the last axis, summing to 1; exact matches share all of it."""
    nearest = distances[..., :1]
    with np.errstate(invalid="ignore"):  # ratios to the nearest cannot overflow
        ratios = np.where(distances == nearest, 1.0, nearest / distances) ** 2
    return np.asarray(ratios / ratios.sum(axis=-1, keepdims=True))


def vote(nearest: Answer, options: Options, classes: Column, against: bool) -> Vote:
    """With `against`, each class loses its share among the farthest, who weigh distance^2."""
    votes = _tally(nearest.hits, weights(nearest.hits.distances), classes)
    opposed = None
    if against:
        farthest = nearest.probe.search(replace(options, direction="farthest", explain=False))
        distances = farthest.distances
        squares = (distances / distances[0]) ** 2 if distances.any() else distances
        opposed = _tally(farthest, squares / (squares.sum() or 1), classes)
    exact_match = not nearest.hits.distances.all()
    lost = {} if opposed is None or exact_match else opposed
    # `votes` is in order of nearness, and `max` keeps the first of equals.
    label = max(votes, key=lambda one: round(votes[one] - lost.get(one, 0), 12), default=None)
    return Vote(label, votes.get(label, 0.0), _ranked(votes), opposed and _ranked(opposed))


def _tally(hits: Hits, shares: Floats, classes: Column) -> dict[Scalar, float]:
    votes: dict[Scalar, float] = {}
    for code, share in zip(classes.codes[hits.rows].tolist(), shares.tolist(), strict=True):
        if share:
            label = classes.values[code]
            votes[label] = min(1.0, votes.get(label, 0.0) + share)
    return votes


def _ranked(votes: dict[Scalar, float]) -> dict[Scalar, float]:
    return dict(sorted(votes.items(), key=lambda item: -item[1]))
