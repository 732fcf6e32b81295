"""Fitting the steps on a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labkin.errors import InvalidInput
from labkin.preprocess.base import Stage
from labkin.preprocess.block import Block, chunks
from labkin.preprocess.gaps import Impute
from labkin.preprocess.pipeline import OVERFLOW, Pipeline
from labkin.preprocess.steps import Step, plan
from labkin.tables.fill import Fill
from labkin.tables.table import Floats, Indices, Table


class Prepared(NamedTuple):
    """The preprocessed `values` of the dataset `columns` that vary, to select from."""

    values: Floats
    columns: Indices
    floors: Floats
    stages: list[Stage]

    def pipeline(self, columns: Indices) -> Pipeline:
        """What gives just these dataset columns, reading as few others as the steps allow."""
        wanted = np.sort(columns)
        stages: list[Stage] = []
        for stage in reversed(self.stages):
            stages.insert(0, stage.step.restrict(stage, wanted))
            wanted = stages[0].reads
        return Pipeline(columns, wanted, self.floors[wanted], tuple(stages))


@np.errstate(all="ignore")
def prepare(table: Table, steps: Sequence[Step], columns: Indices) -> Prepared:
    """Fit `steps` on the ascending `columns`. Values that nothing changes are not copied."""
    censored = len(table.limits.rows)
    floors = Fill.fit(table).floors if censored else np.fmin.reduce(table.values, axis=0)
    block = Block(table.values, np.arange(len(floors)), table).narrow(columns)
    block = block.uncensored(floors[columns])
    stages = []
    for step in plan(steps):
        if step.row_wise:  # it would make a constant feature vary, with nothing of its own to say
            columns = _varying(block, columns)
        stages.append(step.fit(block))
        _require_features(stages[-1].writes, f"The step {step.step!r} leaves no feature.")
        block = _run(stages[-1], block)
    block = block.narrow(_varying(block, columns))
    return Prepared(block.values, block.columns, floors, stages)


def _run(stage: Stage, block: Block) -> Block:
    block = block.narrow(stage.reads)
    if isinstance(stage.step, Impute) and not np.isnan(block.values.min()):
        return block
    result = np.empty(block.values.shape, block.values.dtype)
    for rows in chunks(*result.shape):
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
