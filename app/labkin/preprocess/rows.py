"""Steps that compute a feature's value from the sample's other features."""

from math import factorial
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from labkin.errors import InvalidInput
from labkin.preprocess.base import BaseStep, Stage
from labkin.preprocess.block import Block
from labkin.preprocess.moments import moments
from labkin.tables.fill import Fill
from labkin.tables.metadata import Metadata
from labkin.tables.table import Floats, Indices, Table


class _WholeRow(BaseStep):
    row_wise: ClassVar[bool] = True

    def restrict(self, stage: Stage, wanted: Indices) -> Stage:
        return stage


class TotalSum(_WholeRow):
    """Scale each sample so that its values sum to `total`."""

    step: Literal["total_sum"] = "total_sum"
    total: float = Field(1, gt=0, description="The sum; 1e6 gives counts per million.")

    def apply(self, block: Block, stage: Stage) -> Floats:
        sums = np.nansum(block.values, axis=1)
        return block.values / _divisors(block, sums, "sum", self.step) * self.total


class Median(_WholeRow):
    """Give every sample the same median."""

    step: Literal["median"] = "median"
    subtract: bool | None = Field(
        None,
        description="Subtract the sample's median, where the default is to divide by it. "
        "After a log step the default is to subtract.",
    )

    def apply(self, block: Block, stage: Stage) -> Floats:
        medians = Fill.fit(Table(block.values.T, [], [], [])).medians
        if self.subtract:
            return block.values - medians[:, None]
        return block.values / _divisors(block, medians, "median", self.step)


class Snv(_WholeRow):
    """Standard normal variate: give each sample mean 0 and standard deviation 1."""

    step: Literal["snv"] = "snv"

    def apply(self, block: Block, stage: Stage) -> Floats:
        means, deviations = moments(block.values, axis=1)
        divisors = _divisors(block, deviations, "standard deviation", self.step)
        return (block.values - means[:, None]) / divisors


def _divisors(block: Block, divisors: Floats, what: str, step: str) -> Floats:
    usable = np.isfinite(divisors) & (divisors > 0)
    if not usable.all():
        row = int(usable.argmin())
        found = f"no {what}" if np.isnan(divisors[row]) else f"a {what} of {divisors[row]:g}"
        raise InvalidInput(
            f"{block.sample(row)} has {found} over the {len(block.columns)} features in use, so "
            f"the step {step!r} cannot divide by it. Remove the sample, use more features, or "
            "start with 'zeros_as_missing' if zero means not measured."
        )
    return divisors[:, None]


class Savgol(BaseStep):
    """A Savitzky-Golay derivative along the features, in the dataset's order."""

    row_wise: ClassVar[bool] = True

    step: Literal["savgol"] = "savgol"
    window: int = Field(11, ge=3, le=201, description="How many features each fit spans; odd.")
    order: int = Field(2, ge=0, le=6, description="The degree of the fitted polynomial.")
    derivative: int = Field(1, ge=0, description="Which derivative, per column; 0 only smooths.")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.window % 2 == 0 or not self.derivative <= self.order < self.window:
            raise ValueError("savgol needs an odd window, and derivative <= order < window")
        return self

    def check(self, metadata: Metadata, rows: Indices, n_features: int) -> None:
        self._require_window(n_features)

    def _require_window(self, n_features: int) -> None:
        if n_features < self.window:
            raise InvalidInput(
                f"The step 'savgol' has a window of {self.window} but only {n_features} features. "
                "Use a smaller window or more features."
            )

    def fit(self, block: Block) -> Stage:
        """Fit through the nearest columns in use: ends and gaps then need no rule of their own."""
        columns, window = block.columns, self.window
        self._require_window(len(columns))
        # A window slides on while the column that it gains is nearer than the one that it loses.
        starts = (columns[:-window] + columns[window:]).searchsorted(2 * columns)
        sources = columns[starts[:, None] + np.arange(window)]
        shapes, shape_of = np.unique(sources - columns[:, None], axis=0, return_inverse=True)
        reach = np.abs(shapes).max(axis=1, keepdims=True).astype(np.float64)
        powers = (shapes / reach)[:, :, None] ** np.arange(self.order + 1)
        weights = np.linalg.pinv(powers)[:, self.derivative] / reach**self.derivative
        weights = weights[shape_of.ravel()] * factorial(self.derivative)
        return Stage(self, columns, columns, {"sources": sources.T, "weights": weights.T})

    def apply(self, block: Block, stage: Stage) -> Floats:
        places = block.columns.searchsorted(stage.learned["sources"])
        result = np.zeros((len(block.values), len(stage.writes)))
        for place, weight in zip(places, stage.learned["weights"], strict=True):
            result += block.values.take(place, axis=1) * weight
        return result

    def restrict(self, stage: Stage, wanted: Indices) -> Stage:
        stage = super().restrict(stage, wanted)
        return stage._replace(reads=np.unique(stage.learned["sources"]))
