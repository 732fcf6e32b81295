"""How one answer was found."""

from typing import NamedTuple

import numpy as np

from labkin.search.options import Basis
from labkin.search.priorities import highest
from labkin.tables.table import Floats, Indices

SHOWN = 10  # priorities, and dimensions for each neighbour


class Priority(NamedTuple):
    dimension: int  # a column or a component, counted from 0
    priority: float


class Step(NamedTuple):
    stage: str
    dimensions: int  # how many it read
    samples_left: int


class Contribution(NamedTuple):
    dimension: int
    share: float  # of the sum behind the distance


class Explanation(NamedTuple):
    basis: Basis  # what `priorities` number
    priorities: list[Priority]  # highest first
    by_priority: bool  # False if whole rows were read, as in a plain scan
    stages: list[Step]
    share_read: float  # bytes read, over the bytes of the values
    contribution_basis: Basis  # what `contributions` number
    contributions: list[list[Contribution]]  # for each neighbour, largest first


class Trace:
    """Collects what the stages do for a query that asked for `explain`."""

    def __init__(self) -> None:
        self.basis: Basis = "features"
        self.priorities: list[Priority] = []
        self.by_priority = False
        self.steps: list[Step] = []
        self.nbytes = 0

    def note(self, stage: str, dimensions: int, nbytes: int, left: int) -> None:
        self.nbytes += nbytes
        if self.steps and self.steps[-1].stage == stage == "columns":
            dimensions += self.steps.pop().dimensions
        self.steps.append(Step(stage, dimensions, int(left)))

    def rank(
        self,
        basis: Basis,
        priorities: Floats,
        named: Indices | None,
        unit: float,
        followed: bool = True,
    ) -> None:
        """Keep the first ranking that the query used; `priorities` are in squared `unit`s."""
        if not self.priorities:
            self.basis, self.by_priority = basis, followed
            self.priorities = [Priority(at, v * unit * unit) for at, v in _top(priorities, named)]


def weightiest(shares: Floats, columns: Indices | None) -> list[Contribution]:
    """The dimensions with the largest shares in one distance."""
    return [Contribution(at, share) for at, share in _top(shares, columns) if share > 0]


def _top(values: Floats, named: Indices | None) -> list[tuple[int, float]]:
    top = highest(values, SHOWN)
    top = top[np.argsort(-values[top], kind="stable")]
    return [(int(at if named is None else named[at]), float(values[at])) for at in top]
