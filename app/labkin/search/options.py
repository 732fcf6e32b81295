"""What a query may ask for, and which combinations have a meaning."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

from labkin.errors import InvalidInput

Metric = Literal["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation", "ul"]
Direction = Literal["nearest", "farthest"]
Basis = Literal["features", "pca"]

_CHOICES = {"metric": get_args(Metric), "direction": get_args(Direction), "basis": get_args(Basis)}


@dataclass(frozen=True)
class Options:
    """The settings of one search; the names are those of `/neighbors`."""

    k: int = 10
    metric: Metric = "euclidean"
    direction: Direction = "nearest"
    p: float | None = None
    l: int | None = None
    dims: int | None = None
    c: float | None = None
    basis: Basis = "features"
    radius: float | None = None
    epsilon: float | None = None
    explain: bool = False

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InvalidInput(f"{name} is {value!r}; use one of {', '.join(choices)}.")
        _check_count("k", self.k)
        for name in ("l", "dims"):
            if (value := getattr(self, name)) is not None:
                _check_count(name, value)
        for name, least in (("p", 1), ("c", 0), ("radius", 0), ("epsilon", 0)):
            if (value := getattr(self, name)) is not None:
                _check_number(name, value, least)
        self._check_combination()

    @property
    def on_components(self) -> bool:
        """Without `dims` or `epsilon`, components give the same answer as features."""
        return self.basis == "pca" and (self.dims is not None or self.epsilon is not None)

    def _check_combination(self) -> None:
        metric = self.metric
        if self.p is not None and metric not in ("minkowski", "ul"):
            raise InvalidInput(f"p has no meaning for {metric}; use metric minkowski or ul.")
        if self.l is not None and metric != "ul":
            raise InvalidInput(f"l has no meaning for {metric}; use metric ul.")
        if self.l is None and metric == "ul":
            raise InvalidInput("The metric ul needs l, the number of largest differences to sum.")
        if self.dims == 1 and metric == "correlation":
            raise InvalidInput("Correlation is undefined for dims=1; use 2 or more dimensions.")
        if self.basis == "pca" and self.dims is None and metric != "euclidean":
            raise InvalidInput(
                f"Principal components do not preserve the {metric} distance, so basis=pca cannot "
                "be exact; give dims, or use basis=features."
            )


def _check_count(name: str, value: Any) -> None:
    whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not whole or value < 1:
        raise InvalidInput(f"{name} is {value!r}; give a whole number of at least 1.")


def _check_number(name: str, value: Any, least: int) -> None:
    try:
        valid = isinstance(value, Real) and least <= float(value) < math.inf
    except OverflowError:
        valid = False
    if not valid:
        raise InvalidInput(f"{name} is {value!r}; give a finite number of at least {least}.")
