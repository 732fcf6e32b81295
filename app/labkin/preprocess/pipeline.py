"""Fitted steps, replayed on the features that a model selected."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from labkin import arrayfile
from labkin.cached import cached
from labkin.preprocess.base import Stage
from labkin.preprocess.block import Block
from labkin.preprocess.steps import Step
from labkin.tables.blocks import LARGE, blocks
from labkin.tables.table import Floats, Indices, Table

OVERFLOW = "its values are too large for the preprocessing. Check their units."
_STEP: TypeAdapter[Step] = TypeAdapter(Step)


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Turns a dataset's samples into a model's values.

    Attributes:
        columns: the dataset column of each output feature, in output order.
        required: the dataset columns that `transform` reads, ascending.
        extremes: each required column's smallest and largest fitted value, for bare limits.
    """

    columns: Indices
    required: Indices
    extremes: Floats
    stages: tuple[Stage, ...]

    @property
    def fields(self) -> list[str]:
        """The metadata fields that each sample must have."""
        return sorted({field for stage in self.stages for field in stage.step.metadata_fields})

    @cached
    def row_wise(self) -> bool:
        """Whether an output feature depends on other features' values."""
        return any(stage.step.row_wise for stage in self.stages)

    @cached
    def _order(self) -> Indices:
        return self.stages[-1].writes.searchsorted(self.columns)

    def transform(self, table: Table) -> Floats:
        """(n_samples, len(columns)), finite float64; a row depends on no other row.

        `table` has the dataset's columns in order, and NaN in the cells that are not given.
        """
        if len(table.values) == 1:
            return self._transform_rows(table, slice(0, 1))
        result = np.empty((len(table.values), len(self.columns)))
        for rows in blocks(len(result), len(self.required), LARGE):
            result[rows] = self._transform_rows(table, rows)
        return result

    @np.errstate(all="ignore")
    def _transform_rows(self, table: Table, rows: slice) -> Floats:
        values = table.values[rows].take(self.required, axis=1).astype(np.float64, copy=False)
        block = Block(values, self.required, table, rows.start).uncensored(self.extremes)
        for stage in self.stages:
            block = stage.run(block)
        block.refuse_cells(~np.isfinite(block.values), OVERFLOW)
        return block.values.take(self._order, axis=1)

    def save(self, path: Path) -> None:
        arrays: dict[str, NDArray[Any]] = {
            "columns": self.columns,
            "required": self.required,
            "extremes": self.extremes,
        }
        document = []
        for at, (step, reads, writes, learned, groups) in enumerate(self.stages):
            own = {"reads": reads, "writes": writes, **learned}
            arrays |= {f"{at}.{name}": array for name, array in own.items()}
            document.append({"step": step.model_dump(), "learned": [*learned], "groups": groups})
        arrayfile.save(path, arrays, document)

    @classmethod
    def load(cls, path: Path) -> "Pipeline":
        arrays, document = arrayfile.load(path)
        stages = tuple(
            Stage(
                _STEP.validate_python(stage["step"]),
                arrays[f"{at}.reads"],
                arrays[f"{at}.writes"],
                {name: arrays[f"{at}.{name}"] for name in stage["learned"]},
                tuple(stage["groups"]),
            )
            for at, stage in enumerate(document)
        )
        return cls(arrays["columns"], arrays["required"], arrays["extremes"], stages)
