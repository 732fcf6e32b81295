"""Steps that treat each feature by itself."""

from math import log2
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from labkin.errors import InvalidInput
from labkin.preprocess.base import BaseStep, Stage
from labkin.preprocess.block import Block
from labkin.preprocess.moments import moments
from labkin.tables.blocks import LARGE, blocks
from labkin.tables.metadata import Metadata
from labkin.tables.table import Floats, Indices, Scalar


class Log(BaseStep):
    """Take logarithms. Zero counts as half the smallest positive value seen in the fit."""

    step: Literal["log"] = "log"
    base: float = Field(2, gt=1, description="The logarithm's base.")
    offset: float = Field(0, ge=0, description="Added first; 1 gives log(1 + x).")

    def fit(self, block: Block) -> Stage:
        smallest = float(block.values.min(where=block.values > -self.offset, initial=np.inf))
        floor = (smallest + self.offset) / 2 if smallest < np.inf else 1.0
        floors = np.full(len(block.columns), min(floor, self.offset or np.inf))
        return Stage(self, block.columns, block.columns, {"floors": floors})

    def apply(self, block: Block, stage: Stage) -> Floats:
        shifted = block.values + self.offset
        block.refuse_cells(
            shifted < 0,
            "the step 'log' cannot take a negative value. Correct it, give the step a larger "
            "'offset', or leave the step out if the values are logarithms already.",
        )
        logs: Floats = np.log2(np.maximum(shifted, stage.learned["floors"]))
        return logs / log2(self.base)


class _Scaling(BaseStep):
    """(x - mean) / deviation ** power, with each feature's mean and deviation in each batch."""

    power: ClassVar[float]

    by: str | None = Field(
        None, description="A metadata field, such as the plate: each of its values is fitted alone."
    )
    reference: dict[str, Any] | None = Field(
        None, description="A filter for the samples to fit on, such as the controls."
    )

    @property
    def metadata_fields(self) -> list[str]:
        return [] if self.by is None else [self.by]

    def check(self, metadata: Metadata, rows: Indices, n_features: int) -> None:
        if self.by is not None and (unbatched := np.sum(metadata.column(self.by).codes < 0)):
            raise InvalidInput(
                f"{unbatched} sample(s) have no {self.by!r}, which the preprocessing needs. "
                "Give it in their metadata, or remove them."
            )
        self._references(metadata, rows)

    def _references(self, metadata: Metadata, rows: Indices) -> dict[Scalar, Indices]:
        """Those of `rows` to fit on, in each batch."""
        rows = rows[metadata.matches(self.reference or {})[rows]]
        groups: dict[Scalar, Indices] = {None: rows}
        if self.by is not None:
            values, codes = metadata.column(self.by)
            rows = rows[np.argsort(codes[rows], kind="stable")]
            _, *batches = np.split(rows, codes[rows].searchsorted(np.arange(len(values))))
            groups = dict(zip(values, batches, strict=True))
        least = 2 if self.power else 1
        for value, members in groups.items():
            if len(members) < least:
                where = "" if self.by is None else f" where {self.by!r} is {value!r}"
                raise InvalidInput(
                    f"There are {len(members)} reference sample(s){where}, and the step needs "
                    f"{least}. Change its 'reference' or 'by', or widen the 'filter'."
                )
        return groups

    def fit(self, block: Block) -> Stage:
        groups = self._references(Metadata(block.table.metadata), np.arange(len(block.values)))
        means, deviations = np.empty((2, len(groups), len(block.columns)))
        for group, rows in enumerate(groups.values()):
            for part in blocks(len(block.columns), len(rows), LARGE):
                means[group, part], deviations[group, part] = moments(block.values[rows, part], 0)
        learned = {"means": means, "scales": np.where(deviations > 0, deviations, 1) ** self.power}
        return Stage(self, block.columns, block.columns, learned, tuple(groups))

    def apply(self, block: Block, stage: Stage) -> Floats:
        group = 0 if self.by is None else _groups_of(block, self.by, stage.groups)
        means: Floats = stage.learned["means"][group]
        scales: Floats = stage.learned["scales"][group]
        return (block.values - means) / scales


def _groups_of(block: Block, field: str, groups: tuple[Scalar, ...]) -> list[int]:
    """Each sample's place among `groups`."""
    places = {value: place for place, value in enumerate(groups)}
    records = block.table.metadata[block.start : block.start + len(block.values)]
    values = [record.get(field) for record in records]
    for row, value in enumerate(values):
        if value is None:
            raise InvalidInput(
                f"{block.sample(row)} has no {field!r}, which the preprocessing needs. "
                "Give it in the sample's metadata."
            )
        if value not in places:  # perhaps plate 7, spelt "7"
            same = Metadata([{field: group} for group in groups]).matches({field: value})
            if not same.any():
                raise InvalidInput(
                    f"{block.sample(row)} has {field!r} {value!r}, which the preprocessing was not "
                    "fitted on. Fit a model on samples that include it."
                )
            places[value] = int(same.argmax())
    return [places[value] for value in values]


class Center(_Scaling):
    """Subtract each feature's mean."""

    power: ClassVar[float] = 0
    step: Literal["center"] = "center"


class Pareto(_Scaling):
    """Center each feature, and divide it by the square root of its standard deviation."""

    power: ClassVar[float] = 0.5
    step: Literal["pareto"] = "pareto"


class Standardize(_Scaling):
    """Center each feature, and divide it by its standard deviation."""

    power: ClassVar[float] = 1
    step: Literal["standardize"] = "standardize"
