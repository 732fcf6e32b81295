"""Samples that are the same, or far closer than ordinary neighbors."""

import numpy as np

from labkin.quality.graph import Finding, Graph
from labkin.search.distances import Distance
from labkin.search.novelty import FEWEST

_FAR_CLOSER = 1 / 3
_BY_CHANCE = 0.015  # of the ball that reaches to a typical neighbor, the share that counts as near


def duplicate_threshold(graph: Graph) -> tuple[float, float | None]:
    """The distance up to which two samples are one, and the typical one to a nearest neighbor.

    Where the samples vary in few ways, as along a dilution series, close pairs are common by
    chance. The volume within a distance grows with its power `dimension`, which allows for that.
    """
    rows, ranks = graph.nearest_beyond(0)
    if len(rows) < FEWEST:
        return 0.0, None
    typical = float(np.median(graph.distances[rows, ranks]))
    angular = Distance.of(graph.metric, None, None, 0).angular  # such distances are squares
    ratio = min(_FAR_CLOSER ** (2 if angular else 1), _BY_CHANCE ** _growth(graph))
    return typical * ratio, typical


def _growth(graph: Graph) -> float:
    """1/dimension: how fast distance grows with a neighbor's rank, on logarithmic scales."""
    medians = np.median(graph.distances, axis=0)
    ranks = np.arange(1, len(medians) + 1) - 1 / 3  # the median volume up to each rank
    apart = (medians > 0) & (medians < np.inf)
    slopes = np.diff(np.log(medians[apart])) / np.diff(np.log(ranks[apart]))
    return float(np.median(slopes)) if len(slopes) else 0.0


def find_duplicates(graph: Graph, threshold: float, typical: float | None) -> list[Finding]:
    """Each sample with its nearest, closest first; many copies all pair with the first of them."""
    nearest, distances = graph.neighbors[:, 0], graph.distances[:, 0]
    pairs = {
        (min(row, int(nearest[row])), max(row, int(nearest[row]))): float(distances[row])
        for row in np.flatnonzero(distances <= threshold).tolist()
    }
    return [
        {
            "ids": [graph.ids[first], graph.ids[second]],
            "distance": distance,
            "exact": distance == 0,
            "ratio": distance / (typical or 1),
            "imputed": float(max(graph.imputed[first], graph.imputed[second])),
        }
        for (first, second), distance in sorted(pairs.items(), key=lambda pair: pair[::-1])
    ]
