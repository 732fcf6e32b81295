"""Steps for cells that were not measured."""

from typing import Literal

import numpy as np
from pydantic import Field

from labkin.preprocess.base import BaseStep, Stage
from labkin.preprocess.block import Block
from labkin.tables.fill import Fill
from labkin.tables.table import Floats, Table


class ZerosAsMissing(BaseStep):
    """Treat each zero as a value that was not measured."""

    step: Literal["zeros_as_missing"] = "zeros_as_missing"

    def apply(self, block: Block, stage: Stage) -> Floats:
        return np.where(block.values == 0, np.nan, block.values)


class DropMissing(BaseStep):
    """Drop the features that are missing or censored in too many samples."""

    step: Literal["drop_missing"] = "drop_missing"
    max_share: float = Field(
        0.5, ge=0, le=1, description="The largest share of samples in which a feature may lack."
    )

    def fit(self, block: Block) -> Stage:
        share = np.isnan(_measured(block).values).mean(axis=0)
        kept = block.columns[share <= self.max_share]
        return Stage(self, kept, kept, {})


class Impute(BaseStep):
    """Give each missing cell its feature's median, and drop the features that have no values."""

    step: Literal["impute"] = "impute"

    def fit(self, block: Block) -> Stage:
        medians = Fill.fit(_measured(block)).medians
        known = ~np.isnan(medians)
        return Stage(self, block.columns[known], block.columns[known], {"medians": medians[known]})

    def apply(self, block: Block, stage: Stage) -> Floats:
        return np.where(np.isnan(block.values), stage.learned["medians"], block.values)


def _measured(block: Block) -> Table:
    """The block with its censored cells empty again, each limited by the number that it held."""
    values, limits = block.values, block.limits()
    if len(limits.rows):
        cells = limits.rows, limits.columns
        held = values[cells].astype(np.float64)
        limits = limits._replace(above=np.ones_like(limits.above), limits=held)
        values = values.copy()
        values[cells] = np.nan
    return Table(values, [], [], [], limits)
