"""A query's answer, and how answers combine into one with a row for each group."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from labkin.search.explanation import Explanation
from labkin.tables.table import Floats, Indices, Mask


class Hits(NamedTuple):
    distances: Floats  # best first
    rows: Indices
    exact: bool
    features_used: int
    n_undefined: int  # samples left out for having no cosine or correlation
    explanation: Explanation | None


def best_of_groups(
    find: Callable[[int, Mask | None], Hits], k: int, allowed: Mask | None, groups: Indices
) -> Hits:
    """Take each group's first row from a longer list, then `find` among the other groups."""
    rounds: list[Hits] = []
    missing, factor = k, 4
    while True:
        wanted = factor * missing
        hits = find(wanted, allowed)
        firsts = np.sort(np.unique(groups[hits.rows], return_index=True)[1])[:missing]
        rounds.append(_only(hits, firsts))
        missing -= len(firsts)
        if not missing or len(hits.rows) < wanted:
            return _joined(rounds)
        others = np.isin(groups, groups[hits.rows[firsts]], invert=True)
        allowed = others if allowed is None else others & allowed
        factor = min(2 * factor, 64)


def _only(hits: Hits, positions: Indices) -> Hits:
    told = hits.explanation
    told = told and told._replace(contributions=[told.contributions[at] for at in positions])
    return hits._replace(
        distances=hits.distances[positions], rows=hits.rows[positions], explanation=told
    )


def _joined(rounds: list[Hits]) -> Hits:
    explanations = [hits.explanation for hits in rounds if hits.explanation]
    told = rounds[0].explanation
    told = told and told._replace(
        stages=[step for each in explanations for step in each.stages],
        share_read=min(1.0, sum(each.share_read for each in explanations)),
        contributions=[parts for each in explanations for parts in each.contributions],
    )
    return rounds[0]._replace(
        distances=np.concatenate([hits.distances for hits in rounds]),
        rows=np.concatenate([hits.rows for hits in rounds]),
        explanation=told,
    )
