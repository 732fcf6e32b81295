"""How closely neighbors follow a metadata field, against what shuffling its values gives."""

from typing import NamedTuple

import numpy as np

from labkin.errors import InvalidInput
from labkin.quality.graph import Finding, Graph
from labkin.search.classification import Labels, column_of
from labkin.tables.metadata import Column, Metadata
from labkin.tables.table import Indices

_SHUFFLES = 30
_SIGNIFICANT = 3.0  # standard deviations of the shuffles
_WEAK, _STRONG = 0.05, 0.4


def groups_of(metadata: Metadata, labels: Labels | None) -> Column | None:
    """The groups that `labels` gives, refused unless there is something to compare."""
    if labels is None:
        return None
    groups = column_of(metadata, labels)
    sizes = np.bincount(groups.codes[groups.codes >= 0])
    if len(sizes) < 2 or sizes.max() < 2:
        what = f"The field {labels!r}" if isinstance(labels, str) else "The list of labels"
        cause = "fewer than two values" if len(sizes) < 2 else "another value for every sample"
        raise InvalidInput(
            f"{what} has {cause}, so there is nothing to compare. "
            "Name a field that groups the samples, or leave it out."
        )
    return groups


class Agreement(NamedTuple):
    """The share of neighbors that are in a sample's own group, and the same by chance."""

    same: float
    by_chance: float
    significant: bool

    @classmethod
    def of(cls, neighbors: Indices, codes: Indices, within: Indices | None = None) -> "Agreement":
        """`codes` is -1 where unknown. Shuffles stay `within` these other groups."""
        known = np.flatnonzero(codes >= 0)
        strata = np.zeros(len(known)) if within is None else within[known]
        # In a group of three, only the two nearest can agree.
        room = np.bincount(codes[known], minlength=1) - 1

        def share(codes: Indices) -> float:
            own, theirs = codes[known, None], codes[neighbors[known]]
            counted = (theirs >= 0) & (np.cumsum(theirs >= 0, axis=1) <= room[own])
            return float((counted & (theirs == own)).sum() / max(1, counted.sum()))

        rng, shuffled, shares = np.random.default_rng(0), codes.copy(), []
        places = known[np.argsort(strata, kind="stable")]
        for _ in range(_SHUFFLES):
            shuffled[places] = codes[known[np.lexsort((rng.random(len(known)), strata))]]
            shares.append(share(shuffled))
        same, by_chance = share(codes), float(np.mean(shares))
        return cls(same, by_chance, bool(same - by_chance > _SIGNIFICANT * np.std(shares) + 1e-9))

    @property
    def strength(self) -> float:
        """0 at chance or below, and 1 where every neighbor agrees."""
        return max(0.0, (self.same - self.by_chance) / (1 - self.by_chance or 1))

    def told(self, noun: str) -> str:
        return (
            f"{self.same:.0%} of neighbors share a sample's {noun}, "
            f"against {self.by_chance:.0%} by chance."
        )


def batch_effect(graph: Graph, batches: Column, classes: Column | None) -> Finding:
    found = Agreement.of(graph.neighbors, batches.codes)
    level, detail = "none", f"No batch effect shows: {found.told('batch')}"
    if found.significant and found.strength >= _WEAK:
        level = "strong" if found.strength >= _STRONG else "weak"
        detail = f"There is a {level} batch effect: {found.told('batch')}"
    within = classes and Agreement.of(graph.neighbors, batches.codes, classes.codes)
    if within and level != "none" and not within.significant:
        detail += " The batches go with the labels, so the two effects cannot be told apart."
    return {
        "level": level,
        "same_batch_neighbors": found.same,
        "same_batch_by_chance": found.by_chance,
        "strength": found.strength,
        "strength_within_labels": within.strength if within else None,
        "detail": detail,
    }
