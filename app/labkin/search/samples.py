"""The rows that an engine searches: its base values, then any that were appended since."""

from collections.abc import Iterator

import numpy as np

from labkin.cached import cached
from labkin.search.priorities import Moments
from labkin.tables.blocks import blocks
from labkin.tables.table import Floats, Indices, Mask


class Samples:
    """`live` hides deleted rows, and `order` decides ties; both cover the base and the tail."""

    def __init__(
        self, base: Floats, tail: Floats, live: Mask | None = None, order: Indices | None = None
    ) -> None:
        self.base, self.tail, self.live, self.order = base, tail, live, order
        self.base_rows = np.arange(len(base))
        self.known_moments: Moments | None = None

    def __len__(self) -> int:
        return len(self.base) + len(self.tail)

    @property
    def width(self) -> int:
        return int(self.base.shape[1])

    @property
    def amended(self) -> bool:
        return bool(len(self.tail)) or self.live is not None or self.order is not None

    def take(self, rows: Indices, columns: Indices | None = None) -> Floats:
        if not len(self.tail):
            return _cells(self.base, rows, columns)
        appended = rows >= len(self.base)
        width = self.width if columns is None else len(columns)
        taken = np.empty((len(rows), width), np.result_type(self.base, self.tail))
        taken[~appended] = _cells(self.base, rows[~appended], columns)
        taken[appended] = _cells(self.tail, rows[appended] - len(self.base), columns)
        return taken

    def ranks(self, rows: Indices) -> Indices:
        return rows if self.order is None else self.order[rows]

    @property
    def live_rows(self) -> Indices:
        """In the order that a fresh table would have, so that sums over them agree to the bit."""
        rows = np.arange(len(self)) if self.live is None else np.flatnonzero(self.live)
        return rows[np.argsort(self.ranks(rows), kind="stable")]

    @cached
    def moments(self) -> Moments:
        self.known_moments = Moments.of(self._live_blocks, self.width)
        return self.known_moments

    def _live_blocks(self) -> Iterator[Floats]:
        rows = self.live_rows
        return (self.take(rows[block]) for block in blocks(len(rows), self.width))


def _cells(values: Floats, rows: Indices, columns: Indices | None) -> Floats:
    if columns is None:
        return values[rows]
    return np.asarray(values.reshape(-1).take(rows[:, None] * values.shape[1] + columns))
