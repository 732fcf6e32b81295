"""What every step can do, and a step together with what it learned."""

from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from labkin.preprocess.block import Block
from labkin.tables.metadata import Metadata
from labkin.tables.table import Floats, Indices, Scalar


class BaseStep(BaseModel):
    """A step's settings.

    `apply` gets float64 values in C order and leaves them unchanged. It uses no matrix product,
    whose rounding would make a sample's result depend on the samples beside it.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    row_wise: ClassVar[bool] = False  # whether a feature's result depends on other features

    @property
    def metadata_fields(self) -> list[str]:
        return []

    def check(self, metadata: Metadata, rows: Indices, n_features: int) -> None:
        """Refuse what would stop a fit on `rows`, or its replay on the other samples."""

    def fit(self, block: Block) -> "Stage":
        return Stage(self, block.columns, block.columns, {})

    def apply(self, block: Block, stage: "Stage") -> Floats:
        return block.values

    def restrict(self, stage: "Stage", wanted: Indices) -> "Stage":
        """The least of `stage` that still gives the ascending columns `wanted`."""
        places = stage.writes.searchsorted(wanted)
        learned = {name: array.take(places, axis=-1) for name, array in stage.learned.items()}
        return stage._replace(reads=wanted, writes=wanted, learned=learned)


class Stage(NamedTuple):
    """A fitted step, which turns the dataset columns `reads` into the columns `writes`.

    The last axis of each `learned` array follows `writes`. `groups` are the batches it knows.
    """

    step: BaseStep
    reads: Indices
    writes: Indices
    learned: dict[str, NDArray[Any]]
    groups: tuple[Scalar, ...] = ()

    def run(self, block: Block) -> Block:
        values = self.step.apply(block.narrow(self.reads), self)
        return Block(values, self.writes, block.table, block.start)
