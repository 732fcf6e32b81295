"""One revision of a dataset, read from its files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from labkin.cached import cached
from labkin.store.schema import Dataset, Segment
from labkin.store.segments import FeatureFile, SampleFile, Sequences, ValueFile
from labkin.tables.stack import Stack, align, concatenate
from labkin.tables.table import Indices, Mask, Table

F = TypeVar("F", FeatureFile, SampleFile, ValueFile)

# Files never change, so revisions share what any of them has open.
_open_files: WeakValueDictionary[Path, Any] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Part:
    """An open segment."""

    segment: Segment
    cells: ValueFile
    samples: SampleFile

    @cached
    def dropped(self) -> frozenset[int]:
        return frozenset(self.segment["dropped"])

    @property
    def live(self) -> Mask:
        return np.isin(self.samples.sequence, self.segment["dropped"], invert=True)


class Snapshot:
    """`locate` gives the local path of a file's id."""

    def __init__(self, dataset: Dataset, locate: Callable[[str], Path]) -> None:
        def load(kind: type[F], id: str) -> F:
            path = locate(id)
            file: F = _open_files.get(path) or _open_files.setdefault(path, kind.load(path))
            return file

        self.dataset = dataset
        self.features = load(FeatureFile, dataset.features_file)
        self.parts = [
            Part(segment, load(ValueFile, segment["values"]), load(SampleFile, segment["samples"]))
            for segment in dataset.segments
        ]

    def find(self, sample_id: str) -> tuple[Part, int] | None:
        """The part and row that hold this sample now."""
        for part in reversed(self.parts):
            row = part.samples.row_of.get(sample_id)
            if row is not None and part.samples.sequence[row] not in part.dropped:
                return part, row
        return None

    def table(self, part: Part, rows: Indices | None = None) -> Table:
        """The part's `rows`, or all of them with the dropped ones, on the present features."""
        names, values = self.features.names, part.cells.values
        table = Table(values, part.samples.ids, names, part.samples.metadata, part.cells.limits)
        if rows is not None:
            table = table.take(rows)
        if values.shape[1] < len(names):
            table = align(table, np.arange(values.shape[1]), names)
        return replace(table, annotations=self.features.annotations)

    @cached
    def stack(self) -> Stack:
        parts = self.parts
        base, *rest = map(self.table, parts)
        changed = any(part.dropped for part in parts)
        return Stack(
            base,
            concatenate(rest) if rest else None,
            np.concatenate([part.live for part in parts]) if changed else None,
            sequences(parts) if rest else None,
        )


def sequences(parts: Sequence[Part]) -> Sequences:
    return np.concatenate([part.samples.sequence for part in parts])
