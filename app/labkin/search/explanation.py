"""How one answer was found."""

from typing import NamedTuple

import numpy as np

from labkin.search.arrays import Floats, Indices
from labkin.search.options import Basis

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
        self.unit = 1.0  # whose square the priorities are in
        self.priorities: list[Priority] = []
        self.by_priority = False
        self.steps: list[Step] = []
        self.nbytes = 0

    def note(self, stage: str, dimensions: int, nbytes: int, left: int) -> None:
        self.nbytes += nbytes
        if self.steps and self.steps[-1].stage == stage == "columns":
            dimensions += self.steps.pop().dimensions
        self.steps.append(Step(stage, dimensions, int(left)))

    def read_by_priority(self, basis: Basis, dimensions: Indices, priorities: Floats) -> None:
        self.basis, self.by_priority = basis, True
        self.show(dimensions, priorities)

    def show(self, dimensions: Indices, priorities: Floats) -> None:
        leading = zip(dimensions[:SHOWN].tolist(), priorities[:SHOWN].tolist(), strict=True)
        self.priorities = [Priority(at, value * self.unit * self.unit) for at, value in leading]


def weightiest(shares: Floats, columns: Indices | None) -> list[Contribution]:
    """The dimensions with the largest shares in one distance."""
    top = np.argpartition(-shares, min(SHOWN, len(shares)) - 1)[:SHOWN]
    top = top[np.lexsort((top, -shares[top]))]
    top = top[shares[top] > 0]
    named = top if columns is None else columns[top]
    return list(map(Contribution, named.tolist(), shares[top].tolist()))
