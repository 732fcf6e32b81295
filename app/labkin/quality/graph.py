"""The samples under check with their exact nearest neighbors, which every check reads."""

from typing import Any

import numpy as np

from labkin.search.engine import Engine
from labkin.search.options import Metric, Options
from labkin.tables.blocks import Progress
from labkin.tables.table import Floats, Indices

Finding = dict[str, Any]

_NEIGHBORS = 10
_AT_ONCE = 1024  # queries between two reports of progress


class Graph:
    """`neighbors` and `distances` have the shape (n_samples, k), nearest first.

    `imputed` holds each sample's share of filled cells.
    """

    def __init__(
        self, values: Floats, ids: list[str], imputed: Floats, metric: Metric, progress: Progress
    ) -> None:
        self.values, self.ids, self.imputed, self.metric = values, ids, imputed, metric
        self.engine = Engine(values)
        n, k = len(values), max(1, min(_NEIGHBORS, len(values) - 1))
        self.neighbors: Indices = np.zeros((n, k), np.intp)
        self.distances: Floats = np.full((n, k), np.inf)
        if n < 2:
            return
        self.engine.prepare(metric)
        for start in range(0, n, _AT_ONCE):
            progress(start / n)
            rows = np.arange(start, min(n, start + _AT_ONCE))
            found = self.engine.search_batch(values[rows], Options(k, metric), exclude=rows)
            self.neighbors[rows] = [hits.rows for hits in found]
            self.distances[rows] = [hits.distances for hits in found]

    def nearest_beyond(self, distance: float) -> tuple[Indices, Indices]:
        """The samples that have a neighbor beyond `distance`, and the first such one's rank."""
        beyond = self.distances > distance
        rows = np.flatnonzero(beyond[:, -1])
        return rows, beyond[rows].argmax(axis=1)
