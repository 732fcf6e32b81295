"""Samples whose label disagrees with their neighbors'."""

import numpy as np

from labkin.quality.graph import Finding, Graph
from labkin.search.agreement import Agreement
from labkin.search.vote import weights
from labkin.tables.metadata import Column
from labkin.tables.table import Floats, Indices, Mask

_FOLLOWING = 0.2  # a weaker agreement leaves most conflicts to chance
_MOST_DISPUTED = 0.3  # beyond it, the neighbors are likelier wrong than the labels
_LEAST_SUPPORT = 0.2  # of the votes that a sample's classmates could have cast
_LEAST_RIVAL = 0.3  # of all votes; below it the neighbors suggest no other label
_SHOWN = 5  # neighbors, as evidence


def check_labels(graph: Graph, classes: Column) -> tuple[list[Finding], Finding]:
    """The conflicts, clearest first, and how well the labels follow the data."""
    found = Agreement.of(graph.neighbors, classes.codes)
    follow = found.significant and found.strength >= _FOLLOWING
    conflicts = _conflicts(graph, classes) if follow else []
    if len(conflicts) > _MOST_DISPUTED * np.count_nonzero(classes.codes >= 0):
        follow, conflicts = False, []
    told = (
        "The labels follow the data"
        if follow
        else "The labels do not follow the data closely enough to judge any one of them"
    )
    return conflicts, {
        "follow_data": follow,
        "same_label_neighbors": found.same,
        "same_label_by_chance": found.by_chance,
        "strength": found.strength,
        "detail": f"{told}: {found.told('label')}",
    }


def _conflicts(graph: Graph, classes: Column) -> list[Finding]:
    codes = classes.codes
    suspect = _disputed(graph, codes, codes >= 0)[0]
    # Wrong labels that lie together must neither shield each other nor accuse a right one.
    disputed, suggested, share, own_share = _disputed(graph, codes, (codes >= 0) & ~suspect)
    rows = np.flatnonzero(disputed)
    return [
        {
            "id": graph.ids[row],
            "label": classes.values[codes[row]],
            "suggested": classes.values[suggested[row]],
            "share": float(share[row]),
            "own_share": float(own_share[row]),
            "neighbors": _evidence(graph, classes, row),
        }
        for row in rows[np.argsort((own_share - share)[rows], kind="stable")].tolist()
    ]


def _disputed(graph: Graph, codes: Indices, voters: Mask) -> tuple[Mask, Indices, Floats, Floats]:
    """Who is outvoted, by which class, with what share, and the share of their own class."""
    neighbors, votes = _votes(graph, voters)
    theirs = codes[neighbors]
    own = theirs == codes[:, None]
    totals = np.einsum("ijk,ik->ij", theirs[:, :, None] == theirs[:, None, :], votes)
    rival = np.where(own, 0, totals).argmax(axis=1)
    rows = np.arange(len(codes))
    share, own_share = np.minimum(totals[rows, rival], 1), (votes * own).sum(axis=1)
    classmates = np.bincount(codes + 1)[codes + 1] - 1
    possible = (votes * (np.arange(votes.shape[1]) < classmates[:, None])).sum(axis=1)
    disputed = (codes >= 0) & (own_share < _LEAST_SUPPORT * possible) & (share >= _LEAST_RIVAL)
    return disputed, theirs[rows, rival], share, own_share


def _votes(graph: Graph, voters: Mask) -> tuple[Indices, Floats]:
    """Each sample's neighbors, the `voters` first, and their shares of its vote.

    Among many features all distances are nearly equal, so a vote also falls with its rank.
    """
    order = np.argsort(~voters[graph.neighbors], axis=1, kind="stable")
    neighbors = np.take_along_axis(graph.neighbors, order, axis=1)
    distances = np.take_along_axis(graph.distances, order, axis=1)
    votes = weights(np.where(voters[neighbors], distances, np.inf))
    votes /= np.arange(1, votes.shape[1] + 1)
    return neighbors, voters[neighbors] * votes / votes.sum(axis=1, keepdims=True)


def _evidence(graph: Graph, classes: Column, row: int) -> list[Finding]:
    near = zip(graph.neighbors[row].tolist(), graph.distances[row].tolist(), strict=True)
    return [
        {"id": graph.ids[other], "label": classes.values[code], "distance": distance}
        for other, distance in near
        if (code := classes.codes[other]) >= 0
    ][:_SHOWN]
