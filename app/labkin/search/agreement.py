"""How closely neighbors follow a metadata field, against what shuffling its values gives."""

from typing import NamedTuple

import numpy as np

from labkin.tables.table import Indices

_SHUFFLES = 30
_SIGNIFICANT = 3.0  # standard deviations of the shuffles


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
