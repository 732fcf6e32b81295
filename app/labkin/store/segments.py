"""The three kinds of file that hold a dataset: its features, and each segment's two."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labkin import arrayfile
from labkin.cached import cached
from labkin.store.files import Writer
from labkin.store.schema import Segment
from labkin.tables.fill import Fill
from labkin.tables.table import Floats, Limits, Record, Scalar, Table

Sequences = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class FeatureFile:
    names: list[str]
    annotations: dict[str, list[Scalar]]
    fill: Fill

    def save(self, path: Path) -> None:
        document = {"names": self.names, "annotations": self.annotations}
        arrayfile.save(path, self.fill._asdict(), document)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, document = arrayfile.load(path)
        return cls(document["names"], document["annotations"], Fill(**arrays))

    @cached
    def place_of(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}


@dataclass(frozen=True, eq=False)
class ValueFile:
    """Values as uploaded, on the features that the dataset had then."""

    values: Floats
    limits: Limits

    def save(self, path: Path) -> None:
        arrayfile.save(path, {"values": self.values, **self.limits._asdict()})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, _ = arrayfile.load(path)
        return cls(arrays.pop("values"), Limits(**arrays))


@dataclass(frozen=True, eq=False)
class SampleFile:
    """Apart from the values, so that a corrected record rewrites no matrix and no index."""

    ids: list[str]
    metadata: list[Record]
    sequence: Sequences

    def save(self, path: Path) -> None:
        document = {"ids": self.ids, "metadata": self.metadata}
        arrayfile.save(path, {"sequence": self.sequence}, document)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, document = arrayfile.load(path)
        return cls(document["ids"], document["metadata"], arrays["sequence"])

    @cached
    def row_of(self) -> dict[str, int]:
        return {sample: row for row, sample in enumerate(self.ids)}


def writers(table: Table, sequence: Sequences) -> list[Writer]:
    """What writes a new segment's two files."""
    samples = SampleFile(table.sample_ids, table.metadata, sequence)
    return [ValueFile(table.values, table.limits).save, samples.save]


def new_segment(values: str, samples: str, n_rows: int) -> Segment:
    return Segment(values=values, samples=samples, n_rows=n_rows, dropped=[], rewrite=False)
