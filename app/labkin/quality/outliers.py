"""Samples that are far from all the others, alone or in a small group."""

import numpy as np

from labkin.quality.graph import Finding, Graph
from labkin.search.novelty import FEWEST, Usual, fence

_GROUP = 5  # up to so many failed runs can resemble each other and nothing else
_GROUP_DEVIATIONS = 5.0  # a rare class is a small group too, so only a gross distance counts
_FEWEST_FOR_GROUPS = 10 * _GROUP


def find_outliers(graph: Graph, duplicate: float) -> tuple[list[Finding], float | None]:
    """The outliers, gravest first, and the threshold. Within `duplicate`, no one is company."""
    rows, ranks = graph.nearest_beyond(duplicate)
    if len(rows) < FEWEST:
        return [], None
    nearest = graph.distances[rows, ranks]
    values = graph.values if len(rows) == len(graph.values) else graph.values[rows]
    usual = Usual(values, nearest, graph.metric)
    found = _small_groups(graph)
    for row, rank, distance in zip(rows.tolist(), ranks.tolist(), nearest.tolist(), strict=True):
        threshold = usual.threshold(distance, graph.values[row], stored=True)
        if distance / threshold > (found[row]["score"] if row in found else 1):
            found[row] = _finding(graph, row, rank, threshold, "isolated")
    return sorted(found.values(), key=lambda one: -one["score"]), usual.fence


def _small_groups(graph: Graph) -> dict[int, Finding]:
    if len(graph.ids) < _FEWEST_FOR_GROUPS:
        return {}
    reach = graph.distances[:, _GROUP - 1]
    if np.count_nonzero(reach) < _FEWEST_FOR_GROUPS:
        return {}
    threshold = fence(reach[reach > 0].tolist(), _GROUP_DEVIATIONS)
    rows = np.flatnonzero(reach > threshold).tolist()
    return {row: _finding(graph, row, _GROUP - 1, threshold, "small_group") for row in rows}


def _finding(graph: Graph, row: int, rank: int, threshold: float, reason: str) -> Finding:
    distance = float(graph.distances[row, rank])
    return {
        "id": graph.ids[row],
        "score": distance / threshold,
        "reason": reason,
        "neighbor": graph.ids[graph.neighbors[row, rank]],
        "distance": distance,
        "threshold": threshold,
        "imputed": float(graph.imputed[row]),
    }
