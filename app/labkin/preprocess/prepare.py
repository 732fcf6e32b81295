"""Fitting the steps on a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labkin.errors import InvalidInput
from labkin.preprocess.base import Stage
from labkin.preprocess.block import Block
from labkin.preprocess.gaps import Impute, ZerosAsMissing
from labkin.preprocess.pipeline import OVERFLOW, Pipeline
from labkin.preprocess.steps import Step, plan
from labkin.tables.blocks import LARGE, blocks
from labkin.tables.fill import Fill
from labkin.tables.table import Floats, Indices, Table


class Prepared(NamedTuple):
    """The preprocessed `values` of the dataset `columns`, to select from.

    All but the places `varying` are constant; removing them would copy the table.
    """

    values: Floats
    columns: Indices
    varying: Indices
    extremes: Floats
    stages: list[Stage]

    def pipeline(self, columns: Indices) -> Pipeline:
        """What gives just these dataset columns, reading as few others as the steps allow."""
        wanted = np.sort(columns)
        stages: list[Stage] = []
        for stage in reversed(self.stages):
            stages.insert(0, stage.step.restrict(stage, wanted))
            wanted = stages[0].reads
        return Pipeline(columns, wanted, self.extremes[:, wanted], tuple(stages))


@np.errstate(all="ignore")
def prepare(table: Table, steps: Sequence[Step], columns: Indices) -> Prepared:
    """Fit `steps` on the ascending `columns`. Values that nothing changes are not copied."""
    extremes = _extremes(table, steps)
    block = Block(table.values, np.arange(extremes.shape[1]), table).narrow(columns)
    block = block.uncensored(extremes[:, columns])
    stages = []
    for step in plan(steps):
        if step.row_wise:  # it would make a constant feature vary, with nothing of its own to say
            columns = _varying(block, columns)
        stages.append(step.fit(block))
        _require_features(stages[-1].writes, f"The step {step.step!r} leaves no feature.")
        block = _run(stages[-1], block)
    varies = np.isin(block.columns, _varying(block, columns))
    if any(step.row_wise for step in steps):
        block.values[:, ~varies] = 0
    return Prepared(block.values, block.columns, np.flatnonzero(varies), extremes, stages)


def _extremes(table: Table, steps: Sequence[Step]) -> Floats:
    """Each feature's smallest and largest value, which stand in for a cell's unstated limit."""
    if any(isinstance(step, ZerosAsMissing) for step in steps):
        table = replace(table, values=np.where(table.values == 0, np.nan, table.values))
    if not len(table.limits.rows):  # spares the medians
        return np.array([np.fmin.reduce(table.values), np.fmax.reduce(table.values)])
    fill = Fill.fit(table)
    return np.array([fill.floors, fill.ceilings])


def _run(stage: Stage, block: Block) -> Block:
    block = block.narrow(stage.reads)
    if isinstance(stage.step, Impute) and not np.isnan(block.values.min()):
        return block
    result = np.empty(block.values.shape, block.values.dtype)
    for rows in blocks(len(result), len(block.columns), LARGE):
        part = block._replace(values=block.values[rows].astype(np.float64), start=rows.start)
        result[rows] = stage.run(part).values
        part.refuse_cells(np.isinf(result[rows]), OVERFLOW)
    return block._replace(values=result)


def _varying(block: Block, among: Indices) -> Indices:
    varies = np.fmin.reduce(block.values, axis=0) < np.fmax.reduce(block.values, axis=0)
    columns = np.intersect1d(block.columns[varies], among, assume_unique=True)
    _require_features(columns, "No feature varies between the samples.")
    return columns


def _require_features(columns: Indices, problem: str) -> None:
    if not len(columns):
        raise InvalidInput(f"{problem} Use more samples or features, or other preprocessing.")
