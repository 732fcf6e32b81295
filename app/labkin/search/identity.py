"""The identity test: whether a sample is what it is claimed to be."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from labkin.cached import cached
from labkin.search.novelty import drawn, fence
from labkin.search.options import Options
from labkin.search.probe import Probe
from labkin.tables.metadata import Column
from labkin.tables.table import Indices, Scalar

Verdict = Literal["pass", "fail", "inconclusive"]
Source = Literal["max_distance", "class", "library", "separation"]

_DEVIATIONS = 2.0
_DECISIVE = 2.0  # another class that is this many times nearer refutes the claim
_ENOUGH = 16  # distances, for a class's spread to stand without the library's
_MEASURED_IN_CLASS, _MEASURED_IN_LIBRARY = 48, 96  # samples


class Identity(NamedTuple):
    """Distances are to a class's nearest sample; None where there is no such sample."""

    expected: Scalar
    verdict: Verdict
    expected_distance: float | None
    next_label: Scalar
    next_distance: float | None
    threshold: float | None
    threshold_from: Source | None


def verdict(distance: float | None, rival: float | None, threshold: float | None) -> Verdict:
    """`distance` is to the claimed class, and `rival` to the nearest other one."""
    if distance is None:
        return "inconclusive"
    rival = np.inf if rival is None else rival
    if distance > _DECISIVE * rival or (threshold is not None and distance > threshold):
        return "fail"
    return "pass" if distance < rival and distance <= (threshold or 0) else "inconclusive"


class Library:
    """The classes among the samples that `probe` may find, and how far each one spreads.

    A spread is measured from samples to their nearest classmates; with `batches`, to the nearest
    of another batch. Each threshold may leave out as many samples as `probe` does.
    """

    def __init__(
        self, probe: Probe, options: Options, classes: Column, batches: Indices | None = None
    ) -> None:
        self._probe = probe._replace(groups=None).among(classes.codes >= 0)
        self._options = replace(options, k=1, radius=None, epsilon=None, explain=False)
        self._classes, self._batches = classes, batches
        allowed = self._probe.allowed
        self._codes = classes.codes if allowed is None else np.where(allowed, classes.codes, -1)
        self._left_out = [] if probe.exclude is None else probe.exclude.tolist()
        self._classmates: dict[int, list[tuple[int, float]]] = {}
        self._members: dict[int, list[int]] = {}

    def test(self, code: int, max_distance: float | None) -> Identity:
        """Judge the claim that the probe is of the class `code`."""
        own = self._codes == code
        _, distance = self._nearest(self._probe.among(own))
        next_label, rival = self._nearest(self._probe.among(~own))
        threshold: float | None = max_distance
        source: Source | None = "max_distance"
        if threshold is None:
            threshold, source = self.threshold(code, self._left_out)
        outcome, expected = verdict(distance, rival, threshold), self._classes.values[code]
        return Identity(expected, outcome, distance, next_label, rival, threshold, source)

    def threshold(self, code: int, left_out: list[int]) -> tuple[float | None, Source | None]:
        """The farthest that a true member lies from its class, judged without `left_out`.

        A few samples say little of a spread, so a small class leans on the library's.
        """
        if code not in self._members:
            members = np.flatnonzero(self._codes == code)
            self._members[code] = drawn(members, _MEASURED_IN_CLASS).tolist()
        own = self._spread(self._members[code], left_out)
        pooled = own if len(own) >= _ENOUGH else self._spread(self._replicated, left_out) or own
        if not pooled:
            return self._half_separation(code, left_out)
        if not own:
            return fence(pooled, _DEVIATIONS), "library"
        trust = min(1.0, (len(own) - 1) / (_ENOUGH - 1))
        return fence(own, _DEVIATIONS) ** trust * fence(pooled, _DEVIATIONS) ** (1 - trust), "class"

    @cached
    def _replicated(self) -> list[int]:
        """Some of the samples that have a classmate."""
        rows = np.flatnonzero(self._codes >= 0)
        rows = rows[np.bincount(self._codes[rows])[self._codes[rows]] > 1]
        return list(drawn(rows, _MEASURED_IN_LIBRARY).tolist())

    def _spread(self, rows: list[int], left_out: list[int]) -> list[float]:
        """Each row's distance to its nearest classmate. A copy says nothing of a spread."""
        nearest = (
            next((far for mate, far in self._classmates_of(row) if far and mate not in left_out), 0)
            for row in rows
            if row not in left_out
        )
        return [distance for distance in nearest if distance]

    def _classmates_of(self, row: int) -> list[tuple[int, float]]:
        if row not in self._classmates:
            mates = self._codes == self._codes[row]
            if self._batches is not None and self._batches[row] >= 0:
                mates &= self._batches != self._batches[row]
            options = replace(self._options, k=len(self._left_out) + 2)
            self._classmates[row] = self._probe.among(mates).neighbors_of(row, options)
        return self._classmates[row]

    def _half_separation(
        self, code: int, left_out: list[int]
    ) -> tuple[float | None, Source | None]:
        """Where no class has a spread: half the way to the nearest other class."""
        others = self._codes != code
        others[left_out] = False
        gaps = [
            distance
            for row in self._members[code]
            if row not in left_out
            for _, distance in self._probe.among(others).neighbors_of(row, self._options)
        ]
        return (min(gaps) / 2, "separation") if gaps else (None, None)

    def _nearest(self, probe: Probe) -> tuple[Scalar, float | None]:
        hits = probe.search(self._options)
        if not len(hits.rows):
            return None, None
        return self._classes.values[self._codes[hits.rows[0]]], float(hits.distances[0])
