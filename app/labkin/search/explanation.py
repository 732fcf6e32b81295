"""How one answer was found."""

from typing import NamedTuple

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
