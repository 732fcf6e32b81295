"""How many features are enough, and how firmly each one is chosen."""

from collections.abc import Callable
from typing import Any

import numpy as np

from labkin.selection.evaluation import Trial
from labkin.tables.table import Floats, Indices

_COUNTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 40, 50, 70, 100, 150, 200, 300, 400)
MOST_AUTO_FEATURES = _COUNTS[-1]
_NEARLY = 0.9
_RESAMPLE_SHARE = 0.8


def curve(trial: Trial, ranked: Indices) -> list[dict[str, Any]]:
    """The neighbors that each number of the best features keeps, beside random features."""
    counts = [*(count for count in _COUNTS if count < len(ranked)), len(ranked)]
    return [
        {
            "n_features": count,
            "neighbors_kept": trial.kept(trial.view(ranked[:count])),
            "random": trial.kept_at_random(count),
        }
        for count in counts
    ]


def enough(points: list[dict[str, Any]]) -> int:
    """The fewest features on a curve that do nearly as well as its best point."""
    goal = _NEARLY * max(point["neighbors_kept"] for point in points)
    return min(int(point["n_features"]) for point in points if point["neighbors_kept"] >= goal)


def stability(
    ranked: Indices,
    groups: Indices,
    select: Callable[[Indices, int], Indices],
    resamples: int,
    seed: int,
) -> Floats:
    """The share of resamples that select each of `ranked` again.

    `select` gets the rows to leave out, which come evenly from the `groups`, and a seed. Drawing
    with replacement would make each repeated sample its own nearest neighbor.
    """
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    hits = np.zeros(len(ranked))
    for _ in range(resamples):
        left_out = [rng.permutation(rows)[round(_RESAMPLE_SHARE * len(rows)) :] for rows in members]
        hits += np.isin(ranked, select(np.concatenate(left_out), int(rng.integers(2**32))))
    return hits / resamples
